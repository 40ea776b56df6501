import { sql } from 'kysely';
import { buildLifecycleBodies, type Outbox } from '../../bus/outbox.ts';
import { loadSequenceFloor } from '../../bus/sequence-floor.ts';
import { OUTCOMES, type Outcome } from '../../contract/inbox-item.ts';
import type { LifecycleChange } from '../../contract/lifecycle-event.ts';
import { needsLocalHost, type Plan } from '../../contract/plan.ts';
import type { Clock } from '../../core/clock.ts';
import { fromJson, toJson } from '../../core/json.ts';
import type { Log } from '../../core/log.ts';
import { listWatchIdsCheckingVersion } from '../../engine/checks/leases.ts';
import type { CommittedCheck } from '../../engine/checks/commit.ts';
import type { Engine } from '../../engine/engine.ts';
import { isWatchLive } from '../../engine/watch-state.ts';
import type { NewItem } from '../../inbox/deliver.ts';
import type { Inbox } from '../../inbox/inbox.ts';
import { deleteSubscribers } from '../../inbox/subscribers.ts';
import { executeInBatches } from '../../store/batches.ts';
import { prepareQuery } from '../../store/prepared.ts';
import type { Runtime } from '../../store/runtime.ts';
import type { Tx } from '../../store/store.ts';
import { loadLastAttempts } from '../commands/last-attempts.ts';
import type { WatchOutcome, WatchOutcomeListener } from '../index.ts';
import { applyOutcomesToSets } from '../sets/watch-sets.ts';
import { watchNotices } from './notices.ts';
import { getWatchIds, lockAndLoadWatches, type Watch } from './rows.ts';
import { buildSearchText } from './summaries.ts';
import type { UncheckedPeriod } from './unchecked-period.ts';
import { recordEarlierWait } from './wait-history.ts';

/** The target state of a watch that is created, reopened, extended or moved to another version. */
export type WatchSpec = Pick<
  Watch,
  'flow_id' | 'kind' | 'package' | 'version' | 'agent_id' | 'params' | 'expires_at'
> & {
  plan: Plan;
  private_to?: string | null;
};

const listStoppedOutcomes = (watches: Watch[], reason: string): WatchOutcome[] =>
  watches.map(({ flow_id }) => ({ watchId: flow_id, met: false, reason }));

const ENDED_REASON = 'The watch ended with no outcome.';

function listResolvedOutcomes(checks: CommittedCheck[]): WatchOutcome[] {
  return checks.flatMap(({ state, report, check }) => {
    const resolution = state === 'cancelled' ? undefined : report.requests.resolution;
    if (!resolution) return [];
    const { title: reason = resolution.note, body, links } = report.items.at(-1)?.content ?? {};
    const met = resolution.outcome === 'met';
    return [{ watchId: check.lease.flow_id, met, reason, body, links: links?.map(({ url }) => url) }];
  });
}

const updateOutcomes = prepareQuery((tx: Tx, { watchIds, outcome }: { watchIds: string[]; outcome: Outcome }) =>
  tx.updateTable('watches').set({ outcome }).where('flow_id', 'in', watchIds),
);

async function storeOutcomes(tx: Tx, outcomes: WatchOutcome[]): Promise<void> {
  const outcomeByWatchId = new Map(outcomes.map(({ watchId, met }) => [watchId, met ? 'met' : 'failed']));
  for (const outcome of OUTCOMES) {
    const watchIds = [...outcomeByWatchId.keys()].filter((watchId) => outcomeByWatchId.get(watchId) === outcome);
    await updateOutcomes(tx, { watchIds, outcome });
  }
}

/** An expired watch closed at its expiry, even if the sweep is late or the watch is ended afterwards. */
const closeRows = prepareQuery((tx: Tx, args: { watchIds: string[]; phase: 'ended' | 'expired'; now: number }) =>
  tx
    .updateTable('watches')
    .set({
      phase: args.phase,
      seq: sql`seq + 1`,
      closed_at: sql`case when expires_at < ${args.now} then expires_at else ${args.now} end`,
    })
    .where('flow_id', 'in', args.watchIds),
);

const serializeScheduling = (plan: Plan): string =>
  toJson([plan.schedule, plan.onChange, plan.subscriptions, plan.maxRate, needsLocalHost(plan)]);

/** Applies each state transition of a watch, with its side effects. Callers must hold the watch's lock. */
export class WatchLifecycle {
  readonly #engine: Engine;
  readonly #inbox: Inbox;
  readonly #outbox: Outbox;
  readonly #listener: WatchOutcomeListener;
  readonly #log: Log;
  readonly #clock: Clock;

  constructor(engine: Engine, inbox: Inbox, outbox: Outbox, listener: WatchOutcomeListener, { log, clock }: Runtime) {
    this.#clock = clock;
    this.#listener = listener;
    this.#log = log;
    this.#outbox = outbox;
    this.#engine = engine;
    this.#inbox = inbox;
  }

  /** Starts a new incarnation. `previous` is the ended or expired row, if the watch is being reopened. */
  async open(tx: Tx, spec: WatchSpec, previous: Watch | undefined, now: number): Promise<void> {
    const row: Watch = {
      ...spec,
      plan: toJson(spec.plan),
      state_epoch: spec.plan.stateEpoch,
      private_to: spec.private_to ?? null,
      phase: 'open',
      // Preserve an operator's disable, so that ending and reopening the watch cannot bypass it.
      disabled_by: previous?.disabled_by === 'operator' ? 'operator' : null,
      revoked: 0,
      incarnation: (previous?.incarnation ?? 0) + 1,
      seq: (previous?.seq ?? (await loadSequenceFloor(tx))) + 1,
      opened_at: now,
      closed_at: null,
      outcome: null,
      dismissed: 0,
      search_text: await buildSearchText(tx, spec),
    };
    if (previous) {
      await recordEarlierWait(tx, previous);
      await tx.updateTable('watches').set(row).where('flow_id', '=', row.flow_id).execute();

      await deleteSubscribers(tx, row.flow_id);
    } else {
      await tx.insertInto('watches').values(row).execute();
    }
    await this.#recordLifecycleEvents(tx, previous?.phase === 'expired' ? 'extended' : 'created', [row]);
    await this.#engine.schedule(tx, row.flow_id, spec.plan, true);
    if (row.disabled_by) await this.disable(tx, { ...row, disabled_by: null }, row.disabled_by);
  }

  /** Updates a live watch's expiry or version, preserving its stored values and its next due time. */
  async extend(tx: Tx, spec: WatchSpec, watch: Watch): Promise<void> {
    // Only a moved project changes the values of an existing id.
    const isRelocated = spec.params !== watch.params;
    const replacesPlan = spec.version !== watch.version || watch.revoked === 1 || isRelocated;
    if (!replacesPlan && spec.expires_at === watch.expires_at) return;
    const { version, params, expires_at, plan } = spec;
    const search_text = replacesPlan ? await buildSearchText(tx, spec) : watch.search_text;
    await tx
      .updateTable('watches')
      .set({
        expires_at,
        seq: watch.seq + 1,
        search_text,
        ...(replacesPlan && { version, params, plan: toJson(plan), state_epoch: plan.stateEpoch, revoked: 0 }),
      })
      .where('flow_id', '=', watch.flow_id)
      .execute();
    await this.#recordLifecycleEvents(tx, 'extended', [{ ...watch, version, expires_at, seq: watch.seq + 1 }]);
    const needsRestart =
      replacesPlan &&
      (watch.revoked || isRelocated || serializeScheduling(plan) !== serializeScheduling(fromJson(watch.plan)));
    if (needsRestart && !watch.disabled_by) {
      await this.#engine.schedule(tx, watch.flow_id, plan, false);
    }
  }

  async end(tx: Tx, watches: Watch[], notices: NewItem[]): Promise<void> {
    await this.#endWatches(tx, watches, notices);
    await this.#notifyListener(tx, listStoppedOutcomes(watches, ENDED_REASON));
  }

  /** Ends a watch at the listener's own request, so the listener is not called. */
  cancel(tx: Tx, watch: Watch): Promise<void> {
    return this.#endWatches(tx, [watch], []);
  }

  /** Deletes all rows of `watchIds`. The watches must have stopped. */
  async erase(tx: Tx, watchIds: string[]): Promise<void> {
    for (const table of [
      'check_leases',
      'checks',
      'earlier_waits',
      'kv',
      'watch_schedules',
      'watch_subscribers',
      'inbox_items',
      'watches',
    ] as const)
      await executeInBatches(watchIds, (batch) => tx.deleteFrom(table).where('flow_id', 'in', batch));
  }

  async expire(tx: Tx, watches: Watch[], uncheckedPeriods?: Map<string, UncheckedPeriod>): Promise<void> {
    await this.#closeWatches(tx, watches, 'expired');
    const lastAttempts = watches.length > 0 ? await loadLastAttempts(tx) : undefined;
    await this.#inbox.deliver(
      tx,
      watches.flatMap((watch) =>
        watchNotices.buildExpired(watch, uncheckedPeriods?.get(watch.flow_id), lastAttempts?.get(watch.flow_id)),
      ),
    );
    await this.#notifyListener(tx, listStoppedOutcomes(watches, 'The watch expired with no outcome.'));
  }

  /** Expires `watch` if its expiry has passed and the sweeper has not closed it yet. Returns the current row. */
  async expireIfDue(tx: Tx, watch: Watch, now: number): Promise<Watch> {
    if (watch.phase !== 'open' || isWatchLive(watch, now)) return watch;
    await this.expire(tx, [watch]);
    return { ...watch, phase: 'expired', closed_at: watch.expires_at, seq: watch.seq + 1 };
  }

  async handleQueueOverflow(tx: Tx, watchIds: string[]): Promise<void> {
    await this.#inbox.deliver(
      tx,
      (await lockAndLoadWatches(tx, watchIds)).flatMap((watch) => watchNotices.buildQueueOverflow(watch)),
    );
  }

  async disable(tx: Tx, watch: Watch, disabledBy: 'owner' | 'operator'): Promise<void> {
    await tx.updateTable('watches').set({ disabled_by: disabledBy }).where('flow_id', '=', watch.flow_id).execute();
    await this.#engine.pause(tx, [watch.flow_id]);
    if (!watch.disabled_by) await this.#inbox.deliver(tx, watchNotices.buildDisabled(watch, disabledBy));
  }

  async enable(tx: Tx, watch: Watch, now: number): Promise<void> {
    await tx.updateTable('watches').set({ disabled_by: null }).where('flow_id', '=', watch.flow_id).execute();
    if (isWatchLive(watch, now) && !watch.revoked)
      await this.#engine.schedule(tx, watch.flow_id, fromJson(watch.plan), false);
  }

  /** Stops the live watches on `version` of `templateName`, and returns their count. */
  async revoke(tx: Tx, templateName: string, version: number, now: number): Promise<number> {
    const openWatches = await lockOpenWatchesByTemplate(tx, templateName);
    const stoppedWatches = openWatches.filter(
      (watch) => watch.version === version && !watch.revoked && isWatchLive(watch, now),
    );
    await executeInBatches(getWatchIds(stoppedWatches), (batch) =>
      tx.updateTable('watches').set({ revoked: 1 }).where('flow_id', 'in', batch),
    );
    await this.#engine.pause(tx, getWatchIds(stoppedWatches));
    await this.#engine.cancel(tx, await listWatchIdsCheckingVersion(tx, templateName, version), 'revoked');
    await this.#inbox.deliver(
      tx,
      stoppedWatches.flatMap((watch) => watchNotices.buildRevoked(watch, version)),
    );
    await this.#notifyListener(tx, listStoppedOutcomes(stoppedWatches, "The watch's template was revoked."));
    return stoppedWatches.length;
  }

  /** Applies the health changes and outcomes of `checks` to their watches. */
  async handleCommittedChecks(tx: Tx, checks: CommittedCheck[]): Promise<void> {
    const outcomes = listResolvedOutcomes(checks);
    await storeOutcomes(tx, outcomes);
    const endedWatches = await this.#applyStatusChanges(tx, checks);
    const resolvedIds = new Set(outcomes.map(({ watchId }) => watchId));
    const unresolvedWatches = endedWatches.filter(({ flow_id }) => !resolvedIds.has(flow_id));
    await this.#notifyListener(tx, [...outcomes, ...listStoppedOutcomes(unresolvedWatches, ENDED_REASON)]);
  }

  /** Delivers health notices and ends the watches that these checks end. Returns the ended watches. */
  async #applyStatusChanges(tx: Tx, checks: CommittedCheck[]): Promise<Watch[]> {
    const checksByWatchId = new Map(
      checks
        .filter(({ healthChange, watchEnd }) => healthChange ?? watchEnd)
        .map((entry) => [entry.check.lease.flow_id, entry]),
    );
    if (checksByWatchId.size === 0) return [];
    const endingWatches: Watch[] = [];
    const notices: NewItem[] = [];
    for (const watch of await lockAndLoadWatches(tx, [...checksByWatchId.keys()])) {
      const { healthChange, watchEnd, error = null } = checksByWatchId.get(watch.flow_id) ?? {};
      if (watchEnd && watch.phase !== 'ended') endingWatches.push(watch);
      if (watchEnd && !watchEnd.resolved) notices.push(...watchNotices.buildEnded(watch, watchEnd.reason, error));
      if (watch.phase === 'ended') continue;
      if (healthChange === 'failing' && !watchEnd) notices.push(...watchNotices.buildFailing(watch, error));
      if (healthChange === 'recovered' && !watchEnd) notices.push(...watchNotices.buildRecovered(watch));
    }
    await (endingWatches.length > 0 ? this.#endWatches(tx, endingWatches, notices) : this.#inbox.deliver(tx, notices));
    return endingWatches;
  }

  async #endWatches(tx: Tx, watches: Watch[], notices: NewItem[]): Promise<void> {
    await this.#closeWatches(tx, watches, 'ended');
    await this.#inbox.deliver(tx, notices);
    for (const watch of watches) this.#inbox.releaseWaiters(tx, watch.agent_id, watch.flow_id);
  }

  async #closeWatches(tx: Tx, watches: Watch[], phase: 'ended' | 'expired'): Promise<void> {
    const watchIds = getWatchIds(watches);
    await closeRows(tx, { watchIds, phase, now: this.#clock.now() });
    await this.#recordLifecycleEvents(
      tx,
      phase,
      watches.map((watch) => ({ ...watch, seq: watch.seq + 1 })),
    );
    await this.#engine.pause(tx, watchIds, true);
    await this.#engine.cancel(tx, watchIds, phase);
  }

  async #notifyListener(tx: Tx, outcomes: WatchOutcome[]): Promise<void> {
    if (outcomes.length === 0) return;
    for (const handleOutcomes of [
      () => applyOutcomesToSets(tx, { lifecycle: this, inbox: this.#inbox }, outcomes),
      () => this.#listener.handleWatchOutcomes(tx, outcomes),
    ]) {
      // Catching is not enough: on PostgreSQL, a failed statement aborts the transaction.
      const result = await tx.tryInSavepoint(handleOutcomes);
      if (result.status === 'rejected')
        this.#log.error({ err: result.reason as unknown, count: outcomes.length }, 'the watch outcome listener failed');
    }
  }

  /** `changedWatches` must hold the rows' values after `change`. */
  #recordLifecycleEvents(tx: Tx, change: LifecycleChange, changedWatches: Watch[]): Promise<void> {
    return this.#outbox.record(tx, change, buildLifecycleBodies(change, changedWatches));
  }
}

export async function lockOpenWatchesByTemplate(tx: Tx, templateName: string): Promise<Watch[]> {
  const rows = await tx
    .selectFrom('watches')
    .select('flow_id')
    .where('package', '=', templateName)
    .where('phase', '=', 'open')
    .execute();
  return lockAndLoadWatches(tx, getWatchIds(rows));
}
