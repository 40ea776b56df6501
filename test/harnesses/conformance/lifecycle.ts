import { join } from 'node:path';
import { expect } from 'vitest';
import { buildDraft } from '../../support/bundles.ts';
import { writeTestFile } from '../../support/files.ts';
import { createMcpStep, createShellStep, expectWake } from './watches.ts';

const START_RUN_ARGS = ['flow', 'run', 'start', 'flow_release'];

/** An earlier conversation has left a run open in the second worktree. */
export async function expectBriefingAtStart(scenario) {
  const { heed, driver, worktree, openConversation } = scenario;
  const draftPath = writeTestFile(join(heed.baseDirectory, 'draft.json'), JSON.stringify(buildDraft()));
  await heed.asOperator(['approve', (await heed.json(['flow', 'propose', draftPath])).proposal_id]);
  const { run } = await heed.json(START_RUN_ARGS, { cwd: worktree });

  const first = await openConversation(driver);
  const sibling = await openConversation(driver, { cwd: worktree });
  await Promise.all([first.runTurn(), sibling.runTurn({ shell: 'true' })]);
  Object.assign(scenario, { first, sibling });

  expect(sibling.readInputs()).toContain(`The run ${run.run_id} of flow_release is at step 1 of 2`);
  expect(first.readInputs()).not.toContain(run.run_id);
  await heed.run(['flow', 'run', 'abandon', run.run_id, '--reason', 'The check is over'], { cwd: worktree });
}

export async function expectInheritanceAndResume(scenario) {
  const { driver, first, openConversation, fireWatch } = scenario;
  await first.runTurn(createShellStep('inherited'), createShellStep('first-resumed'));
  await first.quit();
  await fireWatch(join(first.cwd, 'inherited'));

  const heir = await openConversation(driver);
  await heir.runTurn({ shell: 'true' });
  expect(heir.readInputs()).toMatch(/\[met\] inherited exists.*\n.*Inherited.*\n.*Its note: inherited/);
  expect(first.readInputs()).not.toContain('[met]');

  const resumed = await openConversation(driver, { flags: driver.buildResumeFlags(first.sessionId) });
  await resumed.runTurn();
  await expectWake(resumed, 'first-resumed');
  Object.assign(scenario, { first: resumed, second: heir });
}

export async function expectOneRunReminder({ first, second }) {
  const reminder = 'a run is not finished';
  await first.runTurn({ shell: `heed ${START_RUN_ARGS.join(' ')}` });
  await expect.poll(first.readInputs).toContain(reminder);
  await first.waitUntilIdle();
  await Promise.all([first.runTurn(), second.runTurn()]);
  expect(first.countInInputs(reminder)).toBe(1);
  expect(second.countInInputs(reminder)).toBe(0);
}

export async function expectCleanExit({ first, second, sibling }) {
  await Promise.all([first, second, sibling].map((conversation) => conversation.quit()));
}

export async function expectWaitHintWithoutTerminal({ driver, model, worktree, runNonInteractive }) {
  const script = model.addScript([createShellStep('never'), createMcpStep('never')]);
  await runNonInteractive(driver, driver.buildNonInteractiveArgs(script.id), { cwd: worktree });
  const replies = model.listInputs(script.sessionId).filter(({ kind }) => kind === 'tool-result');
  expect(replies).toHaveLength(2);
  for (const { text } of replies) expect(text).toMatch(/cannot wake you here.*heed wait file_/);
}
