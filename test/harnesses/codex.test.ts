import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Conversations } from '../../src/client/conversations.ts';
import { Home } from '../../src/client/home.ts';
import { createInitializedCliFixture } from '../support/cli-fixture.ts';
import { codexDriver as driver } from './support/codex.ts';
import { createHarnessMachine } from './support/machine.ts';

it('gives the notice to the open conversation when the one that asked quits later', async () => {
  const { heed, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const first = await openConversation(driver);
  await first.runTurn({ shell: 'heed watch file done --note first-note' });
  const second = await openConversation(driver);
  await second.runTurn();
  await first.quit();
  await fireWatch(join(heed.project, 'done'));
  await expect.poll(second.readInputs).toContain('Its note: first-note');
  expect(first.readInputs()).not.toContain('[met]');
});

it('queues no notice to a thread that `/new` has left, and gives it to the heir', async () => {
  const { heed, model, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const conversation = await openConversation(driver);
  await conversation.runTurn({ shell: 'heed watch file done --note first-note' });
  const firstSessionId = conversation.sessionId;
  await conversation.terminal.submit('/new');
  await conversation.terminal.pollScreen().toContain('Use current Git worktree');
  conversation.terminal.pressKey('Enter');
  await conversation.terminal.pollScreen().not.toContain('The turn is over');
  await conversation.terminal.pollScreen().toMatch(driver.readyPattern);
  await conversation.runTurn();
  expect(conversation.sessionId).not.toBe(firstSessionId);
  await fireWatch(join(heed.project, 'done'));
  await conversation.quit();

  const heir = await openConversation(driver);
  await heir.runTurn();
  expect(heir.readInputs()).toContain('Its note: first-note');
  expect(JSON.stringify(model.listInputs(firstSessionId))).not.toContain('[met]');
});

it("wakes a subagent's root conversation, and no other", async () => {
  const { heed, model, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const [root, other] = await Promise.all([openConversation(driver), openConversation(driver)]);
  await other.runTurn({ shell: 'heed watch file never' });
  const subagent = model.addScript([
    { shell: 'heed watch file one' },
    { mcp: 'watch_create', input: { template: 'file', params: { path: 'two' } } },
  ]);
  await root.runTurn({ tool: 'spawn_agent', namespace: 'multi_agent_v1', input: { message: subagent.id } });
  await expect.poll(() => subagent.isFinished).toBe(true);
  for (const name of ['one', 'two']) {
    await fireWatch(join(heed.project, name));
    await expect.poll(root.readInputs).toContain(`[met] ${name} exists`);
  }
  await other.runTurn();
  expect(other.readInputs()).not.toContain('[met]');
});

it('restarts a waiter that is killed while the conversation is idle', async () => {
  const { heed, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const conversation = await openConversation(driver);
  await conversation.runTurn({ shell: 'heed watch file done' });
  process.kill(new Conversations(new Home(heed.home), []).findWaiterPid(conversation.sessionId), 'SIGKILL');
  await fireWatch(join(heed.project, 'done'));
  await expect.poll(conversation.readInputs).toContain('[met] done exists');
});

it('leaves a notice unread after Esc, when Codex starts no turn, and gives it with the next prompt', async () => {
  const { heed, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const conversation = await openConversation(driver);
  await conversation.startTurn({ shell: 'heed watch file done' }, { shell: 'touch started; tail -f /dev/null' });
  await expect.poll(() => existsSync(join(heed.project, 'started'))).toBe(true);
  conversation.terminal.pressKey('Escape');
  await conversation.waitUntilIdle();
  await fireWatch(join(heed.project, 'done'));
  expect((await heed.json(['inbox'])).items).toHaveLength(1);
  await conversation.runTurn();
  expect(conversation.countInInputs('[met] done exists')).toBe(1);
});

it('is woken when it has left `heed wait` running in a background terminal', async () => {
  const { heed, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const conversation = await openConversation(driver);
  await conversation.runTurn(
    { shell: 'heed watch file done' },
    { tool: 'exec_command', input: { cmd: 'heed wait', login: false, yield_time_ms: 1000 } },
  );
  await fireWatch(join(heed.project, 'done'));
  await expect.poll(conversation.readInputs).toContain('[met] done exists');
});

it('uses the daemon at HEED_URL from the shell, the MCP server and the hooks', async () => {
  const { heed, env, openConversation } = await createHarnessMachine([driver]);
  const remote = await createInitializedCliFixture();
  await heed.run(['stop']);
  const conversation = await openConversation(driver, {
    env: { ...env, HEED_URL: remote.url, HEED_TOKEN: remote.agent_token },
  });
  await conversation.runTurn(
    { shell: 'heed watch time --in 1h --note from-shell' },
    { mcp: 'watch_create', input: { template: 'time', params: { at: '5s' }, note: 'from-mcp' } },
  );
  expect((await remote.json(['watch', 'list', '--all'])).flows).toHaveLength(2);
  await expect.poll(conversation.readInputs).toContain('Your note: from-mcp');
});
