import { sql, type SqlBool } from 'kysely';
import type { WaitStatus } from '../../contract/operations/watches.ts';
import { DAY } from '../../core/duration.ts';
import { FAILURES_BEFORE_NOTICE } from '../../engine/checks/commit.ts';
import { getWatchState } from '../../engine/watch-state.ts';
import type { Schema } from '../../store/schema.ts';
import type { Watch } from './rows.ts';

/** How long a finished wait stays in the timeline, and a failed one among the problems. */
export const RECENT_WAIT_MS = DAY;

type Health = Pick<Schema['watch_schedules'], 'failures' | 'first'>;
type FinishedColumns = Pick<Watch, 'outcome' | 'expires_at' | 'closed_at'>;
type StatusColumns = FinishedColumns & Pick<Watch, 'phase' | 'revoked' | 'disabled_by'> & Health;

/** One failed check is usually transient, unless no check has succeeded yet. */
const isFailing = ({ failures, first }: Health): boolean =>
  failures >= FAILURES_BEFORE_NOTICE || (failures > 0 && first === 1);

/** Selects the watches whose status is `failing`. The literals let the queries use the partial indexes. */
export const buildFailingFilter = (now: number) => sql<SqlBool>`watches.flow_id in (
  select flow_id from watch_schedules where failures > 0 and active = 1
    and (failures >= ${sql.lit(FAILURES_BEFORE_NOTICE)} or "first" = 1)
) and watches.expires_at + 0 > ${now}`;

export const UNDISMISSED_FAILURE_FILTER = sql<SqlBool>`watches.outcome = 'failed' and watches.dismissed = 0`;

/** Selects the failed waits that count as problems. */
export const buildRecentFailureFilter = (now: number) =>
  sql<SqlBool>`${UNDISMISSED_FAILURE_FILTER} and coalesce(watches.closed_at, 0) > ${now - RECENT_WAIT_MS}`;

export const getFinishedStatus = ({ outcome, expires_at, closed_at }: FinishedColumns) =>
  outcome ?? ((closed_at ?? Infinity) >= expires_at ? 'expired' : 'ended');

export function getWaitStatus(row: StatusColumns, now: number): WaitStatus {
  const state = getWatchState(row, now);
  if (state === 'ended' || state === 'expired') return getFinishedStatus(row);
  if (state !== 'enabled') return state;
  return isFailing(row) ? 'failing' : 'waiting';
}
