import { releaseItems, reserveItems, type Reservation } from '../../client/reservation.ts';
import { getItemStatus, waitForNotices } from '../../client/wait-for-notices.ts';
import type { Caller } from '../../contract/caller.ts';
import type { Call, CallContext, Input, OperationHandlers, Reply } from '../../contract/operations/index.ts';
import type { Task, taskOperations, TaskResult } from '../../contract/operations/tasks.ts';
import { SECOND } from '../../core/duration.ts';
import { fromJson, toJson } from '../../core/json.ts';
import type { Inbox } from '../../inbox/inbox.ts';
import { listResultItems } from '../../inbox/items.ts';
import {
  finishTask,
  getDeliveryState,
  hasUnsubscribed,
  insertTask,
  listWorkingTasks,
  requireTask,
  type TaskRow,
} from '../../inbox/tasks.ts';
import type { Runtime } from '../../store/runtime.ts';
import { requireVisibleWatch } from '../../watches/instances/rows.ts';
import { TOOL_LEASE_MS } from '../ack-tracker.ts';
import { MAX_PAGE_LENGTH } from '../replies.ts';
import { generateTaskId } from './task-id.ts';

/** How long hooks leave a watch's items to a task after its last poll, a resume or a restart of the daemon. */
const HOLD_MS = 10 * SECOND;

type Completion = { result: TaskResult; reservation: Reservation };

const toTask = ({ task_id, flow_id, state, remarks, result, updated_at }: TaskRow): Task => ({
  task_id,
  flow_id,
  state,
  remarks: fromJson(remarks),
  result: result === null ? null : fromJson(result),
  updated_at,
});

/** The daemon's side of MCP tasks. A task advances only while it is polled, so an abandoned one consumes nothing. */
export class TaskService {
  readonly #runtime: Runtime;
  readonly #inbox: Inbox;
  readonly #createCall: (caller: Caller) => Call;

  constructor(runtime: Runtime, inbox: Inbox, createCall: (caller: Caller) => Call) {
    this.#runtime = runtime;
    this.#inbox = inbox;
    this.#createCall = createCall;
  }

  /** Keeps hooks from the items of working tasks until their clients have had the time to poll again. */
  async restoreHolds(filter?: { agent_id: string; session: string }): Promise<void> {
    for (const task of await this.#runtime.store.read((db) => listWorkingTasks(db, filter)))
      this.#setHold(task, task.session ?? undefined, HOLD_MS);
  }

  createHandlers(): OperationHandlers<typeof taskOperations> {
    const { store, clock } = this.#runtime;
    return {
      'task.create': async ({ flow_id, incarnation, session, lifetime_ms, remarks }, { caller }) => {
        const now = clock.now();
        const task: TaskRow = {
          task_id: generateTaskId(now),
          agent_id: caller.id,
          session: session ?? null,
          flow_id,
          incarnation,
          state: 'working',
          remarks: toJson(remarks),
          result: null,
          seqs: toJson([]),
          deadline_at: lifetime_ms === undefined ? null : now + lifetime_ms,
          updated_at: now,
        };
        await store.write(async (tx) => {
          await requireVisibleWatch(tx, caller, flow_id);
          await insertTask(tx, task);
        });
        this.#setHold(task, session, HOLD_MS);
        return toTask(task);
      },
      'task.get': (input, context) => this.#pollTask(input, context),
      'task.cancel': async (input, { caller }) => {
        const task = await store.read((db) => requireTask(db, caller.id, input));
        await store.write((tx) => finishTask(tx, task.task_id, { state: 'cancelled', updated_at: clock.now() }));
        this.#setHold(task, input.session, 0);
        return {};
      },
    };
  }

  #setHold({ agent_id, task_id, flow_id }: TaskRow, session: string | undefined, durationMs: number): void {
    if (session !== undefined) this.#inbox.holds.set(agent_id, session, task_id, flow_id, durationMs);
  }

  async #pollTask(input: Input<'task.get'>, context: CallContext): Promise<Reply<'task.get'>> {
    const { store, clock } = this.#runtime;
    const { session, wait_ms } = input;
    const call = this.#createCall({ ...context.caller, ...(session !== undefined && { session }) });
    const task = await store.read((db) => requireTask(db, context.caller.id, input));
    if (task.state !== 'working') {
      // The first reply may have been lost, in which case its items are still unread.
      const seqs = fromJson(task.seqs);
      const { reserved_until } = await reserveItems(call, { session, seqs }, { leaseMs: TOOL_LEASE_MS });
      return { ...toTask(task), seqs, reserved_until };
    }

    this.#setHold(task, session, wait_ms + HOLD_MS);
    const signal = context.signal();
    const completion = await this.#waitForCompletion(task, input, call, signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
    if (!completion) return { ...toTask(task), seqs: [] };

    const { result, reservation } = completion;
    const changes = {
      state: 'completed',
      result: toJson(result),
      seqs: toJson(reservation.seqs),
      updated_at: clock.now(),
    } as const;
    const isStored = await store.write((tx) => finishTask(tx, task.task_id, changes));
    this.#setHold(task, session, 0);
    if (isStored)
      return { ...toTask({ ...task, ...changes }), seqs: reservation.seqs, reserved_until: reservation.reserved_until };
    // A cancellation or another poll has finished the task meanwhile.
    await releaseItems(call, reservation);
    return this.#pollTask(input, context);
  }

  /** Resolves to undefined if the task is still working after `wait_ms`. */
  async #waitForCompletion(
    task: TaskRow,
    { session, wait_ms }: Input<'task.get'>,
    call: Call,
    signal: AbortSignal,
  ): Promise<Completion | undefined> {
    const { store, clock } = this.#runtime;
    const { agent_id, flow_id, incarnation, deadline_at } = task;
    const getRemainingMs = (): number => Math.max((deadline_at ?? Infinity) - clock.now(), 0);
    const { status, items, hasMore, reservation, isTaken } = await waitForNotices(call, {
      watchId: flow_id,
      incarnation,
      session,
      signal,
      timeoutMs: Math.min(wait_ms, getRemainingMs()),
      maxLength: MAX_PAGE_LENGTH,
      leaseMs: TOOL_LEASE_MS,
    });
    const completion = { result: { status, items, has_more: hasMore }, reservation };
    if (status === 'timeout') {
      if (getRemainingMs() === 0) return completion;
      if (session === undefined || !(await store.read((db) => hasUnsubscribed(db, task, session)))) return undefined;
      // Setting the watch again also removes its subscribers. The next poll then finds this incarnation's result.
      const isCurrent = (await call('flow.get', { flow_id })).incarnation === incarnation;
      return isCurrent ? { result: { status: 'stopped', items }, reservation } : undefined;
    }
    if (!isTaken) return completion;

    // The incarnation has finished, and no item of it was on offer.
    const resultItems = await store.read((db) => listResultItems(db, flow_id, incarnation));
    const storedItem = resultItems.find(({ agentId }) => agentId === agent_id);
    if (!storedItem) return completion;
    const { agentId: _agentId, note: _noteOfAnySession, ...item } = storedItem;
    const result = { status: getItemStatus(item), items: items.length > 0 ? items : [item] };
    if (session === undefined) return { result, reservation };
    const deliveryState = await store.read((db) => getDeliveryState(db, agent_id, session, item.seq));
    if (deliveryState !== 'reserved')
      return { result: { ...result, was_delivered: deliveryState === 'read' }, reservation };
    // The other consumer may yet fail, in which case a later poll gets the item.
    await releaseItems(call, reservation);
    return undefined;
  }
}
