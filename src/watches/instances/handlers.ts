import { recordAuditEntry } from '../../access/audit.ts';
import type { Caller } from '../../contract/caller.ts';
import { UPGRADE_WARNING } from '../../contract/directory-bounds.ts';
import type { OperationHandlers } from '../../contract/operations/index.ts';
import type { watchOperations } from '../../contract/operations/watches.ts';
import { Refusal } from '../../contract/refusal.ts';
import { listRecentChecks } from '../../engine/checks/history.ts';
import { isWatchLive, getWatchState } from '../../engine/watch-state.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { ANY_SESSION, isNamedSession, NO_SESSION } from '../../inbox/recipients.ts';
import { listOwnedSessions, SessionRoster } from '../../inbox/session-roster.ts';
import { loadSubscribersByWatch, removeSubscriberUnlessLast } from '../../inbox/subscribers.ts';
import { stopTasks } from '../../inbox/tasks.ts';
import { findLatestItem } from '../../inbox/items.ts';
import type { Tx } from '../../store/store.ts';
import { countPendingRequests } from '../../tray/requesting-sessions.ts';
import type { BoundsService } from '../bounds/bounds-service.ts';
import { listSessionStatuses } from '../sessions/session-status.ts';
import { CatchUpRequiredError } from './catch-up.ts';
import { instantiateWatch } from './instantiate.ts';
import { listUnendedWatches } from './list-unended-watches.ts';
import { listWatches, loadRecentCheckStates, stripHealthFields } from './listing.ts';
import { watchNotices } from './notices.ts';
import type { WatchDependencies } from '../dependencies.ts';
import { createWatchNotFoundError, lockOwnedWatch, requireVisibleWatch } from './rows.ts';
import { searchWatches } from './search.ts';

export function createWatchHandlers(
  dependencies: WatchDependencies,
  bounds: BoundsService,
): OperationHandlers<typeof watchOperations> {
  const { store, clock, engine, lifecycle } = dependencies;

  const auditOperatorAction = async (tx: Tx, caller: Caller, action: string, watchId: string): Promise<void> => {
    if (caller.role === 'operator') await recordAuditEntry(tx, { caller, now: clock.now() }, action, watchId);
  };

  return {
    'flow.instantiate'(input, context) {
      const instantiate = (isCaughtUp: boolean) =>
        store.write(async (tx) => {
          const reply = await instantiateWatch(tx, dependencies, context.caller, input, clock.now(), { isCaughtUp });
          const isOutdated = (await bounds.listPendingUpgrades(tx)).includes(input.template);
          return isOutdated ? { ...reply, warning: UPGRADE_WARNING } : reply;
        });
      return instantiate(false).catch(async (error: unknown) => {
        if (!(error instanceof CatchUpRequiredError)) throw error;
        await engine.catchUp(error.watchId, context.signal());
        return instantiate(true);
      });
    },

    'flow.instance.end': ({ flow_id, session }, { caller }) =>
      store.write(async (tx) => {
        const watch = await lifecycle.expireIfDue(tx, await lockOwnedWatch(tx, caller, flow_id), clock.now());
        if (watch.kind !== 'watch') {
          throw new Refusal(
            'package_not_template',
            `${flow_id} is a job, not a watch. \`heed watch disable\` stops it.`,
          );
        }
        if (watch.phase === 'ended') return { flow_id, ended: false };
        const isOwner = caller.role === 'agent';
        if (isOwner && session !== undefined && (await removeSubscriberUnlessLast(tx, caller.id, flow_id, session))) {
          await stopTasks(tx, { agent_id: caller.id, session, flow_id, incarnation: watch.incarnation }, clock.now());
          return { flow_id, ended: false };
        }
        // A session that did not end the watch would otherwise wait for it forever.
        const subscribers = (await loadSubscribersByWatch(tx, [flow_id])).get(flow_id) ?? [];
        const isEndedForOthers = (subscriber: { session: string }): boolean =>
          session === undefined && isNamedSession(subscriber.session) && subscriber.session !== caller.session;
        const needsNotice = watch.phase !== 'expired' && (!isOwner || subscribers.some(isEndedForOthers));
        await lifecycle.end(
          tx,
          [watch],
          needsNotice ? watchNotices.buildEnded(watch, isOwner ? 'agent' : 'operator') : [],
        );
        await auditOperatorAction(tx, caller, 'flow.instance.end', flow_id);
        return { flow_id, ended: true };
      }),

    'flow.instance.live': async () => ({ instances: await store.read(listUnendedWatches) }),

    'flow.disable': ({ flow_id }, { caller }) =>
      store.write(async (tx) => {
        const watch = await lockOwnedWatch(tx, caller, flow_id);
        const disabledBy = caller.role === 'operator' ? 'operator' : 'owner';
        const now = clock.now();
        if (!isWatchLive(watch, now) || watch.disabled_by === disabledBy || watch.disabled_by === 'operator') {
          return { flow_id, state: getWatchState(watch, now), changed: false };
        }
        await lifecycle.disable(tx, watch, disabledBy);
        await auditOperatorAction(tx, caller, 'flow.disable', flow_id);
        return {
          flow_id,
          state: getWatchState({ ...watch, disabled_by: disabledBy }, now),
          changed: !watch.disabled_by,
        };
      }),

    'flow.enable': ({ flow_id }, { caller }) =>
      store.write(async (tx) => {
        const watch = await lockOwnedWatch(tx, caller, flow_id);
        if (watch.disabled_by === 'operator' && caller.role !== 'operator') {
          throw new Refusal('not_permitted', `The operator disabled ${flow_id}, and only the operator can enable it.`);
        }
        const now = clock.now();
        if (watch.disabled_by) {
          await lifecycle.enable(tx, watch, now);
          await auditOperatorAction(tx, caller, 'flow.enable', flow_id);
        }
        return {
          flow_id,
          state: getWatchState({ ...watch, disabled_by: null }, now),
          changed: watch.disabled_by !== null,
        };
      }),

    async 'flow.list'(filter, { caller }) {
      const as_of = clock.now();
      const { rows, next_cursor } = await store.read((db) => listWatches(db, caller, filter, as_of));
      return { as_of, flows: rows.map(stripHealthFields), next_cursor };
    },

    async 'flow.health'(filter, { caller }) {
      const as_of = clock.now();
      const { rows, next_cursor } = await store.read((db) => listWatches(db, caller, filter, as_of));
      return { as_of, flows: rows, next_cursor };
    },

    'flow.search': (input, { caller }) => store.read((db) => searchWatches(db, caller, input, clock.now())),

    async 'flow.get'({ flow_id, wait_ms }, context) {
      if (wait_ms > 0) {
        await store.read((db) => requireVisibleWatch(db, context.caller, flow_id));
        await engine.waitForCheck(flow_id, wait_ms, context.signal());
      }
      return store.read(async (db) => {
        const [watch] = (await listWatches(db, context.caller, { flow_id, limit: 1 }, clock.now())).rows;
        if (!watch) throw createWatchNotFoundError(flow_id);
        const [lastCheck] = (await listRecentChecks(db, flow_id, 1)).rows;
        const subscribers = (await loadSubscribersByWatch(db, [flow_id])).get(flow_id) ?? [];
        const isCurrent = lastCheck?.incarnation === watch.incarnation;
        const roster = await SessionRoster.load(db, watch.agent_id);
        const lastItem = await findLatestItem(db, flow_id, watch.incarnation);
        // The item has the note of its first subscriber, which an agent must not take for its own.
        if (lastItem && context.caller.role === 'agent') {
          const { session = NO_SESSION } = context.caller;
          const ownSessions = [...roster.listOwned(session), ANY_SESSION];
          const note = subscribers.find(
            (subscriber) => subscriber.note && ownSessions.includes(subscriber.session),
          )?.note;
          if (note) lastItem.note = note;
          else delete lastItem.note;
        }
        return {
          ...watch,
          last_run: isCurrent ? watch.last_run : null,
          result: isCurrent ? lastCheck.result : null,
          last_item: lastItem,
          sessions: deduplicateValues(
            subscribers
              .filter(({ session }) => isNamedSession(session))
              .map(({ session }) => roster.findRecipient(session) ?? session),
          ),
        };
      });
    },

    'session.outlook': ({ session = NO_SESSION }, { caller }) =>
      store.read(async (db) => {
        const sessions = await listOwnedSessions(db, caller.id, session);
        const filter = { live: true, limit: 20, subscriberSessions: [...sessions, ANY_SESSION] };
        return {
          watches: (await listWatches(db, caller, filter, clock.now())).rows.map(stripHealthFields),
          requests: await countPendingRequests(db, caller.id, sessions),
        };
      }),

    'session.list': async (_input, { caller }) => ({
      sessions: await store.read((db) => listSessionStatuses(db, caller.id, clock.now())),
    }),

    async 'flow.check'({ flow_id }, { caller }) {
      await store.read((db) => requireVisibleWatch(db, caller, flow_id));
      return engine.runManualCheck(flow_id);
    },

    'flow.recent': async ({ flow_ids }, { caller }) => ({
      recent: await store.read((db) => loadRecentCheckStates(db, caller, flow_ids)),
    }),

    'flow.history': ({ flow_id, limit, cursor }, { caller }) =>
      store.read(async (db) => {
        await requireVisibleWatch(db, caller, flow_id);
        const { rows, next_cursor } = await listRecentChecks(db, flow_id, limit, cursor);
        return { flow_id, runs: rows, next_cursor };
      }),
  };
}
