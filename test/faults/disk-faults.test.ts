import { execFileSync, spawnSync } from 'node:child_process';
import {
  appendFileSync,
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { getBuiltFilePath } from '../../src/core/installation.ts';
import { sendSignal } from '../../src/core/processes.ts';
import { openSqliteStore } from '../../src/store/sqlite/store.ts';
import { createCliFixture, createInitializedCliFixture } from '../support/cli-fixture.ts';
import { createDirectory, writeTestFile } from '../support/files.ts';
import { buildFileWaitCommand } from '../support/local-processes.ts';
import { canMount, canObeyPermissions, unprivileged, unprivilegedFlags } from '../support/privileges.ts';
import { approveKeyedTemplate, buildEventTriggerFields } from '../support/templates.ts';

it.runIf(canObeyPermissions)('reports that a read-only home cannot be written', () => {
  const { home, env, project } = createCliFixture();
  chmodSync(createDirectory(home), 0o500);
  const args = [...unprivilegedFlags, process.execPath, getBuiltFilePath('heed.cjs'), 'init', '--yes'];
  const { status, stderr } = spawnSync(unprivileged, args, { cwd: project, env, encoding: 'utf8' });
  expect(status).toBe(1);
  expect(stderr).toContain('home cannot be written');
  expect(readdirSync(home)).toEqual([]);
});

const DISK_BYTES = 32 * 1024 * 1024;

/** Mounts a tmpfs of `DISK_BYTES` at `directory` until the test ends. */
function mountSmallDisk(directory) {
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${DISK_BYTES}`, 'none', createDirectory(directory)]);
  onTestFinished(() => void execFileSync('umount', ['--lazy', directory]));
}

/** Returns the path of the file to delete to free the space. */
function fillSmallDisk(directory) {
  const fillerPath = join(directory, 'filler');
  expect(() => writeFileSync(fillerPath, Buffer.alloc(DISK_BYTES + 1))).toThrow('ENOSPC');
  return fillerPath;
}

/** A home on a small disk. `fillDisk` returns the result of `fillSmallDisk`. */
async function createSmallDiskFixture() {
  const heed = await createInitializedCliFixture(({ home }) => mountSmallDisk(home));
  // The fixture's own cleanup runs after the unmount, which hides daemon.json.
  onTestFinished(() => heed.run(['stop']));
  const fillDisk = () => {
    const fillerPath = fillSmallDisk(heed.home);
    const logPath = join(heed.home, 'daemon.log');
    // The log's last block has free space, which would hide a failing write until some lines later.
    expect(() => appendFileSync(logPath, '\n'.repeat(statSync(logPath).blksize + 1))).toThrow('ENOSPC');
    return fillerPath;
  };
  return { ...heed, fillDisk };
}

it.runIf(canMount)(
  'delivers to a waiting client, and logs again, after the disk was too full for daemon.log',
  async () => {
    const { run, start, post, daemon, home, project, fillDisk, agent_token } = await createSmallDiskFixture();
    const { pid } = daemon();
    const wait = start(['watch', 'file', 'flag', '--wait']);
    await expect.poll(() => wait.output.stderr).toContain('Watching');

    const fillerPath = fillDisk();
    writeTestFile(join(project, 'flag'), 'x');
    expect((await post('session.open', { session: 's', worktree: project }, agent_token)).status).toBe(500);
    rmSync(fillerPath);

    expect(await wait.done).toMatchObject({ status: 0, stdout: expect.stringContaining('flag exists') });
    expect(daemon().pid).toBe(pid);
    await run(['stop']);
    expect(readFileSync(join(home, 'daemon.log'), 'utf8')).toContain('"msg":"stopping"');
  },
);

it.runIf(canMount)('exits 0 for a met watch whose item cannot be acknowledged on a full disk', async () => {
  const { run, json, fillDisk } = await createSmallDiskFixture();
  const { flow_id } = await json(['watch', 'file', '.']);
  fillDisk();
  expect(await run(['wait', flow_id])).toMatchObject({ status: 0, stdout: expect.stringContaining('exists') });
});

it.runIf(canMount)('reports a full disk as a fault in heed doctor', async () => {
  const { run, fillDisk } = await createSmallDiskFixture();
  expect(await run(['doctor'])).toMatchObject({ status: 0 });
  fillDisk();
  expect(await run(['doctor'])).toMatchObject({ status: 1, stdout: expect.stringMatching(/fault +disk/) });
});

it.runIf(canMount)('reports a full disk, and resumes without data loss once space is freed', async () => {
  const { post, run, daemon, fillDisk, operator_token, agent_token } = await createSmallDiskFixture();
  const [operator, agent] = [operator_token, agent_token].map(
    (token) => async (name, body) => (await post(name, body, token)).body,
  );
  const topic = { module: 'disk', name: 'tick' };
  const script = `await sink.digest(self.agent_id, { title: 'tick', body: '', data: { number: trigger.event.body } });`;
  await approveKeyedTemplate(operator, { id: 'tick', ...buildEventTriggerFields(topic) }, script);
  await agent('flow.instantiate', { template: 'tick', version: 1, params: { key: 'k' }, expires_in: '1h' });
  const publishEvents = (bodies) => {
    const events = bodies.map((body) => ({ ...topic, version: 1, headers: { key: 'k' }, event_key: `${body}`, body }));
    return operator('event.publish', { events });
  };
  const numbers = [...Array(100).keys()];
  const { pid } = daemon();

  await publishEvents(numbers.slice(0, -1));
  const fillerPath = fillDisk();
  expect(JSON.stringify(await publishEvents([99]))).toContain('disk is full');
  expect(await run(['watch', 'time', '--in', '1h'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('disk is full'),
  });
  expect(await run(['watch', 'list'])).toMatchObject({ status: 0, stdout: expect.stringContaining('tick') });

  rmSync(fillerPath);
  await expect.poll(() => publishEvents([99])).toMatchObject({ accepted: 1 });
  const listAgentItems = async () => (await agent('inbox.wait', { timeout_ms: 0, limit: 1000 })).items;
  await expect.poll(async () => (await listAgentItems()).map(({ data }) => data.number)).toEqual(numbers);
  expect(daemon().pid).toBe(pid);
});

it.runIf(canMount)('fails a file watch whose --fail-text was printed while the logs disk was full', async () => {
  const { run, json, home, project } = await createInitializedCliFixture((heed) => mountSmallDisk(`${heed.home}-logs`));
  const waitForProjectFile = (name) => expect.poll(() => existsSync(join(project, name))).toBe(true);
  // The log is empty until ERROR, so it has no partly used block that could take that line.
  const script = `
    touch started
    ${buildFileWaitCommand('disk-full')}
    echo ERROR
    # More than the pipe and one read can hold, so the write of ERROR has failed when this returns.
    yes padding | head -c ${2 * 1024 * 1024}
    touch error-printed
    ${buildFileWaitCommand('disk-freed')}
    echo DONE`;
  const { pid, log } = JSON.parse((await run(['exec', '--json', '--', 'sh', '-c', script])).stdout);
  onTestFinished(() => sendSignal(-pid, 'SIGKILL'));
  await waitForProjectFile('started');
  const conditionFlags = ['--until', 'contains', '--text', 'DONE', '--fail-text', 'ERROR'];
  const { flow_id } = await json(['watch', 'file', log, ...conditionFlags]);

  const fillerPath = fillSmallDisk(`${home}-logs`);
  writeTestFile(join(project, 'disk-full'));
  await waitForProjectFile('error-printed');
  rmSync(fillerPath);
  writeTestFile(join(project, 'disk-freed'));

  const result = await run(['wait', flow_id, '--timeout', '20s']);
  expect(result).toMatchObject({ status: 1, stdout: expect.stringContaining('was dropped') });
  const logText = readFileSync(log, 'utf8');
  expect(logText).toContain('DONE');
  expect(logText).not.toContain('ERROR');
});

it.each([
  ['truncated', (bytes) => bytes.subarray(0, bytes.length / 2)],
  ['overwritten', (bytes) => bytes.fill(0xaa, 4096)],
  ['overwritten in its last page', (bytes) => bytes.fill(0xaa, bytes.length - 4096)],
])('refuses to serve a store that was %s, and does not modify it', async (_corruption, corruptBytes) => {
  const { run, home } = createCliFixture();
  const path = join(createDirectory(home), 'heed.db');
  await (await openSqliteStore(path)).close();
  const corruptedBytes = corruptBytes(readFileSync(path));
  writeFileSync(path, corruptedBytes);
  expect(await run(['serve'])).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/heed.db: .*replace it with a backup/),
  });
  expect(readFileSync(path).equals(corruptedBytes)).toBe(true);
});
