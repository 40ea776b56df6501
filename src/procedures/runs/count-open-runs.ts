import type { Reader } from '../../store/store.ts';

export async function countOpenRuns(db: Reader, procedureRowId: number): Promise<number> {
  const { count } = await db
    .selectFrom('runs')
    .select((eb) => eb.fn.countAll<number>().as('count'))
    .where('is_open', '=', 1)
    .where('procedure_id', '=', procedureRowId)
    .executeTakeFirstOrThrow();
  return count;
}
