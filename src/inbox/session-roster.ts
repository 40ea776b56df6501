import { hasProcessExited } from '../core/process-info.ts';
import { getWorktreeCreationTime } from '../git/worktree-age.ts';
import { prepareQuery } from '../store/prepared.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader } from '../store/store.ts';

export type SessionRow = Schema['sessions'];

/** The `last_turn_at` of a session that 0.1.0 stored. */
const UNKNOWN_TURN_TIME = 1;

export const isSessionEnded = (db: Reader, { closed, pid, daemon }: SessionRow): boolean =>
  closed === 1 || (pid !== null && daemon === db.daemonId && hasProcessExited(pid));

const selectSessions = prepareQuery((db, { agentId }: { agentId: string }) =>
  db.selectFrom('sessions').selectAll().where('agent_id', '=', agentId).orderBy('started_at').orderBy('session'),
);

/**
 * One agent's sessions at one moment. Inheritance is computed from them and moves no rows, so a session that resumes
 * has its watches and items again.
 */
export class SessionRoster {
  readonly #liveSessions: SessionRow[] = [];
  readonly #endedSessions = new Map<string, SessionRow>();
  readonly #worktreeCreationTimes = new Map<string, number>();

  static async load(db: Reader, agentId: string): Promise<SessionRoster> {
    const roster = new SessionRoster();
    for (const row of await selectSessions(db, { agentId })) {
      if (isSessionEnded(db, row)) roster.#endedSessions.set(row.session, row);
      else roster.#liveSessions.push(row);
    }
    return roster;
  }

  /**
   * Returns the live session that receives what is addressed to `session`, or undefined if there is none. A session
   * that was never registered counts as live.
   */
  findRecipient(session: string): string | undefined {
    const ended = this.#endedSessions.get(session);
    if (!ended) return session;
    const candidates = this.#liveSessions.filter(
      ({ worktree, started_at }) => worktree === ended.worktree && started_at >= ended.last_turn_at,
    );
    if (candidates.length === 0 || this.#isWorktreeReplaced(ended)) return undefined;
    // A harness that clears its conversation starts the successor in the same process.
    return (candidates.find(({ pid }) => pid !== null && pid === ended.pid) ?? candidates[0])?.session;
  }

  /** A new worktree at the path of a removed one is for other work, to which the session's notes do not apply. */
  #isWorktreeReplaced({ worktree, last_turn_at }: SessionRow): boolean {
    if (last_turn_at === UNKNOWN_TURN_TIME) return false;
    return last_turn_at < this.#worktreeCreationTimes.getOrInsertComputed(worktree, getWorktreeCreationTime);
  }

  /** Returns the live sessions, and then the ended ones. */
  listAll(): SessionRow[] {
    return [...this.#liveSessions, ...this.#endedSessions.values()];
  }

  /** Returns the ended sessions from which `session` inherits. */
  listInherited(session: string): string[] {
    return [...this.#endedSessions.keys()].filter((ended) => this.findRecipient(ended) === session);
  }

  /** Returns `session`, followed by the ended sessions from which it inherits. */
  listOwned(session: string): string[] {
    return [session, ...this.listInherited(session)];
  }

  /** Returns the ended sessions from which no session inherits. */
  listOrphaned(): SessionRow[] {
    return [...this.#endedSessions.values()].filter(({ session }) => this.findRecipient(session) === undefined);
  }
}

export async function listOwnedSessions(db: Reader, agentId: string, session: string): Promise<string[]> {
  return (await SessionRoster.load(db, agentId)).listOwned(session);
}
