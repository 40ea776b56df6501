import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createDirectory } from '../../../test/support/files.ts';
import { createCheckBlocker } from '../../../test/support/check-blocker.ts';
import { createTestDaemon } from '../../../test/support/test-daemon.ts';

/** Starts a check that writes two files and then blocks. */
async function startBlockedCheck() {
  const daemon = await createTestDaemon();
  const blocker = createCheckBlocker(daemon.root);
  const outputDirectory = createDirectory(daemon.root, 'out');
  await daemon.installTemplate(
    { ...blocker.grant, fs: { write: [outputDirectory] } },
    `const randomValue = Math.random();
     await kv.set('n', (await kv.get('n') ?? 0) + 1);
     await sink.digest('$self', { title: 'before', body: '', data: randomValue });
     await instance.end();
     await fs.write('${outputDirectory}/first', String(randomValue));
     await fs.write('${outputDirectory}/second', String(randomValue));
     ${blocker.pause}
     await sink.digest('$self', { title: 'after ' + await kv.get('n'), body: '', data: randomValue });
     await sink.wait.resolve('met');`,
  );
  const { flow_id } = await daemon.instantiateWatch();
  await blocker.reached();
  return Object.assign(daemon, { blocker, flow_id, getOutputPath: (name) => join(outputDirectory, name) });
}

// @contract Script self-ending: instance.end()
it('commits before a write, and after a crash replays without repeating an effect or losing instance.end()', async () => {
  const { listUnreadItems, restartDaemon, blocker, waitUntilIdle, getOutputPath, waitForCheck, flow_id } =
    await startBlockedCheck();
  const [{ data: randomValue }] = await listUnreadItems();
  await restartDaemon(async () => {
    blocker.release();
    writeFileSync(getOutputPath('first'), 'edited since');
  });
  await waitUntilIdle();
  expect(await listUnreadItems()).toMatchObject([
    { title: 'before', data: randomValue },
    { title: 'after 1', data: randomValue, outcome: 'met' },
  ]);
  expect(readFileSync(getOutputPath('first'), 'utf8')).toBe('edited since');
  expect(readFileSync(getOutputPath('second'), 'utf8')).toBe(String(randomValue));
  expect((await waitForCheck(flow_id)).state).toBe('ended');
});

it('fails with nondeterminism if the replayed calls differ from the journal', async () => {
  const { restartDaemon, blocker, waitUntilIdle, executeSql, listChecks, flow_id } = await startBlockedCheck();
  await restartDaemon(async () => {
    blocker.release();
    await executeSql(`update check_leases set checkpoint = replace(checkpoint, 'kv.get', 'kv.delete')`);
  });
  await waitUntilIdle();
  expect((await listChecks(flow_id))[0].error.code).toBe('nondeterminism');
});
