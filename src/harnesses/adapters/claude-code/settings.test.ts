import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createTempDirectory, writeTestFile } from '../../../../test/support/files.ts';
import { inspectSettings } from './settings.ts';

const HOOK_FILE = '.claude/settings.local.json';
const USER = 'user/settings.json';
const MAIN_SHARED = 'main/.claude/settings.json';
const MAIN_LOCAL = `main/${HOOK_FILE}`;
const WORKTREE_SHARED = 'worktree/.claude/settings.json';
const WORKTREE_LOCAL = `worktree/${HOOK_FILE}`;
const MANAGED = 'managed/managed-settings.json';
const MANAGED_DROP_IN = 'managed/managed-settings.d/10-hooks.json';

/** Returns the obstacle's text, with paths relative to the directory that has the files. */
function findObstacle(textByName) {
  const base = createTempDirectory();
  for (const [name, text] of Object.entries(textByName)) writeTestFile(join(base, name), text);
  const location = { worktree: join(base, 'worktree'), mainCheckout: join(base, 'main') };
  const env = { CLAUDE_CONFIG_DIR: join(base, 'user') };
  return inspectSettings(location, HOOK_FILE, env, join(base, 'managed')).obstacle?.detail.replace(`${base}/`, '');
}

it.for([
  [{ [WORKTREE_LOCAL]: true }, WORKTREE_LOCAL],
  [{ [MAIN_SHARED]: true }, undefined],
  [{ [USER]: true, [WORKTREE_SHARED]: false }, USER],
  [{ [USER]: true, [WORKTREE_LOCAL]: false }, undefined],
  [{ [WORKTREE_SHARED]: true, [MAIN_LOCAL]: false }, undefined],
  [{ [WORKTREE_LOCAL]: true, [MAIN_LOCAL]: false }, undefined],
  [{ [WORKTREE_LOCAL]: false, [MAIN_LOCAL]: true }, MAIN_LOCAL],
  [{ [MAIN_LOCAL]: false, [MANAGED]: true }, MANAGED],
  [{ [MANAGED]: false, [MANAGED_DROP_IN]: true }, MANAGED_DROP_IN],
])('with disableAllHooks as %j, names %s', ([valueByName, expectedName]) => {
  const files = Object.entries(valueByName).map(([name, value]) => [name, `{"disableAllHooks": ${value}}`]);
  expect(findObstacle(Object.fromEntries(files))?.split(' ')[0]).toBe(expectedName);
});

it('reports allowManagedHooksOnly in the managed settings', () => {
  expect(findObstacle({ [MANAGED]: '{"allowManagedHooksOnly": true}' })).toContain('sets allowManagedHooksOnly');
});

it('reports a comment in the hook file', () => {
  expect(findObstacle({ [MAIN_LOCAL]: '// mine\n{}' })).toContain('not strict JSON');
});
