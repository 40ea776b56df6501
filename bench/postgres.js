// W1 with Heed's store on PostgreSQL.
import { reportResult } from './measure.js';
import { postgresSkipReason, withDatabase } from './postgres-database.js';
import { measureSpeeds } from './w1-speed.js';
import { withHeed } from './w1.js';

export const HEED_ON_POSTGRES = 'Heed on PostgreSQL';

/** Does not call `callback` if PostgreSQL is missing. */
export function withHeedOnPostgres(callback) {
  if (postgresSkipReason) return reportResult(HEED_ON_POSTGRES, `skipped: ${postgresSkipReason}`);
  return withDatabase((database_url) => withHeed(callback, { database_url }));
}

export const benchmarkPostgres = () => withHeedOnPostgres((probe) => measureSpeeds({ [HEED_ON_POSTGRES]: probe }));
