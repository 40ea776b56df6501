import type { Home } from '../../client/home.ts';
import { MAX_LEASE_MS } from '../../contract/operations/inbox.ts';
import { ANY_SESSION } from '../../inbox/recipients.ts';
import { SessionRoster, type SessionRow } from '../../inbox/session-roster.ts';
import { listLiveHarnessSessions, listUnreportedOrphanItems } from '../../inbox/sessions.ts';
import { listUnreadItems } from '../../inbox/unread-items.ts';
import { hasOpenRun } from '../../procedures/runs/open-runs.ts';
import type { Runtime } from '../../store/runtime.ts';
import type { Reader } from '../../store/store.ts';
import { listSubscribedWatchIds } from '../../watches/sessions/session-status.ts';
import { deleteSkipMarkers, writeSkipMarker, type SkippableRole } from '../skip-markers.ts';

/** Limits the cost of a burst of changes. */
const REFRESH_DELAY_MS = 20;

/** Lists the hooks of the session `row` for which the store has nothing. */
async function listSkippableRoles(db: Reader, row: SessionRow, now: number): Promise<SkippableRole[]> {
  const { agent_id, session } = row;
  const actions = ['wake' as const, 'piggyback' as const];
  // A reserved item counts as unread, because no signal follows the expiry of its lease.
  const items = await listUnreadItems(
    db,
    agent_id,
    { session, actions, limit: 1, timeout_ms: 0 },
    now + MAX_LEASE_MS,
    [],
  );
  if (items.length > 0) return [];
  const roster = await SessionRoster.load(db, agent_id);
  const sessions = roster.listOwned(session);
  const roles: SkippableRole[] = ['tool'];
  if ((await listUnreportedOrphanItems(db, row, roster.listOrphaned())).length === 0) roles.push('prompt');
  if (await hasOpenRun(db, sessions)) return roles;
  const watchIds = await listSubscribedWatchIds(db, agent_id, [...sessions, ANY_SESSION], now);
  return watchIds.length > 0 ? [...roles, 'stop'] : [...roles, 'stop', 'hold'];
}

/** Keeps the skip markers of this daemon's conversations current. A change deletes a marker at once. */
export class SkipMarkerWriter implements AsyncDisposable {
  readonly #runtime: Runtime;
  readonly #home: Home;
  /** The sessions whose markers are due for a refresh. Null stands for all. */
  #staleSessions = new Set<string | null>();
  #timer: NodeJS.Timeout | undefined;
  #lastRefresh = Promise.resolve();
  #isDisposed = false;

  constructor(runtime: Runtime, home: Home) {
    this.#runtime = runtime;
    this.#home = home;
  }

  start(): void {
    const { store } = this.#runtime;
    store.on('sessionChanged', (_agentId, session) => this.#invalidate(session));
    store.on('resync', () => this.#invalidate(null));
    // The previous daemon may have crashed between a commit and its signal.
    this.#invalidate(null);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#isDisposed = true;
    clearTimeout(this.#timer);
    await this.#lastRefresh;
  }

  scheduleRefresh(session: string | null): void {
    this.#staleSessions.add(session);
    if (this.#isDisposed) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#lastRefresh = this.#lastRefresh
        .then(() => this.#refresh())
        .catch((err: unknown) => this.#runtime.log.warn({ err }, 'the skip markers could not be refreshed'));
    }, REFRESH_DELAY_MS);
  }

  #invalidate(session: string | null): void {
    deleteSkipMarkers(this.#home, session);
    this.scheduleRefresh(session);
  }

  async #refresh(): Promise<void> {
    const { store, clock } = this.#runtime;
    const dueSessions = this.#staleSessions;
    this.#staleSessions = new Set();
    const liveRows = await store.read(listLiveHarnessSessions);
    const rows = liveRows.filter(({ session }) => dueSessions.has(null) || dueSessions.has(session));
    // A conversation that has changed its project has a row for each agent.
    for (const [session, sessionRows] of Map.groupBy(rows, (row) => row.session)) {
      const roleLists = await store.read((db) =>
        Promise.all(sessionRows.map((row) => listSkippableRoles(db, row, clock.now()))),
      );
      const roles = roleLists.reduce((shared, list) => shared.filter((role) => list.includes(role)));
      if (roles.length === 0) deleteSkipMarkers(this.#home, session);
      // After a change during the reads, the next refresh writes the marker.
      else if (!this.#staleSessions.has(null) && !this.#staleSessions.has(session))
        writeSkipMarker(this.#home, session, roles);
    }
  }
}
