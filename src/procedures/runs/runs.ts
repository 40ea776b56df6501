import type { Caller } from '../../contract/caller.ts';
import { formatNextStepHint } from '../../contract/text-markers.ts';
import { Waiters } from '../../core/waiters.ts';
import type { Inbox } from '../../inbox/inbox.ts';
import type { Runtime } from '../../store/runtime.ts';
import type { Tx } from '../../store/store.ts';
import type { ApprovalQueue, Tray } from '../../tray/tray.ts';
import type { DirectoryPolicies, ProofWatchService, WatchOutcome, WatchOutcomeListener } from '../../watches/index.ts';
import type { ProcedureRow } from '../catalog/queries.ts';
import type { Proposals } from '../catalog/proposals.ts';
import type { CheckoutSync } from '../catalog/checkout-sync.ts';
import type { RunReference, StepApprovalRequest } from '../format/tray-items.ts';
import { findArtifactProblems } from './artifacts/find-artifact.ts';
import { buildAbandonCard, buildStepCard } from './cards.ts';
import { notifyStaleStep } from './notify-runner.ts';
import { applyStepDecision } from './outcomes.ts';
import { eraseRuns } from './erase-runs.ts';
import { invalidateStaleProofs, getRequiredSnapshotFields } from './freshness.ts';
import { RunMonitor } from './run-monitor.ts';
import { ProofWatches } from './proof-watches.ts';
import { RunQueues } from './run-queues.ts';
import { loadRun, saveRun, saveSnapshotCache } from './run-rows.ts';
import { appendRunLog, getStepById, listRunSteps, type TransactionContext, type Run, type RunStep } from './run.ts';
import { canSignStep } from './sign-offs.ts';
import { StepTransitions } from './step-transitions.ts';
import { applyWatchOutcomes } from './watch-outcomes.ts';
import { SnapshotCache } from './worktree/snapshot-cache.ts';
import type { SnapshotFields, WorktreeSnapshot } from './worktree/snapshot.ts';
import type { Worktrees } from './worktree/worktrees.ts';

export interface RunDependencies extends Runtime {
  tray: Tray;
  policies: DirectoryPolicies;
  proofWatches: ProofWatchService;
  proposals: Proposals;
  checkoutSync: CheckoutSync;
  worktrees: Worktrees;
  inbox: Inbox;
  /** Called when a person rejects a step's sign-off. */
  onSignOffRejected(tx: Tx, runStep: RunStep, now: number): Promise<void>;
}

interface RefreshOptions {
  /** The principal that will be shown the refreshed run. */
  callerId?: string;
  getExtraFields?: (run: Run) => SnapshotFields;
  /** Called once the worktree is read. Returns false if the caller has already been sent the stored run. */
  claimReply?: () => boolean;
}

/** Updates run state when the worktree changes, a proof watch resolves, or an approval is decided. */
export class Runs implements WatchOutcomeListener, AsyncDisposable {
  readonly steps: StepTransitions;
  readonly changeWaiters = new Waiters();
  readonly stepRequests: ApprovalQueue<StepApprovalRequest>;
  readonly abandonNotices: ApprovalQueue<RunReference>;
  readonly #dependencies: RunDependencies;
  readonly #monitor: RunMonitor;
  readonly #queues = new RunQueues();

  constructor(dependencies: RunDependencies) {
    const { tray, proofWatches } = dependencies;
    this.#dependencies = dependencies;
    this.#monitor = new RunMonitor(dependencies, (runId) => this.refreshRun(runId));
    this.stepRequests = tray.createQueue<StepApprovalRequest>('step', {
      canDecide: canSignStep,
      isPrivate: ({ scope }) => scope === 'personal',
      refresh: ({ run_id }) => this.refreshRun(run_id),
      buildCard: buildStepCard,
      getRequesterNote: ({ run_id }) => formatNextStepHint(run_id),
      approve: (tx, request, actor, _requesterId, reason) =>
        this.#applyDecision({ tx, ...actor }, request, true, reason),
      reject: (tx, request, actor, reason) => this.#applyDecision({ tx, ...actor }, request, false, reason),
    });
    this.abandonNotices = tray.createQueue<RunReference>('abandoned_run', {
      isNotice: true,
      canDecide: canSignStep,
      isPrivate: ({ scope }) => scope === 'personal',
      buildCard: buildAbandonCard,
      approve: () => Promise.resolve(),
    });
    this.steps = new StepTransitions(new ProofWatches(proofWatches), this.stepRequests);
  }

  start(): Promise<void> {
    const { store } = this.#dependencies;
    store.on('runChanged', (runId) => this.changeWaiters.wake(runId));
    store.on('resync', () => this.changeWaiters.wakeAll());
    return this.#monitor.start();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#monitor[Symbol.asyncDispose]();
  }

  /**
   * Revalidates the run against a new worktree snapshot, then calls `callback`. Calls are serialized per run, so that
   * an older snapshot is never applied after a newer one.
   */
  withRefreshedRun<T>(
    runId: string,
    callback: (run: Run, snapshot: WorktreeSnapshot) => Promise<T> | T,
    { callerId, getExtraFields, claimReply }: RefreshOptions = {},
  ): Promise<T> {
    return this.#queues.enqueue(runId, async () => {
      const { store, worktrees, inbox } = this.#dependencies;
      const storedRun = await store.read((db) => loadRun(db, runId));
      const { worktree, is_open, runner_id } = storedRun.row;
      const fieldSets = [getRequiredSnapshotFields(storedRun), getExtraFields?.(storedRun)];
      if (!is_open) this.#monitor.unsubscribe(runId);
      const isLocal = storedRun.context.daemon === store.cluster.daemonId;
      if (!is_open || !isLocal || !fieldSets.some(Boolean)) return callback(storedRun, {});

      const isRequired = (field: keyof SnapshotFields): boolean => fieldSets.some((fields) => fields?.[field]);
      const fields = { head: isRequired('head'), files: isRequired('files'), change: isRequired('change') };
      const reader = await worktrees.createReader(runner_id);
      const cache = new SnapshotCache(storedRun.row.snapshot_cache);
      const snapshot =
        worktree && Object.values(fields).includes(true)
          ? await reader.readSnapshot(worktree, storedRun, fields, cache)
          : {};
      const artifactProblems = await findArtifactProblems({ store, reader, run: storedRun, snapshot });
      // The runner's own call has the stale step in its reply.
      const isReplyToRunner = (claimReply?.() ?? true) && callerId === runner_id;
      const refreshedRun = await this.updateRun(runId, undefined, async (txContext, run) => {
        await saveSnapshotCache(txContext.tx, run, cache.text);
        const wasAwaitingPerson = run.record.step_states.some(({ waiting }) => waiting?.on === 'person');
        const [staleStep] = await invalidateStaleProofs(txContext, this.steps, run, snapshot, artifactProblems);
        if (staleStep && wasAwaitingPerson && !isReplyToRunner) await notifyStaleStep(inbox, txContext, staleStep);
      });
      return callback(refreshedRun, snapshot);
    });
  }

  /** Returns undefined if reading the worktree takes over `timeoutMs`. The refresh then continues in the background. */
  refreshWithTimeout(runId: string, callerId: string, timeoutMs: number): Promise<Run | undefined> {
    const { busyMs, pendingCount } = this.#queues.getBacklog(runId);
    // Time that an earlier read has taken counts too, and a read that is already queued makes another unnecessary.
    const remainingMs = timeoutMs - busyMs;
    if (remainingMs <= 0 && pendingCount > 0) return Promise.resolve(undefined);
    const { promise, resolve, reject } = Promise.withResolvers<Run | undefined>();
    let isTimedOut = false;
    const timer = setTimeout(
      () => {
        isTimedOut = true;
        resolve(undefined);
      },
      Math.max(remainingMs, 0),
    );
    const claimReply = (): boolean => {
      clearTimeout(timer);
      return !isTimedOut;
    };
    this.withRefreshedRun(runId, (run) => run, { callerId, claimReply })
      .finally(() => clearTimeout(timer))
      .then(resolve, reject);
    return promise;
  }

  refreshRun(runId: string): Promise<void> {
    return this.withRefreshedRun(runId, () => undefined);
  }

  /** Call within `withRefreshedRun`, because the save treats the worktree as just read. */
  updateRun(
    runId: string,
    caller: Caller | undefined,
    callback: (txContext: TransactionContext, run: Run) => Promise<void>,
  ): Promise<Run> {
    return this.#dependencies.store.write(async (tx) => {
      const run = await loadRun(tx, runId, true);
      await callback({ tx, now: this.#dependencies.clock.now(), ...(caller && { caller }) }, run);
      await this.saveAndSignal(tx, run, true);
      return run;
    });
  }

  async abandon(txContext: TransactionContext, run: Run, reason: string | null | undefined): Promise<void> {
    for (const runStep of listRunSteps(run))
      if (runStep.state.status === 'blocked') await this.steps.setState(txContext, runStep, { status: 'pending' });
    for (const state of run.record.step_states) if (state.status === 'in_progress') state.status = 'pending';
    run.record.status = 'abandoned';
    await appendRunLog(txContext, run, 'abandoned', undefined, reason);
  }

  async saveAndSignal(tx: Tx, run: Run, wasWorktreeRead: boolean): Promise<void> {
    const hasChanged = await saveRun(tx, run, wasWorktreeRead);
    const { run_id, is_open } = run.row;
    if (hasChanged) tx.signal('runChanged', run_id);
    if (is_open && !wasWorktreeRead && getRequiredSnapshotFields(run))
      tx.signal('worktreeReadRequested', run.context.daemon, run_id);
    if (run.context.daemon === tx.daemonId) tx.afterCommit(() => this.#monitor.updateSubscription(run));
  }

  handleWatchOutcomes(tx: Tx, outcomes: WatchOutcome[]): Promise<void> {
    return applyWatchOutcomes(tx, this.#dependencies, this, outcomes);
  }

  erase(tx: Tx, procedureRows: ProcedureRow[]): Promise<void> {
    return eraseRuns(tx, this.#dependencies, this, procedureRows);
  }

  async #applyDecision(
    txContext: TransactionContext,
    request: StepApprovalRequest,
    isApproved: boolean,
    decisionReason: string | undefined,
  ): Promise<void> {
    const run = await loadRun(txContext.tx, request.run_id, true);
    const runStep = getStepById(run, String(request.ordinal));
    await applyStepDecision(txContext, this.steps, runStep, { isApproved, decisionReason });
    if (!isApproved && request.for === 'sign_off')
      await this.#dependencies.onSignOffRejected(txContext.tx, runStep, txContext.now);
    await this.saveAndSignal(txContext.tx, run, false);
  }
}
