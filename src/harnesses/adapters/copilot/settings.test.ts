import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createTempDirectory, writeTestFile } from '../../../../test/support/files.ts';
import { copilotAdapter } from './adapter.ts';

async function findObstacle(settingsText?: string) {
  const directory = createTempDirectory();
  if (settingsText !== undefined) writeTestFile(join(directory, 'settings.json'), settingsText);
  const location = { worktree: '/project', mainCheckout: '/project' };
  return (await copilotAdapter.inspectSettings(location, { COPILOT_HOME: directory })).obstacle;
}

it.each([
  '{"experimental": true}',
  '\ufeff// A comment\r\n{"experimental": true,}\r\n',
  '{"experimental": true, "disableAllHooks": true, "extensions": {"disabledExtensions": ["user:heed"]}}',
])('finds no obstacle in %j', async (text) => {
  expect(await findObstacle(text)).toBeUndefined();
});

it.each([
  [undefined, 'copilot --experimental'],
  ['', 'copilot --experimental'],
  ['{"experimental": false}', 'copilot --experimental'],
  ['{"experimental": true, "extensions": {"disabledExtensions": ["project:heed"]}}', 'disables the extension'],
  ['{"experimental": true, "extensions": {"mode": "disabled"}}', 'disables the extension'],
])('reports a fault for %j', async (text, expectedText) => {
  expect(await findObstacle(text)).toEqual({ state: 'fault', detail: expect.stringContaining(expectedText) });
});

it('names a settings file that is not JSON', async () => {
  await expect(findObstacle('{')).rejects.toThrow(/settings\.json cannot be read: it is not JSON/);
});
