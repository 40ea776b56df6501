import type { AgentQuery, AgentReading, SessionReading } from '../contract/agent-state.ts';
import { toJson } from '../core/json.ts';
import { readProcess } from '../core/process-info.ts';
import { formatProcessIdentity, readProcessStatus } from '../host/local/process-identity.ts';
import { SessionRoster } from '../inbox/session-roster.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Reader } from '../store/store.ts';
import { loadSessionStatus } from './sessions/session-status.ts';
import { listSetMembers } from './sets/members.ts';

async function readSession(
  db: Reader,
  watchId: string,
  { agentId, session }: AgentQuery & { kind: 'session' },
  now: number,
): Promise<SessionReading> {
  const roster = await SessionRoster.load(db, agentId);
  const row = roster.listAll().find((candidate) => candidate.session === session);
  if (!row) return { status: null };
  // Read before the status, so that an exit between the two reads still counts as a change.
  const info = row.pid !== null && row.daemon === db.daemonId ? readProcess(row.pid) : undefined;
  const probe = info && ({ kind: 'process', pid: info.pid, identity: formatProcessIdentity(info) } as const);
  const observation = probe && ({ kind: 'local', probe, fingerprint: toJson(readProcessStatus(probe)) } as const);
  return { status: await loadSessionStatus(db, roster, row, now, watchId), ...(observation && { observation }) };
}

/** Answers the `agent.*` host calls of the watch `watchId`. */
export function answerAgentQuery({ store, clock }: Runtime, watchId: string, query: AgentQuery): Promise<AgentReading> {
  return store.read<AgentReading>((db) =>
    query.kind === 'members' ? listSetMembers(db, watchId) : readSession(db, watchId, query, clock.now()),
  );
}
