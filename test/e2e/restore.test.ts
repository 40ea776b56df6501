import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { brotliDecompressSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { createTestDatabase } from '../support/database.ts';
import { createDirectory, writeTestFile } from '../support/files.ts';
import { createCliFixture, createInitializedCliFixture, createInProcessCliFixture } from '../support/cli-fixture.ts';
import { buildFileWaitCommand } from '../support/local-processes.ts';
import { restoreReleasedHome } from '../support/released-home.ts';
import { executeSqliteScript } from '../support/sqlite-client.ts';

/**
 * The backup has the watch `oldWatchId`. The watch `recentWatchId` was set afterwards. With the default
 * `createBaseFixture`, the daemon must stop before a restore, which would signal it.
 */
async function createBackedUpHome(createBaseFixture = createInProcessCliFixture) {
  const heed = await createBaseFixture();
  const backupPath = join(heed.baseDirectory, 'my backup.db');
  const oldWatchId = (await heed.json(['watch', 'file', 'old'])).flow_id;
  await heed.asOperator(['backup', backupPath]);
  const recentWatchId = (await heed.json(['watch', 'file', 'recent', '--note', 'then deploy'])).flow_id;
  return {
    ...heed,
    backupPath,
    oldWatchId,
    recentWatchId,
    storePath: join(heed.home, 'heed.db'),
    async restoreBackup(path = backupPath) {
      await heed.stopInProcessDaemon?.();
      return JSON.parse((await heed.asOperator(['restore', path, '--json'])).stdout);
    },
    listWatchIds: async () => (await heed.json(['watch', 'list'])).flows.map((watch) => watch.flow_id).toSorted(),
  };
}

/** For a test in which the restore must stop the daemon, or must leave it running. */
const createServedHome = () => createBackedUpHome(createInitializedCliFixture);

it('restores a backup, restarts the daemon and leaves the backup unchanged', async () => {
  const { restoreBackup, backupPath, oldWatchId, daemon, listWatchIds } = await createServedHome();
  const backupBytes = readFileSync(backupPath);
  await restoreBackup();
  expect(daemon()).toBeDefined();
  expect(await listWatchIds()).toEqual([oldWatchId]);
  expect(readFileSync(backupPath).equals(backupBytes)).toBe(true);
});

it('keeps the replaced store with its WAL, so that restoring it, even through a symlink, undoes the restore', async () => {
  const { restoreBackup, baseDirectory, crash, oldWatchId, recentWatchId, listWatchIds } = await createServedHome();
  await crash();
  const { kept } = await restoreBackup();
  const symlinkPath = join(baseDirectory, 'latest.db');
  symlinkSync(kept, symlinkPath);
  await restoreBackup(symlinkPath);
  expect(await listWatchIds()).toEqual([oldWatchId, recentWatchId].toSorted());
});

it('does not reactivate a token that was revoked after the backup', async () => {
  const { restoreBackup, post, agent_id, agent_token, operator_token } = await createServedHome();
  await post('token.revoke', { principal_id: agent_id }, operator_token);
  await restoreBackup();
  expect((await post('whoami', {}, agent_token)).status).toBe(401);
  expect((await post('whoami', {}, operator_token)).status).toBe(200);
});

it('notifies an agent of a watch that the backup does not have', async () => {
  const { restoreBackup, json, recentWatchId } = await createBackedUpHome();
  await restoreBackup();
  expect((await json(['inbox'])).items).toMatchObject([
    { title: expect.stringContaining(`${recentWatchId} was lost`), action: 'wake', note: 'then deploy' },
  ]);
});

it('delivers to a reader whose inbox cursor is from after the backup', async () => {
  const { restoreBackup, run, post, project, agent_token, oldWatchId, recentWatchId } = await createBackedUpHome();
  const waitForItems = async (request) =>
    (await post('inbox.wait', { timeout_ms: 10_000, ...request }, agent_token)).body;
  writeTestFile(join(project, 'recent'), 'x');
  await run(['wait', recentWatchId]);
  await run(['watch', 'file', 'recent']);
  const { cursor } = await waitForItems({});
  await restoreBackup();
  writeTestFile(join(project, 'old'), 'x');
  expect((await waitForItems({ flow_id: oldWatchId, after: cursor })).items).toMatchObject([{ outcome: 'met' }]);
});

it('does not return the result of an earlier incarnation to a waiting client', async () => {
  const { restoreBackup, run, start, asOperator, project, baseDirectory, oldWatchId } = await createServedHome();
  writeTestFile(join(project, 'old'), 'x');
  await run(['wait', oldWatchId]);
  await asOperator(['backup', join(baseDirectory, 'ended.db')]);
  rmSync(join(project, 'old'));
  const waitProcess = start(['watch', 'file', 'old', '--wait']);
  await expect.poll(() => waitProcess.output.stderr).toContain(oldWatchId);
  await restoreBackup(join(baseDirectory, 'ended.db'));
  expect(await waitProcess.done).toMatchObject({ status: 1, stdout: expect.stringContaining('was lost') });
});

it('does not redeliver an item that was read after the backup', async () => {
  const { restoreBackup, run, json, asOperator, baseDirectory } = await createBackedUpHome();
  const { flow_id } = await json(['watch', 'file', '.']);
  await asOperator(['backup', join(baseDirectory, 'unread.db')]);
  await run(['wait', flow_id]);
  await restoreBackup(join(baseDirectory, 'unread.db'));
  expect((await json(['inbox'])).items).toEqual([]);
});

/** The command `build` succeeded before the backup, and failed after it. */
async function createHomeWithStaleResult() {
  const heed = await createBackedUpHome();
  const backupPath = join(heed.baseDirectory, 'succeeded.db');
  await heed.run(['exec', '--wait', '--name', 'build', 'true']);
  await heed.asOperator(['backup', backupPath]);
  await heed.run(['exec', '--wait', '--name', 'build', 'false']);
  return { ...heed, backupPath };
}

it("returns a command's latest result, not the one in the backup", async () => {
  const { restoreBackup, run, backupPath } = await createHomeWithStaleResult();
  await restoreBackup(backupPath);
  expect((await run(['watch', 'command', 'build', '--wait'])).stdout).toContain('exited with status 1');
});

it("does not return a command's result from the backup if the current store is unreadable", async () => {
  const { restoreBackup, run, stopInProcessDaemon, backupPath, storePath } = await createHomeWithStaleResult();
  await stopInProcessDaemon();
  rmSync(storePath);
  await restoreBackup(backupPath);
  expect((await run(['watch', 'command', 'build'])).stdout).toContain('Watching');
});

it('reports a command that is running during the restore', async () => {
  const { restoreBackup, run, project } = await createServedHome();
  await run(['exec', '--name', 'build', 'sh', '-c', buildFileWaitCommand('flag')]);
  await restoreBackup();
  writeTestFile(join(project, 'flag'));
  expect((await run(['watch', 'command', 'build', '--wait'])).stdout).toContain('exited with status 0');
});

it('succeeds while clients keep starting the daemon', async () => {
  const { start, run, backupPath, operator_token, oldWatchId, listWatchIds } = await createServedHome();
  const restoreProcess = start(['restore', backupPath, '--token-stdin'], { input: operator_token });
  const keepStartingDaemon = async () => {
    while (restoreProcess.child.exitCode === null) await run(['inbox']);
  };
  await Promise.all([keepStartingDaemon(), keepStartingDaemon()]);
  expect((await restoreProcess.done).status).toBe(0);
  expect(await listWatchIds()).toEqual([oldWatchId]);
});

it.each([
  ['overwritten', (path) => writeFileSync(path, readFileSync(path).fill(0xaa, 4096))],
  ['empty', (path) => writeFileSync(path, '')],
  ['missing', (path) => rmSync(path)],
])('restores when the current store is %s, and warns the agent', async (_state, corruptFile) => {
  const { restoreBackup, stopInProcessDaemon, json, storePath, oldWatchId, listWatchIds } = await createBackedUpHome();
  await stopInProcessDaemon();
  corruptFile(storePath);
  const corruptedBytes = existsSync(storePath) ? readFileSync(storePath) : null;
  const { kept } = await restoreBackup();
  expect(await listWatchIds()).toEqual([oldWatchId]);
  expect(kept && readFileSync(kept).toString('hex')).toBe(corruptedBytes && corruptedBytes.toString('hex'));
  expect((await json(['inbox'])).items).toMatchObject([{ title: 'The store was restored from a backup' }]);
});

it('restores a backup of release 0.1.0', async () => {
  const { restoreBackup, baseDirectory, storePath } = await createBackedUpHome();
  const readFixture = (name) => readFileSync(join(import.meta.dirname, '../stores', '0.1.0', name));
  const { run_id } = JSON.parse(readFixture('facts.json'));
  const backupPath = writeTestFile(join(baseDirectory, '0.1.0.db'), brotliDecompressSync(readFixture('heed.db.br')));
  expect(await restoreBackup(backupPath)).toMatchObject({ file: backupPath });
  const store = new DatabaseSync(storePath, { readOnly: true });
  expect(store.prepare('select run_id from runs').all()).toEqual([{ run_id }]);
  store.close();
});

it('refuses an unusable backup, without stopping the daemon', async () => {
  const { restoreBackup, backupPath, daemon, home } = await createServedHome();
  const [{ pid }, fileNames, backupBytes] = [daemon(), readdirSync(home), readFileSync(backupPath)];

  for (const [state, corruptFile, expected] of [
    ['missing', (path) => rmSync(path), /does not exist/],
    ['empty', (path) => writeFileSync(path, ''), /not a backup of a Heed store/],
    ['text', (path) => writeFileSync(path, 'some text'), /not a SQLite file/],
    ['truncated', (path) => writeFileSync(path, readFileSync(path).subarray(0, 100_000)), /corrupt/],
    [
      'from a newer release',
      (path) => executeSqliteScript(path, `insert into kysely_migration values ('9999', '9999')`),
      /newer release/,
    ],
  ]) {
    writeFileSync(backupPath, backupBytes);
    corruptFile(backupPath);

    expect(await restoreBackup(), state).toMatchObject({
      code: 'invalid_params',
      message: expect.stringMatching(expected),
    });
    expect(daemon().pid, state).toBe(pid);
    expect(readdirSync(home), state).toEqual(fileNames);
  }
});

it('authenticates against a current store that 0.1.0 wrote and no daemon has migrated', async () => {
  const { run, baseDirectory, home } = createCliFixture();
  await restoreReleasedHome(baseDirectory, await createTestDatabase(createDirectory(home)));
  const otherHome = await createBackedUpHome();
  const result = await run(['restore', otherHome.backupPath, '--token-stdin'], {
    cwd: baseDirectory,
    input: otherHome.operator_token,
  });
  expect(result.stderr).toContain("not the operator's passphrase or token.");
});

it("refuses an agent's token", async () => {
  const { run, stopInProcessDaemon, backupPath, agent_token } = await createBackedUpHome();
  await stopInProcessDaemon();
  expect((await run(['restore', backupPath, '--token-stdin'], { input: agent_token })).stderr).toContain(
    'Only the operator',
  );
});

it('refuses an operator who exists only in the backup', async () => {
  const { run, stopInProcessDaemon, baseDirectory } = await createBackedUpHome();
  await stopInProcessDaemon();
  const otherHome = await createBackedUpHome();
  copyFileSync(otherHome.backupPath, join(baseDirectory, 'other.db'));
  const { stderr } = await run(['restore', join(baseDirectory, 'other.db'), '--token-stdin'], {
    input: otherHome.operator_token,
  });
  expect(stderr).toContain("not the operator's passphrase or token");
});

it("accepts the operator's passphrase", async () => {
  const { run, post, stopInProcessDaemon, backupPath, operator_token } = await createBackedUpHome();
  await post('passphrase.change', { passphrase: 'a long passphrase' }, operator_token);
  await stopInProcessDaemon();
  expect((await run(['restore', backupPath, '--token-stdin'], { input: 'a long passphrase\n' })).status).toBe(0);
});
