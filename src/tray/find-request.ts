import type { Schema } from '../store/schema.ts';
import type { Reader } from '../store/store.ts';

/** Returns the item, in any status, only if `requesterId` submitted it. */
export function findRequest(
  db: Reader,
  itemId: string,
  requesterId: string,
): Promise<Pick<Schema['tray_items'], 'kind' | 'subject' | 'created_at'> | undefined> {
  return db
    .selectFrom('tray_items')
    .select(['kind', 'subject', 'created_at'])
    .where('id', '=', itemId)
    .where('requester_id', '=', requesterId)
    .executeTakeFirst();
}
