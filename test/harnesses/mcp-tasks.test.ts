import { join } from 'node:path';
import { expect, it } from 'vitest';
import { claudeCodeDriver as driver } from './support/claude-code.ts';
import { createHarnessMachine } from './support/machine.ts';

const waitForFile = (path) => ({ mcp: 'watch_create', input: { template: 'file', params: { path }, wait: true } });

it('completes one task across a restart of the daemon, and one across a restart of Claude Code', async () => {
  const { heed, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const conversation = await openConversation(driver);
  const replies = await conversation.runTurn(waitForFile('first'), waitForFile('second'));
  expect(replies).toEqual([expect.stringContaining('server-side task'), expect.stringContaining('server-side task')]);

  await heed.run(['stop']);
  await heed.run(['inbox']);
  await fireWatch(join(heed.project, 'first'));
  await expect.poll(conversation.readInputs).toMatch(/<result>\s*\[met\] first exists/);
  await conversation.waitUntilIdle();

  await conversation.terminal.submit(driver.exitCommand);
  await expect.poll(conversation.terminal.readScreen).toContain('Background work is running');
  conversation.terminal.pressKey('Enter');
  await expect.poll(conversation.terminal.hasExited).toBe(true);
  await fireWatch(join(heed.project, 'second'));

  const resumed = await openConversation(driver, { flags: driver.buildResumeFlags(conversation.sessionId) });
  await expect.poll(conversation.readInputs).toMatch(/<result>\s*\[met\] second exists/);
  await resumed.waitUntilIdle();
  await expect
    .poll(async () => (await heed.post('inbox.wait', { timeout_ms: 0 }, heed.agent_token)).body.items)
    .toEqual([]);
  await resumed.runTurn();
  for (const name of ['first', 'second']) expect(resumed.countInInputs(`[met] ${name} exists`), name).toBe(1);
});
