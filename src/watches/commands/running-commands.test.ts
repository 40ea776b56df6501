import { spawn } from 'node:child_process';
import { expect, it, onTestFinished } from 'vitest';
import { createTestDaemon } from '../../../test/support/test-daemon.ts';
import { findProcess, readPidNamespace } from '../../core/process-table.ts';
import { listRunningCommands } from './running-commands.ts';

/** Starts a process with the command line of the supervisor of `run`, and returns what that would report. */
function startSupervisor(run) {
  const child = spawn('sh', ['-c', 'read -r line', JSON.stringify({ run })], { detached: true });
  onTestFinished(() => void child.kill('SIGKILL'));
  const { pid, startTime, processGroup } = findProcess(child.pid);
  const supervisor = { pid, start_time: startTime };
  return { namespace: readPidNamespace(), group_id: processGroup, supervisor, command: null };
}

it('lists only running commands whose supervisor and process group the kernel confirms', async () => {
  const heed = await createTestDaemon();
  const reused = startSupervisor('reused');
  const processesByRun = {
    live: startSupervisor('live'),
    exited: startSupervisor('exited'),
    sandboxed: { ...startSupervisor('sandboxed'), namespace: 'another' },
    reused: { ...reused, supervisor: { ...reused.supervisor, start_time: '1' } },
    other_group: { ...startSupervisor('other_group'), group_id: reused.group_id },
    other_process: startSupervisor('unrelated'),
  };
  for (const [run, processes] of Object.entries(processesByRun)) {
    await heed.agent('command.start', { name: 'server', run, log: '/log' });
    const progress = { processes, attempt_count: 1, will_retry: false, is_stopping: false };
    await heed.agent('command.kill', { run });
    await heed.agent('command.hold', { name: 'server', run, progress });
  }
  await heed.agent('command.finish', { name: 'server', run: 'exited', status: 0, signal: null, tail: '' });
  const { id } = await heed.agent('whoami', {});

  expect(await heed.store.read((db) => listRunningCommands(db, id))).toMatchObject([
    { run: 'live', worktree: '.', processGroupId: processesByRun.live.group_id },
  ]);
  expect(await heed.store.read((db) => listRunningCommands(db, 'agent_other'))).toEqual([]);
});
