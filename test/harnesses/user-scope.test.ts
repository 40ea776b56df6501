import { join } from 'node:path';
import { expect, it } from 'vitest';
import { SKILL_SUMMARY } from '../../src/harnesses/skill.ts';
import { claudeCodeDriver } from './support/claude-code.ts';
import { codexDriver } from './support/codex.ts';
import { createHarnessMachine } from './support/machine.ts';

it.for([claudeCodeDriver, codexDriver])('$name is woken in a new worktree by the user scope', async (driver) => {
  const machine = await createHarnessMachine([driver], { connectFlags: ['--user'] });
  const { heed, worktree, openConversation, fireWatch } = machine;
  // The driver has replaced the user's settings, after trusting the hooks.
  expect(await heed.run(['connect', '--user', driver.name])).toMatchObject({ status: 0 });

  const conversation = await openConversation(driver, { cwd: worktree });
  const [reply] = await conversation.runTurn({ shell: 'heed watch file done' });
  expect(reply).toContain('You can end your turn');
  expect(conversation.countInInputs(SKILL_SUMMARY)).toBe(1);
  await fireWatch(join(worktree, 'done'));
  await expect.poll(() => conversation.countInInputs('[met] done exists')).toBe(1);
  await conversation.waitUntilIdle();
  expect(await conversation.runTurn({ mcp: 'flow_list', input: {} })).toEqual([
    expect.stringContaining('flow_ship_pr'),
  ]);
});
