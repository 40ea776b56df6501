import { sql } from 'kysely';
import type { CheckState } from '../contract/check.ts';
import type { Handlers, Reply } from '../contract/operations/index.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Reader, Tx } from '../store/store.ts';

const COUNT = sql<number>`count(*)`.as('value');

async function readGauges(db: Reader, now: number): Promise<Omit<Reply<'daemon.statistics'>, 'checks'>> {
  const readScalar = async (query: { execute(): Promise<{ value: number | null }[]> }): Promise<number | undefined> =>
    (await query.execute())[0]?.value ?? undefined;
  const readCount = async (query: Parameters<typeof readScalar>[0]): Promise<number> => (await readScalar(query)) ?? 0;
  const earliestDueAt = await readScalar(
    db
      .selectFrom('watch_schedules')
      .select('next_due_at as value')
      .where('next_due_at', '<=', now)
      .orderBy('next_due_at')
      .limit(1),
  );
  return {
    live_watches: await readCount(
      db.selectFrom('watches').select(COUNT).where('phase', '=', 'open').where('expires_at', '>', now),
    ),
    running_checks: await readCount(db.selectFrom('check_leases').select(COUNT)),
    overdue_ms: now - (earliestDueAt ?? now),
    queued_events: await readCount(db.selectFrom('event_queue').select(COUNT)),
    unpublished_events: await readCount(db.selectFrom('outbox').select(COUNT).where('published_at', 'is', null)),
    pending_decisions: await readCount(
      db.selectFrom('tray_items').select(COUNT).where('status', '=', sql.lit('pending')),
    ),
  };
}

/** Metrics of the daemon's throughput and backlog. */
export class Statistics {
  readonly #checkCounts: Record<CheckState, number> = { succeeded: 0, failed: 0, cancelled: 0 };

  countChecks(tx: Tx, checks: { state: CheckState }[]): void {
    tx.afterCommit(() => checks.forEach(({ state }) => this.#checkCounts[state]++));
  }

  createHandlers({ store, clock }: Runtime): Pick<Handlers, 'daemon.statistics'> {
    return {
      'daemon.statistics': async () => ({
        ...(await store.read((db) => readGauges(db, clock.now()))),
        checks: { ...this.#checkCounts },
      }),
    };
  }
}
