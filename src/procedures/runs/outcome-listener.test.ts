import { join } from 'node:path';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { writeTestFile } from '../../../test/support/files.ts';
import { createTestDaemon } from '../../../test/support/test-daemon.ts';
import { buildVerifiedStep, createRunFixture } from '../../../test/support/runs.ts';
import { MINUTE } from '../../core/duration.ts';
import { Runs } from './runs.ts';
import { StepTransitions } from './step-transitions.ts';

/** On PostgreSQL, this query aborts the transaction unless it runs in a savepoint. */
const executeInvalidQuery = (tx) => tx.selectFrom('missing_table').selectAll().execute();

afterEach(() => void vi.restoreAllMocks());

const takeErrorMessages = (heed) => heed.errors.splice(0).map(({ message }) => message);

describe('a watch outcome listener that throws on every call', () => {
  async function createFixture() {
    vi.spyOn(Runs.prototype, 'handleWatchOutcomes').mockImplementation(executeInvalidQuery);
    const heed = await createTestDaemon();
    const createFileWatch = (name, overrides = {}) =>
      heed.createBundledWatch('file', { path: join(heed.root, name), text: 'OK' }, overrides);
    return { heed, createFileWatch };
  }

  it('does not prevent watches from resolving', async () => {
    const { heed, createFileWatch } = await createFixture();
    for (const name of ['first.log', 'second.log']) {
      writeTestFile(join(heed.root, name), 'starting\n');
      const { flow_id } = await createFileWatch(name);

      writeTestFile(join(heed.root, name), 'starting\nOK\n');

      expect(await heed.takeNextItem({ flow_id })).toMatchObject({ flow_id });
      expect(takeErrorMessages(heed)).toEqual(['the watch outcome listener failed']);
    }
    expect(await heed.executeSql('select phase from watches')).toEqual([{ phase: 'ended' }, { phase: 'ended' }]);
  });

  it('does not prevent a watch from expiring', async () => {
    const { heed, createFileWatch } = await createFixture();
    const { flow_id } = await createFileWatch('build.log', { expires_in: '1m' });

    await heed.advanceClock(2 * MINUTE);

    expect(await heed.takeNextItem({ flow_id })).toMatchObject({ flow_id });
    expect(await heed.executeSql('select phase from watches')).toEqual([{ phase: 'expired' }]);
    expect(takeErrorMessages(heed)).toEqual(['the watch outcome listener failed']);
  });
});

describe("an error while applying a proof watch's outcome", () => {
  it("fails that run's step and no other", async () => {
    const heed = await createRunFixture([
      buildVerifiedStep('artifact_exists', { watch: 'file', params: { path: 'log', text: 'OK' } }),
    ]);
    const otherRun = await heed.startRun();
    const { markProven } = StepTransitions.prototype;
    vi.spyOn(StepTransitions.prototype, 'markProven').mockImplementation(async function (context, runStep, proof) {
      await markProven.call(this, context, runStep, proof);
      if (runStep.run.row.run_id === heed.run_id) await executeInvalidQuery(context.tx);
    });
    const watchIds = [];
    for (const run of [heed, otherRun]) watchIds.push((await run.submitStep()).run.step_states[0].waiting.flow_id);

    heed.writeProjectFile('log', 'OK\n');
    for (const flow_id of watchIds) await heed.takeNextItem({ flow_id });

    expect(await heed.getStepState()).toMatchObject({
      status: 'in_progress',
      verified: false,
      reason: expect.stringContaining('internal error'),
    });
    const { entries } = await heed.agent('run.history', { run_id: heed.run_id });
    expect(entries.map(({ action }) => action)).not.toContain('observed');
    expect(await otherRun.getStepState()).toMatchObject({ status: 'done', proof: 'observed' });
    expect(takeErrorMessages(heed)).toEqual(["a proof watch's outcome could not be applied to its run"]);
  });
});
