import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { writeTestFile } from '../../../test/support/files.ts';
import { getRefusalCode } from '../../../test/support/test-daemon.ts';
import { createTwoProjects } from '../../../test/support/two-projects.ts';

it("returns the tail of a project's own command log, and no other file that its agent names", async () => {
  const { heed, first, second } = await createTwoProjects();
  let commandCount = 0;
  async function readLog(log) {
    const run = `run_${++commandCount}`;
    await first.agent('command.start', { name: 'build', run, log });
    return heed.operator('command.log', { run, agent_id: first.agent.id });
  }
  const linkPath = join(first.path, 'link.run_0123456789ab.log');
  symlinkSync(second.logFile, linkPath);
  writeTestFile(first.logFile, `${'a line\n'.repeat(20_000)}\u001b[31mthe end\u001b[0m\n`);

  const { text, is_truncated } = await readLog(first.logFile);

  expect(text).toMatch(/^(a line\n){9000,9400}the end\n$/);
  expect(is_truncated).toBe(true);
  for (const path of [second.logFile, first.secretFile, linkPath, join(first.path, 'gone.run_0123456789ab.log')])
    expect(await getRefusalCode(readLog(path))).toBe('not_found');
});
