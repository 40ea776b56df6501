import type { CheckRecord } from '../../contract/check.ts';
import { DAY } from '../../core/duration.ts';
import { fromJson } from '../../core/json.ts';
import { readNewestFirst, type Page } from '../../store/page.ts';
import type { Reader, Tx } from '../../store/store.ts';

export const HISTORY_LENGTH = 20;

export const formatCheckId = (watchId: string, checkNumber: number): string => `${watchId}:${checkNumber}`;

export async function listRecentChecks(
  db: Reader,
  watchId: string,
  limit: number,
  cursor?: string,
): Promise<Page<CheckRecord>> {
  const query = db.selectFrom('checks').selectAll().where('flow_id', '=', watchId);
  const { rows, next_cursor } = await readNewestFirst(query, 'number', { limit, cursor }, (row) => row.number);
  const records = rows.map(
    ({ number, version, incarnation, params, trigger, state, result, error, started_at, ended_at, trace }) => ({
      run_id: formatCheckId(watchId, number),
      version,
      incarnation,
      params: fromJson(params),
      trigger: fromJson(trigger),
      state,
      result: fromJson(result),
      error: error && fromJson(error),
      started_at,
      ended_at,
      ...fromJson(trace),
    }),
  );
  return { rows: records, next_cursor };
}

/** Keeps only the last check of each ended or expired watch whose `expires_at` is more than 7 days ago. */
export async function pruneCheckHistory(tx: Tx, now: number): Promise<void> {
  const finishedWatchIds = tx
    .selectFrom('watches')
    .select('flow_id')
    .where('phase', 'in', ['ended', 'expired'])
    .where('expires_at', '<', now - 7 * DAY);
  await tx
    .deleteFrom('checks')
    .where('flow_id', 'in', finishedWatchIds)
    .where('number', '<', (eb) =>
      eb
        .selectFrom('watch_schedules')
        .select('watch_schedules.checks')
        .whereRef('watch_schedules.flow_id', '=', 'checks.flow_id'),
    )
    .execute();
}
