import { formatQualifiedName, MAIN_WORKTREE, NEWEST_RUN, type CommandTarget } from '../../contract/command-watch.ts';
import type { PublishedEvent } from '../../contract/operations/events.ts';
import { generateId } from '../../core/digest.ts';
import { fromJson, type Json } from '../../core/json.ts';
import type { Engine } from '../../engine/engine.ts';
import { AGENT_MODULE, getEventTopic } from '../../engine/events/matching.ts';
import { queueEventsForPausedWatches } from '../../engine/events/paused-queues.ts';
import type { PendingEvent } from '../../engine/events/publish.ts';
import type { Reader, Tx } from '../../store/store.ts';
import type { CommandRow } from './executions.ts';

/** The fields of an event that are not stored with the execution. */
export interface CommandEventDetails {
  tail?: string | undefined;
  first_error?: string | undefined;
  /** For a command that has vanished. Undefined if the daemon cannot see its process. */
  is_running?: boolean | undefined;
}

/** A watch that 0.1.0 stored has no worktree and waits for 0.1.0's running command, so no other may take its place. */
async function isNewestExecution(db: Reader, { agent_id, name, worktree, seq }: CommandRow): Promise<boolean> {
  if (worktree === null) return true;
  const precedingRow = await db
    .selectFrom('commands')
    .select('run')
    .where('agent_id', '=', agent_id)
    .where('name', '=', name)
    .where((eb) =>
      eb.or([
        eb('worktree', '=', worktree).and('seq', '>', seq),
        ...(worktree === MAIN_WORKTREE ? [eb('worktree', 'is', null).and('phase', '=', 'running')] : []),
      ]),
    )
    .limit(1)
    .executeTakeFirst();
  return precedingRow === undefined;
}

type CommandEvent = Pick<PublishedEvent, 'version' | 'event_key' | 'headers' | 'body'>;

const getEventPhase = ({ phase }: CommandRow): string => (phase === 'running' ? 'started' : phase);

/** `hold_count` is part of the key, because a command that has vanished can reconnect and vanish again. */
const getEventKey = (row: CommandRow): string => `${row.run} ${getEventPhase(row)} ${row.hold_count}`;

function buildEvent(row: CommandRow, isNewest: boolean, details: CommandEventDetails): CommandEvent {
  const { name, run, worktree, log, started_at, finished_at } = row;
  const body = {
    name,
    run,
    worktree,
    log,
    phase: getEventPhase(row),
    is_newest: isNewest,
    started_at,
    finished_at,
    ...(row.result && fromJson(row.result)),
    ...details,
  };
  return {
    version: 2,
    event_key: getEventKey(row),
    headers: { name, run, worktree: worktree ?? MAIN_WORKTREE, ...(isNewest && { alias: NEWEST_RUN }) },
    body: body as Json,
  };
}

/** The template of 0.1.0 filters by name alone, and is met by any status 0. It runs until its upgrade is approved. */
function buildVersion1Events(row: CommandRow, isNewest: boolean, details: CommandEventDetails): CommandEvent[] {
  const result = row.result && fromJson(row.result);
  const isStatusUnknown = result?.status === null && result.signal === null;
  const body = {
    run: row.run,
    log: row.log,
    phase: isStatusUnknown ? 'vanished' : getEventPhase(row),
    status: result?.stop_reason && result.status === 0 ? null : (result?.status ?? null),
    signal: result?.signal ?? (result?.stop_reason && result.status === 0 ? 'SIGTERM' : null),
    tail: [details.tail, details.first_error && `First error: ${details.first_error}`].filter(Boolean).join('\n'),
  };
  return [row.run, ...(isNewest ? [NEWEST_RUN] : [])].map((run, index) => {
    const name = formatQualifiedName({ name: row.name, worktree: row.worktree ?? MAIN_WORKTREE, run });
    // A watch keeps its qualified name when its template is upgraded, and then filters by the second header.
    const headers = { name, ...(name !== row.name && { qualified_name: name }) };
    return { version: 1, event_key: `${getEventKey(row)} ${index}`, headers, body: { name, ...body } };
  });
}

function toPendingEvent(agentId: string, fields: CommandEvent): PendingEvent {
  const event = { module: AGENT_MODULE, name: 'command', ...fields };
  return { topic: getEventTopic(event, agentId), event };
}

/** Publishes the phase of `row` to its agent's watches, including those that are disabled. */
export async function publishCommandEvents(
  tx: Tx,
  engine: Engine,
  row: CommandRow,
  details: CommandEventDetails = {},
): Promise<void> {
  const isNewest = await isNewestExecution(tx, row);
  const events = [buildEvent(row, isNewest, details), ...buildVersion1Events(row, isNewest, details)].map((fields) =>
    toPendingEvent(row.agent_id, fields),
  );
  await engine.publishInTransaction(tx, events);
  await queueEventsForPausedWatches(tx, row.agent_id, events);
}

/** A watch is checked only for an event. This one lets it say at once that its name has not run, as after a typo. */
export function publishAbsence(
  tx: Tx,
  engine: Engine,
  agentId: string,
  { name, worktree }: CommandTarget,
): Promise<void> {
  const headers = { name, worktree, alias: NEWEST_RUN };
  const event = { version: 2, event_key: generateId('absent', 24), headers, body: null };
  return engine.publishInTransaction(tx, [toPendingEvent(agentId, event)]);
}
