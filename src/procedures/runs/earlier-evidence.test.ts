import { renameSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { writeTestFile } from '../../../test/support/files.ts';
import { buildVerifiedStep, createRunFixture } from '../../../test/support/runs.ts';
import { getRefusal } from '../../../test/support/test-daemon.ts';

const YEAR_2001 = new Date('2001-01-01');

const buildFileStep = (params) =>
  buildVerifiedStep('artifact_exists', { watch: 'file', params: { path: 'build.log', ...params } });

it.each([
  [{ text: 'DONE' }, new Date()],
  [{ text: 'DONE', from: 'start' }, YEAR_2001],
  [{ text: 'ERROR', until: 'lacks' }, YEAR_2001],
  [{ until: 'exists' }, YEAR_2001],
  [{ until: 'quiet', quiet_for: '1s', from: 'end' }, YEAR_2001],
])('does not prove a step with %j on a log from before the run', async (params, writeTime) => {
  const prepare = async ({ root }) =>
    utimesSync(writeTestFile(join(root, 'build.log'), 'DONE\n'), writeTime, writeTime);
  const { submitStep, getStepState } = await createRunFixture([buildFileStep(params)], { prepare });
  await submitStep();
  await expect
    .poll(() => getStepState())
    .toMatchObject({ status: 'in_progress', reason: expect.stringMatching(/again/) });
});

it.each([{ text: 'DONE' }, { text: 'DONE', from: 'start' }, { text: 'ERROR', until: 'lacks' }, { until: 'exists' }])(
  'does not prove a step with %j on an earlier log that is moved to the path during the wait',
  async (params) => {
    const prepare = async ({ root }) => writeTestFile(join(root, 'earlier.log'), 'DONE\n');
    const { submitStep, getStepState, agent, root } = await createRunFixture([buildFileStep(params)], { prepare });
    const { flow_id } = (await submitStep()).run.step_states[0].waiting;
    await expect.poll(async () => (await agent('flow.get', { flow_id })).result).toContain('does not exist');
    renameSync(join(root, 'earlier.log'), join(root, 'build.log'));
    await expect
      .poll(() => getStepState())
      .toMatchObject({ status: 'in_progress', reason: expect.stringMatching(/(Write|produce) it again/) });
  },
);

it('proves a step with a matching commit from the run, and not with an earlier one', async () => {
  const params = { until: 'commit_matches', text: 'Release' };
  const prepare = async ({ repo }) => {
    repo.commit('Release 1');
    // Commit times are in whole seconds.
    await sleep(1000 - (Date.now() % 1000));
  };
  const steps = [buildVerifiedStep('artifact_exists', { watch: 'git', params })];
  const { submitStep, advanceStep, getStepState, agent, repo } = await createRunFixture(steps, { prepare });
  const { flow_id } = (await submitStep()).run.step_states[0].waiting;
  await expect.poll(async () => (await agent('flow.get', { flow_id })).result).toContain('HEAD is at');

  await advanceStep('blocked', { reason: 'No release yet' });
  repo.commit('Release 2');
  await submitStep();

  await expect.poll(() => getStepState()).toMatchObject({ status: 'done', proof: 'observed' });
});

it('proves a step with a log that was written during the run, before the watch was set', async () => {
  const { submitStep, getStepState, writeProjectFile } = await createRunFixture([buildFileStep({ text: 'DONE' })]);
  writeProjectFile('build.log', 'DONE\n');
  await submitStep();
  await expect.poll(() => getStepState()).toMatchObject({ status: 'done', proof: 'observed' });
});

it('refuses a command that ran before the run', async () => {
  const step = buildVerifiedStep('test_pass', { watch: 'command', params: { name: 'make' } });
  const prepare = async ({ agent }) => {
    await agent('command.start', { name: 'make', run: 'a', log: '/log' });
    await agent('command.finish', { name: 'make', run: 'a', status: 0, signal: null, tail: '' });
  };
  const { submitStep } = await createRunFixture([step], { prepare });
  expect((await getRefusal(submitStep())).message).toContain('started too early');
});

it('counts neither an event from before the run, nor one event for two steps', async () => {
  const step = buildVerifiedStep('artifact_exists', { watch: 'event', params: { name: 'deployed' } });
  const emitEvent = (agent, body) =>
    agent('event.publish', { events: [{ module: 'agent', name: 'deployed', version: 1, event_key: body, body }] });
  const fixture = await createRunFixture([step, step], { prepare: ({ agent }) => emitEvent(agent, 'earlier') });
  const { submitStep, agent } = fixture;
  for (const body of ['first', 'second']) {
    const { flow_id } = (await submitStep()).run.step_states.find(({ waiting }) => waiting).waiting;
    await emitEvent(agent, body);
    expect((await agent('inbox.wait', { flow_id, timeout_ms: 20_000 })).items[0].data.body).toBe(body);
  }
});
