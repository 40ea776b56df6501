import type { PersonNotice } from '../contract/person-notice.ts';
import { toCanonicalJson, fromJson, toJson } from '../core/json.ts';
import type { Tx } from '../store/store.ts';

export const formatTrayNoticeBody = (itemId: string): string => `heed tray ${itemId}`;

/** `rewrite` returns the message to send instead, or undefined to delete it. */
async function rewriteNotifications(tx: Tx, rewrite: (notice: PersonNotice) => PersonNotice | undefined) {
  for (const { id, message } of await tx.selectFrom('notifications').select(['id', 'message']).execute()) {
    const notice = rewrite(fromJson(message));
    if (!notice) await tx.deleteFrom('notifications').where('id', '=', id).execute();
    else if (toJson(notice) !== message)
      await tx
        .updateTable('notifications')
        .set({ message: toJson(notice) })
        .where('id', '=', id)
        .execute();
  }
}

/** Deletes the unsent notifications that ask for a decision on these tray items. */
export function eraseTrayNotifications(tx: Tx, itemIds: ReadonlySet<string>): Promise<void> {
  const bodies = new Set(itemIds.values().map(formatTrayNoticeBody));
  return rewriteNotifications(tx, (notice) => (notice.kind === 'tray' && bodies.has(notice.body) ? undefined : notice));
}

/** Removes inbox items from unsent notifications. Those name no watch, so `itemTitles` identifies the items. */
export function eraseItemNotifications(tx: Tx, itemTitles: string[]): Promise<void> {
  return rewriteNotifications(tx, (notice) => {
    if (notice.kind === 'watch' && itemTitles.includes(notice.title)) return { ...notice, title: '[erased]', body: '' };
    if (notice.kind !== 'untaken') return notice;
    return { ...notice, body: itemTitles.reduce((body, title) => body.replaceAll(title, '[erased]'), notice.body) };
  });
}

/** Only an `expired` event carries parameters. Empties those of the watches that no longer have a row. */
export async function eraseOrphanedEventParams(tx: Tx): Promise<void> {
  const events = await tx
    .selectFrom('outbox')
    .select(['id', 'body', 'published_at'])
    .where('name', '=', 'flow_instance_expired')
    .execute();
  for (const { id, body: bodyJson, published_at } of events) {
    const body = fromJson(bodyJson);
    if (await tx.selectFrom('watches').select('flow_id').where('flow_id', '=', body.flow_id).executeTakeFirst())
      continue;
    // The bus already has the digest of a published body, so that body cannot be changed.
    if (published_at !== null) await tx.deleteFrom('outbox').where('id', '=', id).execute();
    else
      await tx
        .updateTable('outbox')
        .set({ body: toCanonicalJson({ ...body, params: {} }) })
        .where('id', '=', id)
        .execute();
  }
}
