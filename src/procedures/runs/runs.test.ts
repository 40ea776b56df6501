import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { buildDraft, loadFixtureBundles, buildStep } from '../../../test/support/bundles.ts';
import { writeTestFile } from '../../../test/support/files.ts';
import { hasFixtures } from '../../../test/support/programs.ts';
import { getRefusalCode, createTestDaemon } from '../../../test/support/test-daemon.ts';
import { buildVerifiedStep, createRunFixture } from '../../../test/support/runs.ts';
import { FAKE_GITHUB_TOKEN } from '../../../test/support/web-fixtures.ts';
import { describeRunProgress } from '../../client/format/runs.ts';
import { runRecord } from '../../contract/run.ts';
import { sha256 } from '../../core/digest.ts';

const reviewStep = buildVerifiedStep('human_review');
const optionalStep = buildStep('Tidy', { verification: { evidence_required: false } });

const buildWatchStep = (watch, params, checkOverrides) =>
  buildVerifiedStep('artifact_exists', { watch, params, ...checkOverrides });

describe('run.start', () => {
  it.each([
    ['a closed gate', 'gate_closed', buildVerifiedStep('value_match', { value: 1, equals: 1 }), {}],
    ['an unknown template', 'package_not_approved', buildWatchStep('none', {}), {}],
    ['a watch path out of bounds', 'param_out_of_bounds', buildWatchStep('file', { path: '/etc/passwd' }), {}],
    [
      'an excessive watch lifetime',
      'lifetime_too_long',
      buildWatchStep('file', { path: 'a' }, { expires_in: '99d' }),
      {},
    ],
    [
      'a missing git remote',
      'verification_unsatisfied',
      buildWatchStep('file', { path: 'a', text: { from: 'git.remote' } }),
      {},
    ],
    [
      'a check path out of bounds',
      'param_out_of_bounds',
      buildVerifiedStep('artifact_exists', { path: '/etc/passwd' }),
      {},
    ],
    ['a missing input', 'invalid_params', reviewStep, { inputs: [{ name: 'x', type: 'string', required: true }] }],
  ])('rejects %s with %s', async (_title, expectedCode, step, flow) => {
    const { saveProcedure, agent } = await createTestDaemon();
    await saveProcedure(buildDraft(flow, [reviewStep, step]));
    expect(await getRefusalCode(agent('run.start', { flow_id: 'flow_release' }))).toBe(expectedCode);
    expect((await agent('run.list')).runs).toEqual([]);
  });

  it('rejects a step kind that the vault policy forbids, as does a proposal', async () => {
    const { saveProcedure, agent, operator } = await createTestDaemon();
    await saveProcedure(buildDraft());
    await operator('vault.policy', { forbid_kinds: ['human_review'] });
    expect(await getRefusalCode(agent('run.start', { flow_id: 'flow_release' }))).toBe('not_permitted');
    expect(await getRefusalCode(saveProcedure(buildDraft({ flow_id: 'flow_new' })))).toBe('not_permitted');
    expect((await agent('run.list')).runs).toEqual([]);
  });

  it('rejects every run while the runs gate is closed', async () => {
    const { saveProcedure, agent, operator } = await createTestDaemon();
    await saveProcedure(buildDraft());
    await operator('gate.set', { gate: 'runs', open: false });
    expect(await getRefusalCode(agent('run.start', { flow_id: 'flow_release' }))).toBe('gate_closed');
    expect((await agent('run.list')).runs).toEqual([]);
  });

  it('returns a valid record with a hashed actor, and the next step with its inputs', async () => {
    const step = buildVerifiedStep('human_review', undefined, { inputs: [{ name: 'what', from: 'flow.inputs.x' }] });
    const { getRun, agent } = await createRunFixture([step], {
      flow: { inputs: [{ name: 'x', type: 'string', required: true }] },
      start: { inputs: { x: 'it' }, task_ref: 'task:7' },
    });
    const { run, next } = await getRun();
    expect(runRecord.parse(run)).toMatchObject({
      task_ref: 'task:7',
      provenance: { actor: expect.stringMatching(/^[0-9a-f]{64}$/) },
    });
    expect(run.provenance.actor).not.toBe(sha256(agent.id));
    expect(next).toMatchObject({
      step: { instruction: step.instruction },
      inputs: { what: 'it' },
      proof: expect.stringContaining('a person signs'),
    });
  });
});

describe('run.advance', () => {
  it('rejects a step that is out of order', async () => {
    const { submitStep } = await createRunFixture([optionalStep, reviewStep, optionalStep]);
    expect(await getRefusalCode(submitStep({ step_id: 'flow_release#3' }))).toBe('step_out_of_order');
  });

  it('requires a reason to skip a step', async () => {
    const { advanceStep } = await createRunFixture([optionalStep]);
    expect(await getRefusalCode(advanceStep('skipped'))).toBe('invalid_params');
  });

  it('needs approval to skip a step that requires evidence, and records every skip', async () => {
    const { submitStep, advanceStep, decideStep, getRun, takeNextItem, agent, run_id } = await createRunFixture([
      optionalStep,
      reviewStep,
      optionalStep,
    ]);
    await advanceStep('skipped', { reason: 'nothing to tidy' });
    await takeNextItem();
    expect((await advanceStep('skipped', { reason: 'nobody is in' })).run.status).toBe('blocked');
    await decideStep(1);
    expect(await takeNextItem()).toMatchObject({ kind: 'decision', run_id, note: expect.stringContaining(run_id) });
    await submitStep();
    expect(describeRunProgress(await getRun())).toContain(
      'done, 3 of 3 steps finished\n  1. skipped: nothing to tidy\n  2. skipped: nobody is in\n  3. done, not verified',
    );
    expect((await agent('run.history', { run_id })).entries.map(({ actor, action }) => `${actor} ${action}`)).toEqual([
      'project done',
      'operator skipped',
      'project asked to skip',
      'project skipped',
      'project started',
    ]);
  });

  it('rejects reopening a step of a finished run', async () => {
    const { submitStep, advanceStep } = await createRunFixture([optionalStep]);
    await submitStep();
    expect(await getRefusalCode(advanceStep('in_progress', { step_id: '1' }))).toBe('state_conflict');
  });

  it('resets later steps and withdraws their requests when a step is reopened', async () => {
    const { submitStep, advanceStep, operator } = await createRunFixture([optionalStep, reviewStep]);
    await submitStep();
    await submitStep();
    expect((await advanceStep('in_progress', { step_id: '1' })).run.step_states.map(({ status }) => status)).toEqual([
      'in_progress',
      'pending',
    ]);
    expect((await operator('tray.list')).items).toEqual([]);
  });

  it('stays on its pinned version until a migration, which keeps the unchanged steps', async () => {
    const { submitStep, saveProcedure, getRun, agent, run_id } = await createRunFixture([optionalStep, reviewStep]);
    await submitStep();
    await saveProcedure(buildDraft({ version: '2.0.0' }, [optionalStep, buildVerifiedStep('artifact_exists')]));
    expect((await getRun()).next).toMatchObject({
      newer_version: '2.0.0',
      step: { verification: { kind: 'human_review' } },
    });
    expect(await agent('run.migrate', { run_id })).toMatchObject({
      run: { flow_version: '2.0.0', step_states: [{ status: 'done' }, { status: 'in_progress' }] },
      next: { step: { verification: { kind: 'artifact_exists' } } },
    });
  });

  it('rejects another agent and a viewer', async () => {
    const { submitStep, addPrincipal } = await createRunFixture([optionalStep]);
    expect(await getRefusalCode(submitStep({}, await addPrincipal('agent')))).toBe('not_permitted');
    expect(await getRefusalCode(submitStep({}, await addPrincipal('viewer')))).toBe('not_permitted');
  });

  it('hides a run from a principal without its scope', async () => {
    const { addPrincipal, run_id } = await createRunFixture([optionalStep]);
    const personalScopeEditor = await addPrincipal('editor', { scopes: ['personal'] });
    expect(await getRefusalCode(personalScopeEditor('run.get', { run_id }))).toBe('not_found');
    expect((await personalScopeEditor('run.list')).runs).toEqual([]);
  });

  it('leaves no secret, file content or free text once the procedure is deleted', async () => {
    const step = buildVerifiedStep('artifact_exists', undefined, { outputs: [{ name: 'summary', type: 'text' }] });
    const { submitStep, advanceStep, writeProjectFile, dumpTables, agent, decideProposal, getRun } =
      await createRunFixture([step, reviewStep]);
    writeProjectFile('report', 'private content');
    expect(
      await getRefusalCode(submitStep({ evidence_ref: 'file:report', outputs: { summary: FAKE_GITHUB_TOKEN } })),
    ).toBe('invalid_params');
    await submitStep({ evidence_ref: 'file:report', outputs: { summary: 'my words' } });
    await advanceStep('blocked', { reason: 'my words' });
    await decideProposal(await agent('procedure.delete', { flow_id: 'flow_release', intent: 'x' }));
    expect((await getRun()).run).toMatchObject({
      status: 'abandoned',
      step_states: [{ evidence_hash: `sha256:${sha256('private content')}` }, {}],
    });
    expect(JSON.stringify(await dumpTables())).not.toMatch(/my words|private content|ghp_/);
  });
});

it.skipIf(!hasFixtures)(
  "runs each of Knowtation's bundles to the end, with a person signing only the reviews",
  async () => {
    const { agent, operator, decideProposal, root } = await createTestDaemon({ realTime: true });
    for (const bundle of loadFixtureBundles()) {
      await decideProposal(await agent('procedure.import', bundle));
      const inputs = Object.fromEntries(bundle.flow.inputs.map(({ name }) => [name, 'x']));
      const { run_id } = (await agent('run.start', { flow_id: bundle.flow.flow_id, inputs })).run;
      for (const { step_id, verification } of bundle.steps) {
        const { run } = await agent('run.advance', {
          run_id,
          step_id,
          to_status: 'done',
          evidence_ref: `file:${writeTestFile(join(root, step_id), 'work')}`,
        });
        if (verification.kind === 'human_review')
          await decideProposal(run.step_states.find((stepState) => stepState.waiting).waiting);
      }
      const { run } = await operator('run.get', { run_id });
      expect(run.status).toBe('done');
      expect(run.step_states.map(({ proof }) => proof)).toEqual(
        bundle.steps.map(({ verification }) => (verification.kind === 'human_review' ? 'reviewed' : 'attested')),
      );
    }
  },
);

it('shows no step of an abandoned run as in progress', async () => {
  const { agent, run_id } = await createRunFixture([buildVerifiedStep('human_review')]);
  expect((await agent('run.abandon', { run_id, reason: 'Dropped' })).run.step_states).toMatchObject([
    { status: 'pending' },
  ]);
});
