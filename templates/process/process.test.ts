import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { HAS_PROCFS, readProcess } from '../../src/core/process-info.ts';
import { readFirstLine, startProcess, stopProcess } from '../../test/support/local-processes.ts';
import { canUnshare } from '../../test/support/privileges.ts';
import { buildVerifiedStep, createRunFixture } from '../../test/support/runs.ts';
import { createTestDaemon, getRefusal } from '../../test/support/test-daemon.ts';

async function createProcessFixture() {
  const heed = await createTestDaemon({ realTime: true });
  const child = startProcess('sleep', ['600']);
  const watchProcess = (params, overrides) =>
    heed.createBundledWatch('process', { pid: child.pid, ...params }, overrides);
  const getRefusalMessage = async (params) => (await getRefusal(watchProcess(params))).message;

  /** Restarts the daemon with one part of the watch's pinned identity changed, as if the host had changed. */
  async function restartWithIdentityPart({ params: { identity } }, partIndex) {
    const otherIdentity = identity.split('.').with(partIndex, '1').join('.');
    await heed.executeSql(
      `update watches set plan = replace(plan, '${identity}', '${otherIdentity}'), params = replace(params, '${identity}', '${otherIdentity}')`,
    );
    await heed.restartDaemon();
  }
  return { ...heed, child, watchProcess, getRefusalMessage, restartWithIdentityPart };
}

it('wakes only the conversation whose process exited', async () => {
  const { child, watchProcess, takeNextItem, listUnreadItems } = await createProcessFixture();
  const watch = await watchProcess({}, { session: 'first' });
  await watchProcess({ pid: startProcess('sleep', ['600']).pid }, { session: 'second' });
  expect(watch.result).toBe(`Process ${child.pid} (sleep) is running`);

  await stopProcess(child);

  expect(await takeNextItem({ session: 'first' })).toMatchObject({
    outcome: 'met',
    title: `Process ${child.pid} has exited`,
    body: 'sleep',
  });
  expect(await listUnreadItems({ session: 'second' })).toEqual([]);
});

it('counts a zombie as exited', async () => {
  const { watchProcess, takeNextItem } = await createProcessFixture();
  // `sleep` never reaps the child that it inherits from the shell.
  const parent = startProcess('sh', ['-c', 'sleep 60 & echo $!; exec sleep 600']);
  const pid = Number(await readFirstLine(parent));
  await expect.poll(() => readProcess(parent.pid).name).toBe('sleep');
  await watchProcess({ pid });

  process.kill(pid, 'SIGKILL');

  expect((await takeNextItem()).outcome).toBe('met');
  expect(readProcess(pid).hasExited).toBe(true);
});

it('does not count a stopped process as exited', async () => {
  const { child, watchProcess } = await createProcessFixture();
  child.kill('SIGSTOP');
  expect((await watchProcess()).state).toBe('enabled');
});

it('reports an exit that happened while the daemon was down', async () => {
  const { child, watchProcess, restartDaemon, takeNextItem } = await createProcessFixture();
  await watchProcess();
  await restartDaemon(() => stopProcess(child));
  expect((await takeNextItem()).outcome).toBe('met');
});

it('gives one process one watch, whatever identity a client sends', async () => {
  const { watchProcess } = await createProcessFixture();
  const watch = await watchProcess();
  expect(await watchProcess({ identity: 'other' })).toMatchObject({ flow_id: watch.flow_id, state: 'enabled' });
  expect(watch.params.identity).toContain(readProcess(watch.params.pid).startTime);
});

it('is met when the pid belongs to a process with another start time', async () => {
  const { child, watchProcess, restartWithIdentityPart, takeNextItem } = await createProcessFixture();
  await restartWithIdentityPart(await watchProcess(), 0);
  expect(await takeNextItem()).toMatchObject({ outcome: 'met', data: { pid: child.pid, rebooted: false } });
});

it.runIf(HAS_PROCFS)('is met after a reboot, even if the pid and start time recur', async () => {
  const { watchProcess, restartWithIdentityPart, takeNextItem } = await createProcessFixture();
  await restartWithIdentityPart(await watchProcess(), 1);
  expect(await takeNextItem()).toMatchObject({ outcome: 'met', data: { rebooted: true } });
});

it.runIf(HAS_PROCFS)('fails if the daemon restarts in another pid namespace', async () => {
  const { watchProcess, restartWithIdentityPart, takeNextItem } = await createProcessFixture();
  await restartWithIdentityPart(await watchProcess(), 2);
  expect(await takeNextItem()).toMatchObject({ outcome: 'failed', title: expect.stringContaining('no longer see') });
});

it('refuses a pid that names no watchable process, and creates nothing', async () => {
  const { child, getRefusalMessage, agent } = await createProcessFixture();
  expect(await getRefusalMessage({ namespace: '1' })).toContain('another pid namespace');
  expect(await getRefusalMessage({ pid: 1 })).toContain('pid namespace');
  expect(await getRefusalMessage({ pid: 0 })).toContain('an integer from 1');
  await stopProcess(child);
  expect(await getRefusalMessage()).toContain(`No process has pid ${child.pid}`);
  expect((await agent('flow.list')).flows).toEqual([]);
});

it.runIf(HAS_PROCFS)('refuses the id of a thread, and names its process', async () => {
  const { getRefusalMessage } = await createProcessFixture();
  const threadId = Number(readdirSync('/proc/self/task')[1]);
  expect(await getRefusalMessage({ pid: threadId })).toContain(`Its process has pid ${process.pid}`);
});

it.runIf(canUnshare(['--pid', '--fork']))(
  'refuses a pid that a sandboxed shell printed, and names the pid to watch',
  async () => {
    const { watchProcess, getRefusalMessage } = await createProcessFixture();
    // The subshells make the pid differ from those in other tests' namespaces.
    const script = 'for i in $(seq 200); do (:); done; sleep 600 & echo $!; wait';
    const pid = Number(await readFirstLine(startProcess('unshare', ['--pid', '--kill-child', 'sh', '-c', script])));

    const outerPid = Number(/that process has pid (\d+)/.exec(await getRefusalMessage({ pid }))[1]);

    expect(readFileSync(`/proc/${outerPid}/status`, 'utf8')).toMatch(new RegExp(`^NSpid:.*\\t${pid}$`, 'm'));
    expect((await watchProcess({ pid: outerPid })).state).toBe('enabled');
  },
);

it('proves a step', async () => {
  const child = startProcess('sleep', ['600']);
  const step = buildVerifiedStep('value_match', { watch: 'process', params: { pid: child.pid } });
  const { submitStep, getStepState } = await createRunFixture([step]);
  await submitStep();
  expect((await getStepState()).status).toBe('blocked');

  await stopProcess(child);

  await expect.poll(async () => (await getStepState()).status).toBe('done');
});
