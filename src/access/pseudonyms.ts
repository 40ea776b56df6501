import { generateId, sha256 } from '../core/digest.ts';
import { insertMissing } from '../store/batches.ts';
import type { Tx } from '../store/store.ts';

/** Returns a hash function salted per store, so that its output identifies nobody outside this store. */
export async function createPseudonymizer(tx: Tx): Promise<(text: string) => string> {
  const selectSalt = () => tx.selectFrom('settings').select('value').where('name', '=', 'salt');
  if (!(await selectSalt().executeTakeFirst()))
    await insertMissing(tx, 'settings', [{ name: 'salt', value: generateId('salt', 32) }]);
  const { value: salt } = await selectSalt().executeTakeFirstOrThrow();
  return (text) => sha256(`${salt} ${text}`);
}
