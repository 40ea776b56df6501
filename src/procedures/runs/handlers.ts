import { assertGatesOpen } from '../../access/gates.ts';
import { assertSameDaemon } from '../../access/locality.ts';
import { describeStepState } from '../../contract/describe-run.ts';
import type { OperationHandlers, Input, Reply } from '../../contract/operations/index.ts';
import type { runOperations, RunProgress } from '../../contract/operations/runs.ts';
import type { RunRecord } from '../../contract/run.ts';
import { Refusal } from '../../contract/refusal.ts';
import { requireProcedure } from '../catalog/queries.ts';
import { createVaultHandlerWrappers } from '../catalog/vault-access.ts';
import {
  advanceStep,
  needsArtifact,
  assertCanControlRun,
  resolveStepToAdvance,
  recordStepOutputs,
  updateRunnerSession,
} from './advance.ts';
import { findArtifact } from './artifacts/find-artifact.ts';
import { addStepOutputs } from './bound-values.ts';
import { recordOwnBranch } from './run-change.ts';
import { buildRunReport } from './report.ts';
import { evaluateCommandResult, planCommand } from './verify-command.ts';
import { validateRunPreconditions, listRequiredGates } from './preconditions.ts';
import { hasGitBinding, needsWorktree } from './worktree-requirements.ts';
import { migrateRun } from './migrate-run.ts';
import { buildRunProgress } from './next-step.ts';
import { buildRunReview, readRunDiff } from './review.ts';
import { canSignStep } from './sign-offs.ts';
import type { Reader } from '../../store/store.ts';
import { listRuns, loadRun, requireVisibleRun, listRunHistory } from './run-rows.ts';
import { toRunReference, type Run } from './run.ts';
import type { RunDependencies, Runs } from './runs.ts';
import { notifyRunner } from './notify-runner.ts';
import { startRun } from './start.ts';
import { createVerificationError } from '../../contract/verification-error.ts';
import type { WorktreeSnapshot } from './worktree/snapshot.ts';

export function createRunHandlers(dependencies: RunDependencies, runs: Runs): OperationHandlers<typeof runOperations> {
  const { store, worktrees, inbox } = dependencies;
  const { steps } = runs;
  const { withReadAccess } = createVaultHandlerWrappers(store);
  const authorizeRunAccess = withReadAccess(async (db, principal, input: Input<'run.abandon'>) =>
    requireVisibleRun(db, principal, input).then(() => principal),
  );

  const readRunPage = withReadAccess(listRuns);

  function assertWorktreeIsLocal({ steps: procedureSteps, context, row }: Run): void {
    if (needsWorktree(procedureSteps))
      assertSameDaemon({ daemonId: store.cluster.daemonId }, context.daemon, row.run_id);
  }

  return {
    'run.start': (input, { caller }) => startRun(dependencies, caller, input),
    'run.history': withReadAccess(listRunHistory),

    async 'run.list'(input, context) {
      const page = await readRunPage(input, context);
      const hasTies = ({ status, step_states }: RunRecord): boolean =>
        status !== 'done' && status !== 'abandoned' && step_states.some(({ tied }) => tied);
      const refreshRecord = (record: RunRecord): Promise<RunRecord> =>
        runs
          .withRefreshedRun(record.run_id, (run) => run.record)
          // One unreadable worktree must not hide the other runs, and `run.get` reports it.
          .catch(() => record);
      const records = page.runs.map(async (record) =>
        input.refresh && hasTies(record) ? refreshRecord(record) : record,
      );
      return { ...page, runs: await Promise.all(records) };
    },

    async 'run.report'(input, context) {
      const { id: callerId } = await authorizeRunAccess(input, context);
      return runs.withRefreshedRun(input.run_id, buildRunReport, {
        callerId,
        getExtraFields: () => ({ change: true }),
      });
    },

    async 'run.review'(input, context) {
      const principal = await authorizeRunAccess(input, context);
      const buildReview = (db: Reader, run: Run, readError?: string) =>
        buildRunReview(db, principal, run, { stepId: input.step_id, readError });
      if (!input.refresh) return store.read(async (db) => buildReview(db, await loadRun(db, input.run_id)));
      try {
        const options = { callerId: principal.id, getExtraFields: () => ({ change: true }) };
        const run = await runs.withRefreshedRun(input.run_id, (refreshedRun) => refreshedRun, options);
        return await store.read((db) => buildReview(db, run));
      } catch (error) {
        // A run whose worktree cannot be read must stay visible, so that it can be abandoned.
        if (!(error instanceof Refusal)) throw error;
        return store.read(async (db) => buildReview(db, await loadRun(db, input.run_id), error.message));
      }
    },

    async 'run.diff'(input, context) {
      const principal = await authorizeRunAccess(input, context);
      const readDiff = async (run: Run, snapshot: WorktreeSnapshot) => {
        if (!canSignStep(principal, run.row))
          throw new Refusal(
            'not_permitted',
            `Only a person who may sign the steps of ${input.run_id} may read its files.`,
          );
        return readRunDiff(await worktrees.createReader(run.row.runner_id), run, snapshot, input);
      };
      return runs.withRefreshedRun(input.run_id, readDiff, {
        callerId: principal.id,
        getExtraFields: () => ({ change: true }),
      });
    },

    async 'run.get'(input, context) {
      const { id: callerId } = await authorizeRunAccess(input, context);
      const { run_id, refresh_timeout_ms } = input;
      const loadProgress = async (): Promise<Reply<'run.get'>> => {
        if (refresh_timeout_ms === undefined) return runs.withRefreshedRun(run_id, buildRunProgress, { callerId });
        const run = await runs.refreshWithTimeout(run_id, callerId, refresh_timeout_ms);
        if (run) return buildRunProgress(run);
        return { ...buildRunProgress(await store.read((db) => loadRun(db, run_id))), is_refreshing: true };
      };
      if (input.wait_ms === 0) return loadProgress();
      const changeWaiter = runs.changeWaiters.start(input.run_id, input.wait_ms, context.signal());
      try {
        const progress = await loadProgress();
        return progress.next?.is_waiting ? await changeWaiter.done.then(loadProgress) : progress;
      } finally {
        changeWaiter[Symbol.dispose]();
      }
    },

    async 'run.advance'(input, context) {
      const principal = await authorizeRunAccess(input, context);
      const advanceRun = async (storedRun: Run, snapshot: WorktreeSnapshot): Promise<RunProgress> => {
        assertWorktreeIsLocal(storedRun);
        const plannedStep = resolveStepToAdvance(principal, storedRun, input);
        const artifact = needsArtifact(plannedStep, principal, input)
          ? await findArtifact(
              {
                store,
                reader: await worktrees.createReader(storedRun.row.runner_id),
                run: addStepOutputs(plannedStep, input.outputs),
                snapshot,
              },
              plannedStep.step,
              { evidenceRef: input.evidence_ref ?? '', callerReader: await worktrees.createReader(principal.id) },
            )
          : undefined;
        const updatedRun = await runs.updateRun(input.run_id, principal, async (txContext, run) => {
          const runStep = resolveStepToAdvance(principal, run, { ...input, step_id: plannedStep.step.step_id });
          recordOwnBranch(run, snapshot);
          await advanceStep(txContext, steps, runStep, principal, input, { snapshot, artifact });
          await notifyRunner(
            inbox,
            txContext,
            run,
            `step ${runStep.step.ordinal} is ${describeStepState(runStep.state)}`,
          );
        });
        return buildRunProgress(updatedRun);
      };
      return runs.withRefreshedRun(input.run_id, advanceRun, {
        callerId: principal.id,
        getExtraFields: (run) => ({ head: hasGitBinding(run.steps), change: true }),
      });
    },

    async 'run.verify'(input, context) {
      const principal = await authorizeRunAccess(input, context);
      const verifyRun = async (storedRun: Run, snapshot: WorktreeSnapshot): Promise<Reply<'run.verify'>> => {
        assertWorktreeIsLocal(storedRun);
        const plannedStep = resolveStepToAdvance(principal, storedRun, { ...input, to_status: 'done' });
        const plan = planCommand(plannedStep, snapshot, input.outputs);
        await store.read((db) => assertGatesOpen(db, listRequiredGates([plannedStep.step])));
        if (input.exit_code === undefined) return { ...buildRunProgress(storedRun), test: plan };

        const verdict = evaluateCommandResult(plannedStep, plan, input, snapshot);
        const updatedRun = await runs.updateRun(input.run_id, principal, async (txContext, run) => {
          const runStep = resolveStepToAdvance(principal, run, { step_id: plan.step_id, to_status: 'done' });
          updateRunnerSession(run, principal, input.session);
          recordOwnBranch(run, snapshot);
          if (verdict.kind !== 'failed') await recordStepOutputs(txContext, steps, runStep, input.outputs);
          await steps.applyCommandVerdict(txContext, runStep, verdict);
          await notifyRunner(
            inbox,
            txContext,
            run,
            `step ${runStep.step.ordinal} is ${describeStepState(runStep.state)}`,
          );
        });
        if (verdict.kind === 'failed') throw createVerificationError(verdict.reason);
        return buildRunProgress(updatedRun);
      };
      return runs.withRefreshedRun(input.run_id, verifyRun, {
        callerId: principal.id,
        getExtraFields: (run) => ({ head: hasGitBinding(run.steps), files: true, change: true }),
      });
    },

    // Reads no snapshot, so that a run with an unreadable worktree can be abandoned.
    async 'run.abandon'(input, context) {
      const principal = await authorizeRunAccess(input, context);
      const updatedRun = await runs.updateRun(input.run_id, principal, async (txContext, run) => {
        assertCanControlRun(principal, run);
        if (principal.role === 'agent' && !input.reason)
          throw new Refusal('invalid_params', 'reason is required to abandon a run. A person is shown it.', {
            field: 'reason',
          });
        await runs.abandon(txContext, run, input.reason);
        if (principal.role === 'agent')
          await runs.abandonNotices.submitRequest(txContext.tx, input.run_id, toRunReference(run), null);
        await notifyRunner(
          inbox,
          txContext,
          run,
          `${txContext.caller?.role === 'agent' ? 'another caller' : 'a person'} has abandoned it`,
        );
      });
      return buildRunProgress(updatedRun);
    },

    async 'run.migrate'(input, context) {
      const principal = await authorizeRunAccess(input, context);
      const applyMigration = (_storedRun: Run, snapshot: WorktreeSnapshot) =>
        runs.updateRun(input.run_id, principal, async (txContext, run) => {
          assertCanControlRun(principal, run);
          assertSameDaemon(txContext.tx, run.context.daemon, input.run_id);
          const { flow_id, scope } = run.procedureRow;
          await migrateRun(
            txContext,
            steps,
            run,
            await requireProcedure(txContext.tx, principal, { flow_id, scope, version: input.flow_version }),
          );
          await validateRunPreconditions(txContext.tx, dependencies, run, snapshot, txContext.now);
        });
      return buildRunProgress(
        await runs.withRefreshedRun(input.run_id, applyMigration, {
          callerId: principal.id,
          getExtraFields: () => ({ head: true }),
        }),
      );
    },
  };
}
