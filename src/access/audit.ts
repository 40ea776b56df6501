import type { Caller } from '../contract/caller.ts';
import type { Input, Reply } from '../contract/operations/index.ts';
import { fromJson, isRecord, toJson, type Json } from '../core/json.ts';
import { executeInBatches } from '../store/batches.ts';
import { readNewestFirst } from '../store/page.ts';
import type { Reader, Tx } from '../store/store.ts';

/** The caller and timestamp of an audited action. */
export interface Actor {
  caller: Caller;
  now: number;
}

const selectAuditEntries = (db: Reader) =>
  db
    .selectFrom('audit')
    .innerJoin('principals', 'principals.id', 'actor_id')
    .select(['audit.id', 'at', 'name', 'action', 'subject', 'detail']);

export async function recordAuditEntry(
  tx: Tx,
  actor: Actor,
  action: string,
  subject: string,
  detail: Json = null,
): Promise<void> {
  await tx
    .insertInto('audit')
    .values({ at: actor.now, actor_id: actor.caller.id, action, subject, detail: toJson(detail) })
    .execute();
}

/** Erases the reasons of the decisions on these tray items, and replaces their titles if `title` is given. */
export async function eraseAuditDetails(tx: Tx, itemIds: string[], title?: string): Promise<void> {
  const entries = await executeInBatches(itemIds, (batch) =>
    tx.selectFrom('audit').select(['id', 'detail']).where('subject', 'in', batch),
  );
  for (const entry of entries) {
    const detail = fromJson(entry.detail);
    if (!isRecord(detail)) continue;
    await tx
      .updateTable('audit')
      .set({ detail: toJson({ ...detail, ...(title && { title }), reason: null }) })
      .where('id', '=', entry.id)
      .execute();
  }
}

/** Returns who decided the tray item `itemId`. A private item has no title or reason. */
export async function findTrayDecision(db: Reader, itemId: string): Promise<Reply<'tray.get'>['decision']> {
  const entry = await selectAuditEntries(db)
    .where('subject', '=', itemId)
    .where('action', 'in', ['tray.approve', 'tray.reject', 'tray.dismiss'])
    .orderBy('audit.id', 'desc')
    .limit(1)
    .executeTakeFirst();
  if (!entry) return null;
  const { title = null, reason = null } = (fromJson(entry.detail) ?? {}) as { title?: string; reason?: string | null };
  return { actor: entry.name, at: entry.at, title, reason };
}

/** Returns all entries to an operator, and only the caller's own entries to other people. */
export async function listAuditEntries(
  db: Reader,
  caller: Caller,
  page: Input<'audit.list'>,
): Promise<Reply<'audit.list'>> {
  const unpagedQuery = selectAuditEntries(db).$if(caller.role !== 'operator', (query) =>
    query.where('actor_id', '=', caller.id),
  );
  const { rows, next_cursor } = await readNewestFirst(unpagedQuery, 'audit.id', page, (row) => row.id);
  return {
    entries: rows.map(({ at, name, action, subject, detail }) => ({
      at,
      actor: name,
      action,
      subject,
      detail: fromJson(detail),
    })),
    next_cursor,
  };
}
