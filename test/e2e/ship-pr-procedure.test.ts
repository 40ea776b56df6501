import { join } from 'node:path';
import { expect, it } from 'vitest';
import { writeTestFile } from '../support/files.ts';
import { REPO } from '../support/github-mock.js';
import { createGithubCliFixture, getToolData } from '../support/cli-fixture.ts';

it('completes flow_ship_pr through MCP, with a proof for each step and a kill -9 at every stage', async () => {
  const heed = await createGithubCliFixture(['--test-command', 'test -s code.txt']);
  const { github, repo, push, project, run } = heed;
  const client = await heed.mcp(undefined, ['--session', 'one']);
  const callFlowRun = async (action, input = {}) =>
    getToolData(await client.callTool({ name: 'flow_run', arguments: { action, ...input } }));
  const crashAndRestart = () => heed.crash().then(() => run(['inbox']));
  const runVerify = async () => (await run(['flow', 'run', 'verify'])).status;
  const commitCode = (text) => {
    repo.git('add', writeTestFile(join(project, 'code.txt'), text));
    return repo.commit(text);
  };
  const waitForLastItem = async () => (await heed.json(['wait', '--timeout', '30s', '--session', 'one'])).items.at(-1);

  const { run_id } = (await callFlowRun('start', { flow_id: 'flow_ship_pr' })).run;
  const getStepStates = async () => (await heed.route(`/flows/flow_ship_pr/runs/${run_id}`)).body.run.step_states;
  expect((await callFlowRun('advance')).code).toBe('verification_unsatisfied');
  expect((await callFlowRun('advance', { step_id: '3' })).code).toBe('step_out_of_order');
  expect(await runVerify()).toBe(1);
  commitCode('a first try');
  expect(await runVerify()).toBe(0);
  await crashAndRestart();

  expect((await callFlowRun('advance')).message).toContain('git push');
  push();
  github.addCheckRun('test', null);
  expect((await callFlowRun('advance')).next.is_waiting).toBe(true);
  await crashAndRestart();
  github.addCheckRun('test', 'failure');
  expect((await callFlowRun('wait')).items).toMatchObject([{ outcome: 'failed', data: { verdict: 'failed' } }]);
  await callFlowRun('list');
  await crashAndRestart();

  const fixSha = commitCode('the fix');
  push();
  github.addCheckRun('test', 'success');
  expect(await waitForLastItem()).toMatchObject({ outcome: 'met', data: { sha: fixSha } });
  expect(await getStepStates()).toMatchObject([
    { stale: true, verified: false },
    { status: 'done', proof: 'observed', bound: { repo: REPO, ref: fixSha } },
    {},
    {},
  ]);
  await crashAndRestart();

  expect((await callFlowRun('advance', { step_id: '3' })).code).toBe('step_out_of_order');
  expect(await runVerify()).toBe(0);
  const { waiting } = (await callFlowRun('advance', { reason: 'see code.txt' })).run.step_states[2];
  await crashAndRestart();
  expect((await run(['approve', waiting.proposal_id])).status).toBe(1);
  await heed.asOperator(['approve', waiting.proposal_id]);
  expect((await waitForLastItem()).title).toContain('Approved: Sign off step 3');

  await callFlowRun('advance');
  await crashAndRestart();
  Object.assign(github.pull, { state: 'closed', merged: true });
  repo.git('checkout', 'main');
  repo.git('branch', '-D', 'topic');
  const { status, stdout, stderr } = await run(['flow', 'run', 'wait', run_id]);
  expect(status, stdout + stderr).toBe(0);
  expect((await callFlowRun('next', { run_id })).run.status).toBe('done');
  expect((await getStepStates()).map(({ proof }) => proof)).toEqual(['attested', 'observed', 'reviewed', 'observed']);
}, 120_000);
