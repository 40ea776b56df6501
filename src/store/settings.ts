import { prepareQuery } from './prepared.ts';
import type { Reader, Tx } from './store.ts';

const selectSetting = prepareQuery((db, { name }: { name: string }) =>
  db.selectFrom('settings').select('value').where('name', '=', name),
);

export const readSetting = async (db: Reader, name: string): Promise<string | undefined> =>
  (await selectSetting(db, { name }))[0]?.value;

export async function writeSetting(tx: Tx, name: string, value: string): Promise<void> {
  await tx
    .insertInto('settings')
    .values({ name, value })
    .onConflict((conflict) => conflict.column('name').doUpdateSet({ value }))
    .execute();
}
