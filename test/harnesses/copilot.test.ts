import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Conversations } from '../../src/client/conversations.ts';
import { Home } from '../../src/client/home.ts';
import { writeTestFile } from '../support/files.ts';
import { createMcpStep, createShellStep, expectWake, formatNote, waitForWake } from './conformance/watches.ts';
import { copilotDriver as driver } from './support/copilot.ts';
import { createHarnessMachine } from './support/machine.ts';

async function expectBriefingAfterCompaction(conversation) {
  await conversation.runTurn(createShellStep('compacted'));
  await conversation.terminal.submit('/compact');
  await conversation.terminal.pollScreen().toContain('Compaction completed');
  await conversation.runTurn();
  expect(conversation.readInputs()).toMatch(/Heed is watching[^]*compacted/);
}

/** A subagent's shell has a session id that the extension is not given. */
async function expectRootWakeForSubagent(conversation, model) {
  const subagent = model.addScript([createMcpStep('subagent'), { shell: 'heed watch file never > reply' }]);
  const input = { name: 'task', description: 'task', agent_type: 'general-purpose', prompt: subagent.id };
  await conversation.runTurn({ tool: 'task', input });
  const [reply] = await conversation.runTurn({ shell: 'cat reply' });
  expect(reply).toContain('cannot wake you here');
  await expectWake(conversation, 'subagent');
}

it('is woken after /compact, a subagent, /cwd and /new, with the extension in both scopes', async () => {
  const { heed, model, worktree, openConversation } = await createHarnessMachine([driver]);
  expect(await heed.run(['connect', 'copilot', '--user', '--yes'])).toMatchObject({ status: 0 });
  const conversation = await openConversation(driver);
  await expectBriefingAfterCompaction(conversation);
  await expectRootWakeForSubagent(conversation, model);

  await conversation.terminal.submit(`/cwd ${worktree}`);
  await conversation.terminal.pollScreen().toContain('second worktree [');
  const backgroundStep = { tool: 'bash', input: { command: 'tail -f /dev/null', description: 'Wait', mode: 'async' } };
  const script = await conversation.startTurn(createMcpStep('moved'), createMcpStep('previous'), backgroundStep);
  await expect.poll(() => script.isFinished).toBe(true);
  writeTestFile(join(worktree, 'moved'));
  await expect.poll(conversation.readInputs).toContain(formatNote('moved'));

  // The previous session keeps running in the same process.
  const previousSessionId = conversation.sessionId;
  await conversation.terminal.submit('/new');
  // The terminal accepts a prompt before the new session's extension has joined.
  await expect.poll(() => new Conversations(new Home(heed.home), []).list()).toHaveLength(2);
  await conversation.runTurn(createMcpStep('new'));
  for (const name of ['previous', 'new']) writeTestFile(join(worktree, name));
  await waitForWake(conversation, 'new');
  const readPreviousInputs = () => JSON.stringify(model.listInputs(previousSessionId));
  await expect.poll(readPreviousInputs).toContain(formatNote('previous'));
  expect(readPreviousInputs()).not.toContain(formatNote('new'));
  expect(conversation.readInputs()).not.toContain('note: previous');
});
