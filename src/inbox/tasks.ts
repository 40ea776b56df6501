// A task is a stored wait for one incarnation of a watch. mcp/tasks/ computes its result.
import { Refusal } from '../contract/refusal.ts';
import { DAY } from '../core/duration.ts';
import { toJson } from '../core/json.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader, Tx } from '../store/store.ts';
import { listOwnedSessions, SessionRoster } from './session-roster.ts';
import { loadSubscribersByWatch } from './subscribers.ts';

export type TaskRow = Schema['tasks'];

const MAX_TASKS_PER_AGENT = 10_000;
const FINISHED_RETENTION_MS = 7 * DAY;
const WORKING_RETENTION_MS = 90 * DAY;

export async function insertTask(tx: Tx, task: TaskRow): Promise<void> {
  const { count } = await tx
    .selectFrom('tasks')
    .select((eb) => eb.fn.countAll<number>().as('count'))
    .where('agent_id', '=', task.agent_id)
    .executeTakeFirstOrThrow();
  if (count >= MAX_TASKS_PER_AGENT)
    throw new Refusal('instance_limit_reached', `This agent has reached the limit of ${MAX_TASKS_PER_AGENT} tasks.`);
  await tx.insertInto('tasks').values(task).execute();
}

/** Returns a task of `session`, or of a session from which it inherits. Any other task appears not to exist. */
export async function requireTask(
  db: Reader,
  agent_id: string,
  { task_id, session }: { task_id: string; session?: string | undefined },
): Promise<TaskRow> {
  const task = await db
    .selectFrom('tasks')
    .selectAll()
    .where((eb) => eb.and({ task_id, agent_id }))
    .executeTakeFirst();
  const ownedSessions: (string | null)[] =
    session === undefined ? [null] : await listOwnedSessions(db, agent_id, session);
  if (task && ownedSessions.includes(task.session)) return task;
  throw new Refusal('not_found', `There is no task ${task_id} in this conversation.`);
}

/** Returns false if the task had already finished. */
export async function finishTask(
  tx: Tx,
  taskId: string,
  changes: Pick<TaskRow, 'state' | 'updated_at'> & Partial<Pick<TaskRow, 'result' | 'seqs'>>,
): Promise<boolean> {
  const row = await tx
    .updateTable('tasks')
    .set(changes)
    .where('task_id', '=', taskId)
    .where('state', '=', 'working')
    .returning('task_id')
    .executeTakeFirst();
  return row !== undefined;
}

/** Stops the tasks of a session that leaves a watch, so that they cannot report the result that others then get. */
export async function stopTasks(
  tx: Tx,
  { agent_id, session, ...watch }: Pick<TaskRow, 'agent_id' | 'flow_id' | 'incarnation'> & { session: string },
  now: number,
): Promise<void> {
  await tx
    .updateTable('tasks')
    .set({ state: 'completed', result: toJson({ status: 'stopped', items: [] }), updated_at: now })
    .where((eb) => eb.and({ ...watch, agent_id, state: 'working' }))
    .where('session', 'in', await listOwnedSessions(tx, agent_id, session))
    .execute();
}

/** Without `filter`, lists those of every agent. */
export function listWorkingTasks(db: Reader, filter?: { agent_id: string; session: string }): Promise<TaskRow[]> {
  return db
    .selectFrom('tasks')
    .selectAll()
    .where((eb) => eb.and({ ...filter, state: 'working' }))
    .execute();
}

/** Whether `session`, which polls `task`, has left the task's watch to other sessions. */
export async function hasUnsubscribed(db: Reader, task: TaskRow, session: string): Promise<boolean> {
  const roster = await SessionRoster.load(db, task.agent_id);
  // What an ended session had inherited can no longer be determined.
  if (roster.findRecipient(session) !== session) return false;
  const ownedSessions = [task.session, ...roster.listOwned(session)];
  const subscribers = (await loadSubscribersByWatch(db, [task.flow_id])).get(task.flow_id) ?? [];
  return !subscribers.some((subscriber) => ownedSessions.includes(subscriber.session));
}

/**
 * Returns the state of the item `seq` for `session`: `reserved` while a consumer is handing it over, `unread` also
 * while a set withholds it, and `read` otherwise.
 */
export async function getDeliveryState(
  db: Reader,
  agentId: string,
  session: string,
  seq: number,
): Promise<'reserved' | 'unread' | 'read'> {
  const delivery = await db
    .selectFrom('inbox_deliveries')
    .select('reserved_by')
    .where((eb) => eb.and({ agent_id: agentId, seq }))
    .where('session', 'in', await listOwnedSessions(db, agentId, session))
    .executeTakeFirst();
  if (!delivery) return 'read';
  return delivery.reserved_by === null ? 'unread' : 'reserved';
}

/** A working task is retained for as long as its watch is open. */
export async function pruneTasks(tx: Tx, now: number): Promise<void> {
  await tx
    .deleteFrom('tasks')
    .where('updated_at', '<', now - FINISHED_RETENTION_MS)
    .where((eb) =>
      eb.or([
        eb('state', '!=', 'working'),
        eb('updated_at', '<', now - WORKING_RETENTION_MS).and(
          eb.not(
            eb.exists(
              eb
                .selectFrom('watches')
                .select('watches.flow_id')
                .whereRef('watches.flow_id', '=', 'tasks.flow_id')
                .whereRef('watches.incarnation', '=', 'tasks.incarnation')
                .where('phase', '=', 'open'),
            ),
          ),
        ),
      ]),
    )
    .execute();
}
