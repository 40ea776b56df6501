import { appendFileSync, renameSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createInitializedCliFixture } from '../support/cli-fixture.ts';
import { writeTestFile } from '../support/files.ts';

it('gives each file condition its outcome through the command and MCP, across kill -9', async () => {
  const { json, run, crash, project, mcp } = await createInitializedCliFixture();
  const setWatch = async (...args) => (await json(['watch', 'file', ...args])).flow_id;
  const waitForWatch = (watchId) => run(['wait', watchId, '--timeout', '30s']);
  const logPath = writeTestFile(join(project, 'build.log'), 'DONE yesterday\n');
  utimesSync(logPath, 1e9, 1e9);

  const ambiguousResult = await run(['watch', 'file', 'build.log', '--text', 'DONE', '--wait']);
  expect(ambiguousResult).toMatchObject({ status: 1, stdout: expect.stringContaining('> line 1: DONE yesterday') });
  const refusal = await run(['watch', 'file', '*/app.tgz']);
  expect(refusal).toMatchObject({ status: 1, stderr: expect.stringContaining('only within the last segment') });

  const failureFlags = ['--fail-text', 'ERROR', '--fail-text', 'FAILED'];
  const logWatchId = await setWatch('build.log', '--text', 'DONE', ...failureFlags, '--from', 'end');
  const quietWatchId = await setWatch('other.log', '--until', 'quiet', '--quiet-for', '1s');
  const input = { template: 'file', params: { path: 'dist/*.tgz', settle_ms: 100 } };
  const { _meta } = await (await mcp()).callTool({ name: 'watch_create', arguments: input });
  await crash();
  appendFileSync(logPath, '1 FAILED\n');
  renameSync(logPath, `${logPath}.1`);
  writeTestFile(logPath, 'DONE\n');
  writeTestFile(join(project, 'other.log'), 'x');
  writeTestFile(join(project, 'dist/app.tgz'), 'x');

  expect(await waitForWatch(logWatchId)).toMatchObject({ status: 1, stdout: expect.stringContaining('> 1 FAILED') });
  expect(await waitForWatch(quietWatchId)).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('quiet for 1s'),
  });
  await expect
    .poll(async () => (await json(['watch', 'show', _meta['heed/data'].flow_id])).last_item)
    .toMatchObject({ outcome: 'met', body: 'app.tgz: 1 byte' });
});
