import { expressionBuilder, type Expression, type SqlBool } from 'kysely';
import { buildContainsFilter } from '../store/like-pattern.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader } from '../store/store.ts';

const MAX_LISTED_WATCH_IDS = 500;

/**
 * Builds the condition that a row of `watches` has a note that contains `text`. The notes are scanned here, once for
 * all the queries that use the condition. A common word is instead tested per row, since a page fills early.
 */
export async function buildNoteFilter(db: Reader, text: string): Promise<Expression<SqlBool>> {
  const eb = expressionBuilder<Schema, 'watches'>();
  const containsText = buildContainsFilter('note', text, true);
  const rows = await db
    .selectFrom('watch_subscribers')
    .select('flow_id')
    .where('note', 'is not', null)
    .where(containsText)
    .limit(MAX_LISTED_WATCH_IDS + 1)
    .execute();
  const watchIds = rows.map((row) => row.flow_id);
  if (watchIds.length === 0) return eb.lit(false);
  if (watchIds.length <= MAX_LISTED_WATCH_IDS) return eb('flow_id', 'in', watchIds);
  return eb.exists(
    eb
      .selectFrom('watch_subscribers')
      .select('session')
      .whereRef('watch_subscribers.flow_id', '=', 'watches.flow_id')
      .where(containsText),
  );
}
