import { sql } from 'kysely';
import { prepareQuery } from '../store/prepared.ts';
import type { Reader } from '../store/store.ts';

const selectPendingItem = prepareQuery((db, { kind, topic }: { kind: string; topic: string }) =>
  db
    .selectFrom('tray_items')
    .select('id')
    // A literal, so that the planner can use the partial index.
    .where('status', '=', sql.lit('pending' as const))
    .where('kind', '=', kind)
    .where('topic', '=', topic),
);

export const findPendingItem = async (db: Reader, kind: string, topic: string): Promise<string | undefined> =>
  (await selectPendingItem(db, { kind, topic }))[0]?.id;
