import { buildLifecycleBodies, type Outbox } from '../../bus/outbox.ts';
import { loadSequenceFloor, saveSequenceFloor } from '../../bus/sequence-floor.ts';
import { isAgentId } from '../../contract/caller.ts';
import type { LifecycleChange } from '../../contract/lifecycle-event.ts';
import { storeItems, type NewItem } from '../../inbox/deliver.ts';
import { insertMissing } from '../../store/batches.ts';
import type { Tx } from '../../store/store.ts';
import { watchNotices } from '../../watches/instances/notices.ts';
import type { Watch } from '../../watches/instances/rows.ts';
import { copyAcknowledgements } from './copy-acknowledgements.ts';
import { copyCommandState } from './copy-command-state.ts';
import { copyCredentials } from './copy-credentials.ts';
import { copySubscribers } from './copy-subscribers.ts';
import { copyTasks } from './copy-tasks.ts';
import { discardWatchResults, endSupersededWatches, isSuperseded } from './end-superseded-watches.ts';
import type { ReplacedState } from './replaced-state.ts';

const indexById = (watches: Watch[]): Map<string, Watch> => new Map(watches.map((watch) => [watch.flow_id, watch]));

/**
 * Advances watch and inbox sequence numbers above any that a client may hold, and returns the new value. Those numbers
 * cannot be read from a corrupt store, so the value is at least `now`, which grows faster than any counter.
 */
async function advanceSequences(
  tx: Tx,
  principalIds: Set<string>,
  storedSequences: number[],
  now: number,
): Promise<number> {
  const counters = await tx.selectFrom('inbox_counters').select('last_seq').execute();
  const usedSequences = [...storedSequences, ...counters.map((row) => row.last_seq), await loadSequenceFloor(tx)];
  const floor = usedSequences.reduce((highest, seq) => Math.max(highest, seq + 1), now);
  await saveSequenceFloor(tx, floor);
  await tx.updateTable('watches').set({ seq: floor }).execute();
  await insertMissing(
    tx,
    'inbox_counters',
    [...principalIds].map((agent_id) => ({ agent_id, last_seq: floor })),
  );
  await tx.updateTable('inbox_counters').set({ last_seq: floor }).execute();
  return floor;
}

/** Returns the lifecycle events that bring a bus consumer from the `replaced` state to the `restored` state. */
function listChanges(restored: Watch[], replaced: Watch[]): { change: LifecycleChange; watch: Watch }[] {
  const [restoredById, replacedById] = [indexById(restored), indexById(replaced)];
  const removed = replaced.filter((watch) => watch.phase !== 'ended' && !restoredById.has(watch.flow_id));
  const reverted = restored.flatMap((watch) => {
    const previous = replacedById.get(watch.flow_id);
    if (previous?.seq === watch.seq) return [];
    const openChange = previous && previous.phase !== 'ended' ? 'extended' : 'created';
    return { change: watch.phase === 'open' ? openChange : watch.phase, watch } as const;
  });
  return [...removed.map((watch) => ({ change: 'ended', watch }) as const), ...reverted];
}

/** Builds a notice for each session that was waiting for a watch that the backup lacks, or had its result unread. */
function buildLostWatchNotices(restored: Watch[], replaced: ReplacedState): NewItem[] {
  const restoredById = indexById(restored);
  const unreadWatchIds = new Set(replaced.items.filter((item) => item.visibility !== null).map((item) => item.flow_id));
  const subscribersByWatch = Map.groupBy(replaced.subscribers, (subscriber) => subscriber.flow_id);
  const watchIdByItem = new Map(replaced.items.map(({ agent_id, seq, flow_id }) => [`${agent_id} ${seq}`, flow_id]));
  const deliveriesById = Map.groupBy(replaced.deliveries, ({ agent_id, seq }) =>
    watchIdByItem.get(`${agent_id} ${seq}`),
  );
  // Reopening a watch clears its subscribers, who may still have an unread result.
  const listRecipients = ({ flow_id }: Watch) => {
    const recipients = [...(deliveriesById.get(flow_id) ?? []), ...(subscribersByWatch.get(flow_id) ?? [])];
    return [...new Map(recipients.map((recipient) => [recipient.session, recipient])).values()];
  };
  return replaced.watches
    .filter((watch) => watch.phase === 'open' || unreadWatchIds.has(watch.flow_id) || deliveriesById.has(watch.flow_id))
    .filter((watch) => {
      const restoredWatch = restoredById.get(watch.flow_id);
      return !restoredWatch || isSuperseded(restoredWatch, watch);
    })
    .flatMap((watch) =>
      watchNotices.buildLostInRestore(watch).flatMap((item) =>
        listRecipients(watch).map(({ agent_id, session, note, ...recipient }) => ({
          // A later watch with the same id must not treat this item as its result.
          ...item,
          watchId: null,
          incarnation: null,
          agentId: agent_id,
          session,
          note: note ?? undefined,
          worktree: 'worktree' in recipient ? recipient.worktree : null,
        })),
      ),
    );
}

/** Without the replaced store, any agent and any open session may have lost a watch. */
async function buildGeneralNotices(tx: Tx, principalIds: Set<string>): Promise<NewItem[]> {
  const sessions = await tx.selectFrom('sessions').select(['agent_id', 'session']).where('closed', '=', 0).execute();
  const agents = [...principalIds].filter(isAgentId).map((agent_id) => ({ agent_id, session: undefined }));
  return [...agents, ...sessions].map(({ agent_id, session }) => ({
    ...watchNotices.buildStoreRestored(agent_id),
    session,
  }));
}

/** Makes a restored store consistent with clients and the bus. `state` is undefined if the old store is unreadable. */
export async function reconcileRestoredStore(
  tx: Tx,
  state: ReplacedState | undefined,
  outbox: Outbox,
  operatorId: string,
  now: number,
): Promise<void> {
  const principalIds = new Set((await tx.selectFrom('principals').select('id').execute()).map(({ id }) => id));
  // A store created after the original was lost has no information about the time since the backup.
  const replaced = state?.principals.some(({ id }) => principalIds.has(id)) ? state : undefined;
  const restored = await tx.selectFrom('watches').selectAll().execute();
  const storedSequences = [
    ...[...restored, ...(state?.watches ?? [])].map((watch) => watch.seq),
    ...(state?.inboxCounters ?? []).map((row) => row.last_seq),
  ];
  const seq = await advanceSequences(tx, principalIds, storedSequences, now);
  await (replaced ? endSupersededWatches(tx, replaced.watches, now) : discardWatchResults(tx));
  const reconciledById = indexById(await tx.selectFrom('watches').selectAll().execute());
  // The backup's `seq` shows whether a watch has changed since.
  const reconciled = restored.map((watch) => ({ ...watch, ...reconciledById.get(watch.flow_id), seq: watch.seq }));

  await insertMissing(tx, 'outbox', state?.events ?? []);
  for (const [change, entries] of Map.groupBy(listChanges(reconciled, state?.watches ?? []), (entry) => entry.change)) {
    const watches = entries.map(({ watch }) => ({ ...watch, seq }));
    await outbox.record(tx, change, buildLifecycleBodies(change, watches));
  }

  // If the backup lacks the restoring operator, its own credentials may be the only ones that open it.
  if (replaced && principalIds.has(operatorId)) await copyCredentials(tx, replaced, principalIds);
  await copyCommandState(tx, replaced);
  if (replaced) await copySubscribers(tx, replaced, principalIds);
  if (replaced) await copyTasks(tx, replaced, indexById(restored));
  if (replaced) await copyAcknowledgements(tx, replaced);
  const items = replaced ? buildLostWatchNotices(restored, replaced) : await buildGeneralNotices(tx, principalIds);
  await storeItems(
    tx,
    items.filter(({ agentId }) => principalIds.has(agentId)),
    now,
  );
}
