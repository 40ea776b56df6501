import type { WatchState } from '../contract/operations/watches.ts';
import type { Schema } from '../store/schema.ts';

type WatchStateColumns = Pick<Schema['watches'], 'phase' | 'disabled_by' | 'revoked' | 'expires_at'>;

/** Neither ended nor expired. A live watch counts toward the quotas, even while disabled or revoked. */
export function isWatchLive(watch: Pick<WatchStateColumns, 'phase' | 'expires_at'>, now: number): boolean {
  return watch.phase === 'open' && watch.expires_at > now;
}

export function getWatchState(watch: WatchStateColumns, now: number): WatchState {
  if (!isWatchLive(watch, now)) return watch.phase === 'ended' ? 'ended' : 'expired';
  if (watch.revoked) return 'revoked';
  return watch.disabled_by ? 'disabled' : 'enabled';
}

/** Live, and neither revoked nor disabled. */
export const isWatchEnabled = (watch: WatchStateColumns, now: number): boolean =>
  getWatchState(watch, now) === 'enabled';
