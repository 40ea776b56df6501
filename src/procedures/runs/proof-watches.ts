import { isDeepStrictEqual } from 'node:util';
import type { CheckValue, ProofCheck } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Json } from '../../core/json.ts';
import type { Reader, Tx } from '../../store/store.ts';
import type { ProofWatch, ProofWatchService, ProofWatchSpec } from '../../watches/index.ts';
import { SHARED_OWNER_ID } from '../catalog/queries.ts';
import { isBoundToHead } from '../format/check-kinds.ts';
import { isBoundToFreeValue, requireCheckValue } from './bound-values.ts';
import {
  appendRunLog,
  replaceStepState,
  pickOutputs,
  WATCH_CREATED_ACTION,
  type TransactionContext,
  type Run,
  type RunStep,
} from './run.ts';
import type { WorktreeSnapshot } from './worktree/snapshot.ts';
import { formatNextStepHint } from '../../contract/text-markers.ts';

/** Met when a human with write access, who is neither the author nor the credential's account, approves HEAD. */
const FORGE_APPROVAL_CHECK: ProofCheck = {
  watch: 'pr',
  params: { repo: { from: 'git.remote' }, commit: { from: 'git.head' }, until: 'reviewed' },
};

function buildWatchSpec(
  { row }: Run,
  check: ProofCheck,
  snapshot: WorktreeSnapshot,
  resolveValue: (value: CheckValue) => Json | undefined,
): ProofWatchSpec {
  return {
    template: check.watch ?? '',
    ownerId: row.runner_id,
    resolveParams: () =>
      Object.fromEntries(Object.entries(check.params ?? {}).map(([name, value]) => [name, resolveValue(value)])),
    worktree: row.worktree,
    remoteHost: snapshot.remote?.host,
    expiresIn: check.expires_in,
  };
}

/** Validates a step's watch in advance, with the parameter values that are already known. */
export function validateProofWatch(
  db: Reader,
  service: ProofWatchService,
  run: Run,
  check: ProofCheck,
  snapshot: WorktreeSnapshot,
  now: number,
): Promise<void> {
  const isDeferredValue = (value: CheckValue): boolean =>
    typeof value === 'object' && (value.from.includes('#') || value.from === 'git.head');
  const spec = buildWatchSpec(run, check, snapshot, (value) =>
    isDeferredValue(value) ? undefined : requireCheckValue(run, value, snapshot),
  );
  return service.validate(db, spec, run.context.remote, now);
}

/**
 * Lists all past and current proof watches of a run. Reads `run_log`, because `proof_watches` has only current ones.
 */
export async function listProofWatchIds(db: Reader, runId: string): Promise<string[]> {
  const entries = await db
    .selectFrom('run_log')
    .select('detail')
    .where((eb) => eb.and({ run_id: runId, action: WATCH_CREATED_ACTION }))
    .execute();
  return entries.flatMap(({ detail }) => detail ?? []);
}

/** Returns the run's start or, so that one event cannot prove two steps, when an earlier step with this check was proven. */
async function findEarliestProofTime(db: Reader, { run, step }: RunStep): Promise<number> {
  const { run_id, started_at } = run.row;
  const ordinals = run.steps
    .slice(0, step.ordinal - 1)
    .filter(({ verification }) => isDeepStrictEqual(verification.check, step.verification.check))
    .map(({ ordinal }) => ordinal);
  if (ordinals.length === 0) return started_at;
  const entry = await db
    .selectFrom('run_log')
    .select('at')
    .where('run_id', '=', run_id)
    .where('ordinal', 'in', ordinals)
    .where('action', 'in', ['observed', 'attested'])
    .orderBy('id', 'desc')
    .executeTakeFirst();
  return entry ? entry.at + 1 : started_at;
}

/** Links steps to the watches that prove them. */
export class ProofWatches {
  readonly #service: ProofWatchService;

  constructor(service: ProofWatchService) {
    this.#service = service;
  }

  /** Starts a new attempt, and leaves the step blocked on its watch. */
  async startWatch(txContext: TransactionContext, runStep: RunStep, snapshot: WorktreeSnapshot): Promise<void> {
    const { step, state } = runStep;
    const { watchId, params } = await this.#createWatch(txContext, runStep, step.verification.check ?? {}, snapshot);
    const validForFields = isBoundToHead(step) && snapshot.head ? { tied: { head: snapshot.head } } : {};
    replaceStepState(state, {
      status: 'blocked',
      waiting: { on: 'watch', flow_id: watchId },
      bound: params,
      ...validForFields,
      ...pickOutputs(state),
    });
  }

  /** Returns the id of a watch for the forge's approval of HEAD, or undefined if the forge cannot be watched. */
  async startApprovalWatch(
    txContext: TransactionContext,
    runStep: RunStep,
    snapshot: WorktreeSnapshot,
  ): Promise<string | undefined> {
    try {
      return (await this.#createWatch(txContext, runStep, FORGE_APPROVAL_CHECK, snapshot)).watchId;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      await appendRunLog(txContext, runStep.run, 'cannot watch the forge', runStep.step, error.message);
      return undefined;
    }
  }

  async #createWatch(
    txContext: TransactionContext,
    runStep: RunStep,
    check: ProofCheck,
    snapshot: WorktreeSnapshot,
  ): Promise<ProofWatch> {
    const { tx, now } = txContext;
    const { run, step, state } = runStep;
    const { run_id, owner_id } = run.row;
    const attempt = (state.attempt ?? 0) + 1;
    const spec = buildWatchSpec(run, check, snapshot, (value) => requireCheckValue(run, value, snapshot));
    const options = {
      runId: run_id,
      daemonId: run.context.daemon,
      attempt: [run_id, run.record.flow_version, step.step_id, String(attempt)],
      since: await findEarliestProofTime(tx, runStep),
      privateTo: owner_id === SHARED_OWNER_ID ? null : owner_id,
      session: run.context.session,
      note: `This is the proof of step ${step.ordinal}. ${formatNextStepHint(run_id)}`,
    };
    const watch = await this.#service.create(tx, spec, options, now);
    const label = watch.dependsOnAgent || isBoundToFreeValue(runStep) ? 'attested' : 'observed';
    await tx.insertInto('proof_watches').values({ flow_id: watch.watchId, run_id, label }).execute();
    state.attempt = attempt;
    await appendRunLog(txContext, run, WATCH_CREATED_ACTION, step, watch.watchId);
    return watch;
  }

  /** Deleting the `proof_watches` row detaches the step from any later outcome of the watch. */
  async cancelWatch(tx: Tx, watchId: string): Promise<void> {
    await tx.deleteFrom('proof_watches').where('flow_id', '=', watchId).execute();
    await this.#service.cancel(tx, watchId);
  }
}
