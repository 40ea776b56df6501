import type { Reader, Tx } from '../store/store.ts';

const SEQUENCE_FLOOR_SETTING = 'sequence floor';

/**
 * A new watch's `seq` starts above this value. It is 0 until a restore, after which the bus and its consumers may hold
 * events of a watch that the store lacks.
 */
export async function loadSequenceFloor(db: Reader): Promise<number> {
  const row = await db
    .selectFrom('settings')
    .select('value')
    .where('name', '=', SEQUENCE_FLOOR_SETTING)
    .executeTakeFirst();
  return Number(row?.value ?? 0);
}

export async function saveSequenceFloor(tx: Tx, floor: number): Promise<void> {
  await tx.deleteFrom('settings').where('name', '=', SEQUENCE_FLOOR_SETTING).execute();
  await tx
    .insertInto('settings')
    .values({ name: SEQUENCE_FLOOR_SETTING, value: String(floor) })
    .execute();
}
