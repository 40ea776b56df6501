import { join } from 'node:path';
import { buildDraft, buildStep } from './bundles.ts';
import { writeTestFile, createTestRepo } from './files.ts';
import { createTestDaemon } from './test-daemon.ts';

export const buildVerifiedStep = (kind, check, overrides = {}) =>
  buildStep(`Prove by ${kind}`, {
    ...overrides,
    verification: { kind, ...(check && { check }), ...overrides.verification },
  });

export const buildFileWatchStep = (path) =>
  buildVerifiedStep('artifact_exists', { watch: 'file', params: { path, text: 'OK', fail_text: 'BAD' } });

/** Creates a real-time test daemon whose project is a git repository, and starts a run of `steps`. */
export async function createRunFixture(steps, { flow = {}, start = {}, prepare = async (_heed) => {} } = {}) {
  const heed = await createTestDaemon({ realTime: true });
  const repo = createTestRepo(heed.root);
  for (const gate of ['value_match', 'agent_check']) await heed.operator('gate.set', { gate, open: true });
  await prepare({ ...heed, repo });
  await heed.saveProcedure(buildDraft(flow, steps));
  const startRun = async () => {
    const { run_id } = (await heed.agent('run.start', { flow_id: 'flow_release', ...start })).run;
    const getRun = () => heed.agent('run.get', { run_id });
    const getStepState = async (stepIndex = 0) => (await getRun()).run.step_states[stepIndex];
    const advanceStep = (to_status, overrides = {}, caller = heed.agent) =>
      caller('run.advance', { run_id, to_status, ...overrides });
    return {
      run_id,
      getRun,
      getStepState,
      advanceStep,
      submitStep: (overrides, caller) => advanceStep('done', overrides, caller),
      verifyTests: (overrides = {}) => heed.agent('run.verify', { run_id, exit_code: 0, ...overrides }),
      /** Approves or rejects the step's pending request as the operator. */
      decideStep: async (stepIndex = 0, isApproved = true) =>
        heed.decideProposal((await getStepState(stepIndex)).waiting, heed.operator, isApproved),
    };
  };
  return {
    ...heed,
    repo,
    startRun,
    writeProjectFile: (name, text = 'text') => writeTestFile(join(heed.root, name), text),
    ...(await startRun()),
  };
}
