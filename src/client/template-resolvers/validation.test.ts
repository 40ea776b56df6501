import { expect, it } from 'vitest';
import { createTestRepo } from '../../../test/support/files.ts';
import { createTestDaemon } from '../../../test/support/test-daemon.ts';
import { findTemplate, setWatch } from '../set-watch.ts';

it('refuses invalid parameters of file and git, and creates nothing', async () => {
  const { agent, root } = await createTestDaemon();
  const workingDirectory = createTestRepo(`${root}/repo`).path;
  const createWatch = async (name, params) =>
    setWatch(agent, await findTemplate(agent, name), {
      params: name === 'file' ? { path: 'log', ...params } : params,
      workingDirectory,
    });
  for (const [name, params, expectedReason] of [
    ['file', { quiet_for: '10' }, 'such as 90s'],
    ['file', { until: 'quiet' }, 'requires quiet_for'],
    ['file', { text: 'x', quiet_for: '5s' }, 'does not accept quiet_for'],
    ['file', { text: '' }, 'text is empty'],
    ['file', { quiet_for: '' }, 'quiet_for is empty'],
    ['file', { text: '0 errors', fail_text: ['fatal', 'error'] }, 'text contains fail_text'],
    ['file', { repeat: 'yes' }, 'until=exists does not accept repeat'],
    ['file', { until: 'matches', text: 'x', fail_text: '(' }, 'not an RE2 regular expression'],
    ['file', { until: 'contain', text: 'x' }, 'must be one of'],
    ['file', { text: true }, 'text must be'],
    ['git', { until: 'commit_matches' }, 'requires text'],
    ['git', { text: 'x' }, 'does not accept text'],
    ['git', { until: 'new_tag', text: '-v' }, 'not a valid tag pattern'],
    ['git', { until: 'commit_matches', text: '(', regex: 'yes' }, 'not an RE2 regular expression'],
  ])
    await expect(createWatch(name, params)).rejects.toThrow(expectedReason);
  expect((await agent('flow.list', {})).flows).toEqual([]);
  await createWatch('file', { until: 'exists', text: '' });
  expect((await agent('flow.list', {})).flows).toHaveLength(1);
});
