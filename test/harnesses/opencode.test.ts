// What only opencode does. conformance.test.ts has the scenarios that all harnesses share.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createHarnessMachine } from './support/machine.ts';
import { opencodeDriver } from './support/opencode.ts';

it("wakes the root conversation for a subagent's watches, also after the service has restarted", async () => {
  const machine = await createHarnessMachine([opencodeDriver]);
  const conversation = await machine.openConversation(opencodeDriver);
  await conversation.runTurn();
  const subagentScript = machine.model.addScript([
    { shell: 'heed watch file shell --note SHELL' },
    { mcp: 'watch_create', input: { template: 'file', params: { path: 'mcp' }, note: 'MCP' } },
  ]);
  const input = { agent: 'general', description: 'Set watches', prompt: subagentScript.id };
  await conversation.runTurn({ tool: 'subagent', input });

  await machine.fireWatch(join(machine.heed.project, 'shell'));
  await expect.poll(() => conversation.countInInputs('Your note: SHELL')).toBe(1);
  await conversation.waitUntilIdle();

  await machine.runNonInteractive(opencodeDriver, ['service', 'restart']);
  await machine.fireWatch(join(machine.heed.project, 'mcp'));
  await expect.poll(() => conversation.countInInputs('Your note: MCP'), { timeout: 90_000 }).toBe(1);
  expect(conversation.countInInputs('Your note: SHELL')).toBe(1);
});
