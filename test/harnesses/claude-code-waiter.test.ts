import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Conversations } from '../../src/client/conversations.ts';
import { Home } from '../../src/client/home.ts';
import { hasProcessExited } from '../../src/core/process-info.ts';
import { listHeedProcesses } from './soak/processes.ts';
import { claudeCodeDriver as driver } from './support/claude-code.ts';
import { createHarnessMachine } from './support/machine.ts';

const readParentPid = (pid) => Number(/^PPid:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);

async function createIdleConversation() {
  const { heed, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const conversation = await openConversation(driver);
  await conversation.runTurn({ shell: 'heed watch file done' });
  const records = new Conversations(new Home(heed.home), []);
  const listWaiterPids = () => listHeedProcesses(heed.home).flatMap(({ role, pid }) => (role === 'wake' ? pid : []));
  /** The waiter of the turn's end has superseded that of its start. */
  const waitForOneWaiter = async () => {
    await expect
      .poll(() => listWaiterPids().join())
      .toSatisfy((pids) => pids === `${records.findWaiterPid(conversation.sessionId)}`);
    return records.findWaiterPid(conversation.sessionId);
  };
  return { conversation, listWaiterPids, waitForOneWaiter, fireWatch: () => fireWatch(join(heed.project, 'done')) };
}

it('restarts a waiter that is killed while the conversation is idle', async () => {
  const { conversation, waitForOneWaiter, fireWatch } = await createIdleConversation();
  for (const signal of ['SIGKILL', 'SIGTERM']) {
    const pid = await waitForOneWaiter();
    process.kill(pid, signal);
    await expect.poll(() => hasProcessExited(pid)).toBe(true);
  }
  await fireWatch();
  await expect.poll(() => conversation.countInInputs('[met] done exists')).toBe(1);
  expect(conversation.readInputs()).not.toMatch(/Killed|Terminated/);
});

it("keeps a notice for the next prompt if the waiter's shell is killed", async () => {
  const { conversation, listWaiterPids, waitForOneWaiter, fireWatch } = await createIdleConversation();
  process.kill(readParentPid(await waitForOneWaiter()), 'SIGKILL');
  await fireWatch();
  await expect.poll(listWaiterPids).toEqual([]);
  await conversation.runTurn({ shell: 'true' });
  expect(conversation.countInInputs('[met] done exists')).toBe(1);
});

it('leaves neither the waiter nor its shell when Claude Code exits', async () => {
  const { conversation, listWaiterPids, waitForOneWaiter } = await createIdleConversation();
  const shellPid = readParentPid(await waitForOneWaiter());
  await conversation.quit();
  await expect.poll(() => hasProcessExited(shellPid), { timeout: 5000 }).toBe(true);
  await expect.poll(listWaiterPids, { timeout: 5000 }).toEqual([]);
});
