import { sql, type SelectQueryBuilder, type StringReference } from 'kysely';
import { Refusal } from '../contract/refusal.ts';

export interface Page<Row> {
  rows: Row[];
  next_cursor: string | null;
}

/** `rows` must come from a query with a limit of `limit + 1`. */
export function toPage<Row>(rows: Row[], limit: number, getCursor: (row: Row) => string | number): Page<Row> {
  const lastRow = rows.length > limit ? rows[limit - 1] : undefined;
  return { rows: rows.slice(0, limit), next_cursor: lastRow === undefined ? null : String(getCursor(lastRow)) };
}

export const createCursorError = (): Refusal =>
  new Refusal('invalid_params', 'cursor must be the next_cursor of an earlier reply.', { field: 'cursor' });

function parseIntegerCursor(cursor: string): number {
  if (/^\d{1,15}$/.test(cursor)) return Number(cursor);
  throw createCursorError();
}

/** Returns the exclusive upper bound for the next page of a descending list. */
const parseDescendingCursor = (cursor: string | undefined): number =>
  cursor === undefined ? Number.MAX_SAFE_INTEGER : parseIntegerCursor(cursor);

export const parseOffsetCursor = (cursor = '0'): number => parseIntegerCursor(cursor);

/** Reads one page of an ordered `query` that has no single sort key. A new row can repeat a row on the next page. */
export async function readOffsetPage<Schema, Table extends keyof Schema, Row>(
  query: SelectQueryBuilder<Schema, Table, Row>,
  { limit, cursor }: { limit: number; cursor?: string | undefined },
): Promise<Page<Row>> {
  const offset = parseOffsetCursor(cursor);
  const rows = await query
    .limit(limit + 1)
    .offset(offset)
    .execute();
  return toPage<Row>(rows, limit, () => offset + limit);
}

/** Reads one page of `query` in descending order of the integer `column`, which `getCursor` reads from a row. */
export async function readNewestFirst<Schema, Table extends keyof Schema, Row>(
  query: SelectQueryBuilder<Schema, Table, Row>,
  column: StringReference<Schema, Table>,
  { limit, cursor }: { limit: number; cursor?: string | undefined },
  getCursor: (row: NoInfer<Row>) => number,
): Promise<Page<Row>> {
  const rows = await query
    .where(sql.ref<number>(column), '<', parseDescendingCursor(cursor))
    .orderBy(column, 'desc')
    .limit(limit + 1)
    .execute();
  return toPage<Row>(rows, limit, getCursor);
}
