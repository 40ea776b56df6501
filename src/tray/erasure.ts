import { eraseAuditDetails } from '../access/audit.ts';
import { eraseTrayNotifications } from '../bus/erasure.ts';
import { fromJson, toJson, type Json } from '../core/json.ts';
import { eraseDecisionItems } from '../inbox/erasure.ts';
import type { Tx } from '../store/store.ts';

/**
 * Erases the items of one `kind`, and the copies of their titles and reasons in the audit log, inboxes and unsent
 * notifications. `eraseSubject` returns the subject to keep, or undefined for an item that is not affected. Without
 * `title`, the copied titles stay. The rows stay too, since a run's evidence can point to one.
 */
export async function eraseTrayItems<Subject>(
  tx: Tx,
  kind: string,
  eraseSubject: (subject: Subject) => Subject | undefined,
  title?: string,
): Promise<void> {
  const itemIds = new Set<string>();
  // Subjects can hold whole bundles, so they are read one at a time.
  for (const { id } of await tx.selectFrom('tray_items').select('id').where('kind', '=', kind).execute()) {
    const row = await tx.selectFrom('tray_items').select('subject').where('id', '=', id).executeTakeFirstOrThrow();
    const erasedSubject = eraseSubject(fromJson(row.subject) as Subject);
    if (erasedSubject === undefined) continue;
    itemIds.add(id);
    await tx
      .updateTable('tray_items')
      .set({ subject: toJson(erasedSubject as Json) })
      .where('id', '=', id)
      .execute();
  }
  await eraseAuditDetails(tx, [...itemIds], title);
  await eraseDecisionItems(tx, 'proposal_id', itemIds, title);
  await eraseTrayNotifications(tx, itemIds);
}
