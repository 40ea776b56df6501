import { expect, it } from 'vitest';
import { buildFileWatchStep, createRunFixture } from '../../test/support/runs.ts';
import { waitForRunNotices } from './wait-for-run.ts';

it("ends a wait for a run while its proof's watch is disabled, and not once it is enabled again", async () => {
  const { submitStep, agent, operator, run_id } = await createRunFixture([buildFileWatchStep('build.log')]);
  const { flow_id } = (await submitStep()).run.step_states[0].waiting;
  const waitForRun = (timeoutMs) => waitForRunNotices(agent, { run_id }, { timeoutMs, isOutputIgnored: () => true });

  await operator('flow.disable', { flow_id });
  expect(await waitForRun(Infinity)).toMatchObject({ isStalled: true, text: expect.stringContaining('[disabled]') });

  await operator('flow.enable', { flow_id });
  expect(await waitForRun(0)).toMatchObject({ isStalled: false, data: { next: { is_waiting: true } } });
});
