import { LRUCache } from 'lru-cache';
import type { InboxItem, ItemContent } from '../contract/inbox-item.ts';
import type { inboxOperations } from '../contract/operations/inbox.ts';
import type { CallContext, OperationHandlers, Input } from '../contract/operations/index.ts';
import { findRunId } from '../contract/text-markers.ts';
import { Waiters } from '../core/waiters.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Tx } from '../store/store.ts';
import { claimWatches } from './claims.ts';
import { storeItems, type NewItem } from './deliver.ts';
import { Holds } from './holds.ts';
import { listItems } from './list-items.ts';
import { markOutdatedItems } from './outdated-items.ts';
import { NO_SESSION } from './recipients.ts';
import { acknowledgeInboxItems, findNextReservationExpiry, releaseItems, reserveItems } from './reservations.ts';
import { closeSession, openSession, recordSessionTime } from './sessions.ts';
import { listUnreadItems } from './unread-items.ts';

const buildWaitKey = (agentId: string, watchId?: string | null): string =>
  watchId ? `${agentId} ${watchId}` : agentId;

interface Decision extends Pick<ItemContent, 'title' | 'body' | 'data'> {
  session: string | null | undefined;
  note: string | undefined;
  /** Identifies the decision to `retractDecision`. */
  replaceKey?: string | undefined;
}

interface InboxListeners {
  /** `session` is about to wait for watches that it did not set. Throws a `Refusal` if it must not. */
  onJoining(tx: Tx, agentId: string, session: string, watchIds: string[]): Promise<void>;
  onDelivered(tx: Tx, items: NewItem[]): Promise<void>;
  /** `session` is resuming, and its start hook is about to read its items. */
  onSessionResumed(agentId: string, session: string): Promise<void>;
  /** `session` has ended its turn, or has ended. */
  onSessionStopped(tx: Tx, agentId: string, session: string): Promise<void>;
  findRunWorktree(tx: Tx, runnerId: string, runId: string): Promise<string | null | undefined>;
}

/** Each agent's durable queue of notices, and the long polls on it. */
export class Inbox {
  readonly #runtime: Runtime;
  readonly #listeners: InboxListeners;
  readonly #deliveryWaiters = new Waiters();
  readonly #endWaiters = new Waiters();
  readonly #latestWaiterIds = new LRUCache<string, number>({ max: 1000 });
  readonly holds = new Holds((agentId) => this.#deliveryWaiters.wake(buildWaitKey(agentId)));

  constructor(runtime: Runtime, listeners: InboxListeners) {
    this.#listeners = listeners;
    this.#runtime = runtime;
  }

  /** Subscribes to the store signals that wake readers. */
  start(): void {
    const { store } = this.#runtime;
    store.on('itemDelivered', (agentId, watchId) => {
      this.#deliveryWaiters.wake(buildWaitKey(agentId));
      this.#deliveryWaiters.wake(buildWaitKey(agentId, watchId));
    });
    store.on('watchSilenced', (agentId, watchId) => this.#endWaiters.wake(buildWaitKey(agentId, watchId)));
    store.on('waiterStarted', (agentId, session, waiterId) => void this.#recordWaiter(agentId, session, waiterId));
    store.on('sessionChanged', (agentId) => this.#deliveryWaiters.wake(buildWaitKey(agentId)));
    store.on('resync', () => this.#deliveryWaiters.wakeAll());
  }

  async deliver(tx: Tx, newItems: NewItem[]): Promise<void> {
    if (newItems.length === 0) return;
    const items = await storeItems(tx, newItems, this.#runtime.clock.now());
    await this.#listeners.onDelivered(tx, items);
    for (const { agentId, watchId } of items) tx.signal('itemDelivered', agentId, watchId);
  }

  /** Wakes an agent with a decision, in the requesting `session`, or else in the worktree of the note's run. */
  async deliverDecision(tx: Tx, agentId: string, { session, note, replaceKey, ...fields }: Decision): Promise<void> {
    const content: ItemContent = { kind: 'decision', action: 'wake', ...fields, links: [] };
    const address = { agentId, watchId: null, incarnation: null };
    const runId = note && !session ? findRunId(note) : undefined;
    const worktree = runId && (await this.#listeners.findRunWorktree(tx, agentId, runId));
    await this.deliver(tx, [{ ...address, content, note, replaceKey, session: session ?? NO_SESSION, worktree }]);
  }

  /** Deletes a decision that is no longer true, so that it is not read late. */
  async retractDecision(tx: Tx, agentId: string, replaceKey: string): Promise<void> {
    await tx
      .deleteFrom('inbox_items')
      .where('flow_id', 'is', null)
      .where('replace_key', '=', replaceKey)
      .where('agent_id', '=', agentId)
      .execute();
  }

  /** Ends the long polls on `watchId`, which will deliver no more items. */
  releaseWaiters(tx: Tx, agentId: string, watchId: string): void {
    tx.signal('watchSilenced', agentId, watchId);
  }

  /** Whether a long poll on this daemon is waiting for `watchId`. */
  isAwaited(agentId: string, watchId: string): boolean {
    return this.#endWaiters.has(buildWaitKey(agentId, watchId));
  }

  createHandlers(): OperationHandlers<typeof inboxOperations> {
    const { store, clock } = this.#runtime;
    return {
      'inbox.wait': async (input, context) => {
        const isCurrent = await this.#registerWaiter(context.caller.id, input);
        const wait = async () => (isCurrent() ? this.#waitForItems(input, context, isCurrent) : []);
        const items = await (input.consumer === 'command' && input.session !== undefined
          ? this.holds.holdDuring(context.caller.id, input.session, input, wait)
          : wait());
        if (!isCurrent()) return { items: [], cursor: input.after ?? 0, superseded: true };
        return { items, cursor: items.at(-1)?.seq ?? input.after ?? 0 };
      },
      'inbox.reserve': async ({ lease_ms, ...selection }, context) => {
        const now = clock.now();
        const reserved_until = now + lease_ms;
        const signal = context.signal();
        const { session } = selection;
        const agent_id = context.caller.id;
        const seqs = await store.write(async (tx) => {
          const reservedSeqs = await reserveItems(tx, agent_id, selection, now, reserved_until);
          // A turn that a notice starts has no prompt hook to report it.
          if (session && reservedSeqs.length > 0)
            await recordSessionTime(tx, { agent_id, session }, { active_at: now });
          return reservedSeqs;
        });
        // A consumer that gave up during a slow commit never learns of its reservation.
        if (signal.aborted) await this.#release(agent_id, { ...selection, seqs, reserved_until });
        return { seqs, reserved_until };
      },
      'inbox.release': async (input, { caller }) => {
        await this.#release(caller.id, input);
        return {};
      },
      'inbox.hold': ({ session, hold_id, flow_id, duration_ms }, { caller }) => {
        this.holds.set(caller.id, session, hold_id, flow_id, duration_ms);
        return Promise.resolve({});
      },
      'inbox.ack': async (input, { caller }) => ({
        acknowledged: await store.write((tx) => acknowledgeInboxItems(tx, caller.id, input)),
      }),
      'inbox.list': (input, { caller }) => store.read((db) => listItems(db, caller, input)),
      'session.open': async (input, { caller }) => {
        // `elapsed_ms` counts from now, and the write may have to wait.
        const now = clock.now();
        if (input.resumed) await this.#listeners.onSessionResumed(caller.id, input.session);
        return store.write((tx) => openSession(tx, caller, input, now));
      },
      'session.stop': async ({ session, elapsed_ms }, { caller }) => {
        const stopped_at = clock.now() - elapsed_ms;
        await store.write(async (tx) => {
          await recordSessionTime(tx, { agent_id: caller.id, session }, { stopped_at });
          await this.#listeners.onSessionStopped(tx, caller.id, session);
        });
        return {};
      },
      'session.claim': async (input, { caller }) => {
        await store.write(async (tx) => {
          if (input.additional) await this.#listeners.onJoining(tx, caller.id, input.session, input.flow_ids);
          await claimWatches(tx, caller.id, input);
        });
        return {};
      },
      'session.close': async ({ session }, { caller }) => {
        await store.write(async (tx) => {
          await closeSession(tx, caller.id, session);
          await this.#listeners.onSessionStopped(tx, caller.id, session);
        });
        // Supersedes the session's waiter, whose id is its start time.
        await this.#registerWaiter(caller.id, { session, waiter: Date.now() });
        return {};
      },
    };
  }

  async #release(agentId: string, input: Input<'inbox.release'>): Promise<void> {
    await this.#runtime.store.write(async (tx) => {
      if ((await releaseItems(tx, agentId, input)).length > 0) tx.signal('sessionChanged', agentId, null);
    });
  }

  async #readItems(agentId: string, input: Input<'inbox.wait'>): Promise<InboxItem[]> {
    const { store, clock } = this.#runtime;
    const heldWatchIds = input.consumer === 'hook' ? this.holds.listHeldWatchIds(agentId, input.session ?? '') : [];
    if (heldWatchIds === 'all') return [];
    return store.read(async (db) =>
      markOutdatedItems(db, agentId, input, await listUnreadItems(db, agentId, input, clock.now(), heldWatchIds)),
    );
  }

  /** A session has one active waiter. Returns a function that reports whether this request is still that waiter. */
  async #registerWaiter(
    agentId: string,
    { session = '', waiter }: Pick<Input<'inbox.wait'>, 'session' | 'waiter'>,
  ): Promise<() => boolean> {
    if (waiter === undefined) return () => true;
    const { store } = this.#runtime;
    if (this.#recordWaiter(agentId, session, waiter) && store.cluster.liveDaemonIds.length > 1)
      await store.write((tx) => Promise.resolve(tx.signalPeers('waiterStarted', agentId, session, waiter)), {
        concurrent: true,
      });
    return () => waiter >= (this.#latestWaiterIds.get(`${agentId} ${session}`) ?? 0);
  }

  /** Returns whether `waiterId` is the session's highest so far. */
  #recordWaiter(agentId: string, session: string, waiterId: number): boolean {
    const key = `${agentId} ${session}`;
    if (waiterId <= (this.#latestWaiterIds.get(key) ?? 0)) return false;
    this.#latestWaiterIds.set(key, waiterId);
    this.#deliveryWaiters.wake(buildWaitKey(agentId));
    return true;
  }

  async #waitForItems(
    input: Input<'inbox.wait'>,
    context: CallContext,
    isCurrent: () => boolean,
  ): Promise<InboxItem[]> {
    const { store, clock } = this.#runtime;
    const agentId = context.caller.id;
    if (input.timeout_ms === 0) return this.#readItems(agentId, input);

    const key = buildWaitKey(agentId, input.flow_id);
    const signal = context.signal();
    using endWaiter = this.#endWaiters.start(key, input.timeout_ms, signal);
    let hasEnded = false;
    void endWaiter.done.then(() => (hasEnded = true));
    // A wake-up may be for another session's item, so each one only triggers another read.
    for (;;) {
      using deliveryWaiter = this.#deliveryWaiters.start(key, input.timeout_ms, signal);
      const isFinalRead = hasEnded;
      // Read before the items, so that a reservation that expires between the two reads is not missed.
      const expiresAt = input.consumer
        ? await store.read((db) => findNextReservationExpiry(db, agentId, clock.now()))
        : Infinity;
      const items = await this.#readItems(agentId, input);
      if (items.length > 0 || isFinalRead || !isCurrent()) return items;
      using timers = new DisposableStack();
      if (expiresAt < Infinity) timers.defer(clock.setTimer(expiresAt, () => this.#deliveryWaiters.wake(key)));
      await Promise.race([deliveryWaiter.done, endWaiter.done]);
    }
  }
}
