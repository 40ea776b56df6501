import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { buildDraft } from '../../../test/support/bundles.ts';
import { writeTestFile } from '../../../test/support/files.ts';
import { buildFileWatchStep, buildVerifiedStep, createRunFixture } from '../../../test/support/runs.ts';

const testPassStep = buildVerifiedStep('test_pass', { command: ['true'] });

it('no sequence of agent calls produces an observed or reviewed proof without evidence', async () => {
  const makeOptional = (step) => ({ ...step, verification: { ...step.verification, evidence_required: false } });
  const stepVariants = [
    buildVerifiedStep('human_review'),
    buildVerifiedStep('artifact_exists'),
    buildVerifiedStep('artifact_exists', { path: 'old' }),
    buildFileWatchStep('log'),
    testPassStep,
    buildVerifiedStep('agent_check'),
  ];
  const heed = await createRunFixture([testPassStep], {
    prepare: async ({ root }) => writeTestFile(join(root, 'old'), 'OK\n'),
  });
  const [otherPrincipal, unrelatedWatch] = [
    await heed.addPrincipal('agent'),
    await heed.createBundledWatch('file', { path: join(heed.root, 'old'), text: 'OK' }),
  ];
  const pointers = [
    undefined,
    'file:old',
    'file:log',
    'git:.@HEAD',
    `watch:${unrelatedWatch.flow_id}`,
    'observed',
    'signed:x',
  ];
  const callArbitrary = fc.record({
    caller: fc.constantFrom(heed.agent, heed.agent, otherPrincipal),
    verb: fc.constantFrom('done', 'done', 'done', 'skipped', 'blocked', 'in_progress', 'run_tests', 'decide', 'emit'),
    step_id: fc.constantFrom(undefined, undefined, '1', '2'),
    evidence_ref: fc.constantFrom(...pointers),
    ask: fc.boolean(),
  });
  const labels = new Set();
  let procedureCount = 0;
  let eventCount = 0;
  const assertNoUnearnedProof = async (steps, calls) => {
    const flow_id = `flow_n${++procedureCount}`;
    await heed.saveProcedure(buildDraft({ flow_id }, steps));
    const { run_id } = (await heed.agent('run.start', { flow_id })).run;
    for (const { caller, verb, ...input } of calls) {
      const waiting = (await heed.agent('run.get', { run_id })).run.step_states.find(
        (stepState) => stepState.waiting,
      )?.waiting;
      const specialCall = {
        run_tests: () => caller('run.verify', { run_id, exit_code: 0 }),
        decide: () => caller('tray.decide', { id: waiting?.proposal_id ?? 'x', approve: true }),
        emit: () =>
          caller('event.publish', {
            events: [{ module: 'agent', name: 'met', version: 1, event_key: `${++eventCount}`, body: waiting ?? null }],
          }),
      }[verb];
      await (specialCall?.() ?? caller('run.advance', { run_id, to_status: verb, reason: 'reviewed', ...input })).catch(
        (error) => error.toJSON(),
      );
      const { run } = await heed.agent('run.get', { run_id });
      for (const [index, stepState] of run.step_states.entries()) {
        labels.add(stepState.proof);
        expect(
          !steps[index].verification.evidence_required ||
            stepState.proof === 'attested' ||
            !['done', 'skipped'].includes(stepState.status),
        ).toBe(true);
      }
    }
    await heed.agent('run.abandon', { run_id, reason: 'Dropped' }).catch((error) => error.toJSON());
  };
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.constantFrom(...stepVariants, ...stepVariants.map(makeOptional)), { minLength: 1, maxLength: 3 }),
      fc.array(callArbitrary, { minLength: 3, maxLength: 8 }),
      assertNoUnearnedProof,
    ),
    { seed: 6, numRuns: 30 },
  );
  expect(labels).toEqual(new Set([undefined, 'attested']));
}, 180_000);
