import type { TrayItem } from '../contract/operations/tray.ts';
import { Refusal } from '../contract/refusal.ts';
import { sha256 } from '../core/digest.ts';
import { fromJson } from '../core/json.ts';
import type { Reader } from '../store/store.ts';
import type { ApprovalHandler } from './approval-handler.ts';
import type { VisibleItem } from './visible-items.ts';

/** A card without its own revision is identified by its text, which may depend on state outside its subject. */
export async function buildCardWithRevision(db: Reader, handler: ApprovalHandler<unknown>, subject: unknown) {
  const card = await handler.buildCard(db, subject);
  return { ...card, revision: card.revision ?? sha256(`${card.title}\n${card.text}`) };
}

export async function buildTrayItem(db: Reader, { row, handler }: VisibleItem): Promise<TrayItem> {
  const subject = fromJson(row.subject);
  const requested_by = row.requester_id === null ? null : { id: row.requester_id, name: row.name ?? '' };
  const card = await buildCardWithRevision(db, handler, subject);
  return { id: row.id, kind: row.kind, ...card, subject, requested_by, created_at: row.created_at };
}

/** Returns the message with which an approval would be refused now. */
export async function findApprovalError(db: Reader, { row, handler }: VisibleItem): Promise<string | null> {
  try {
    await handler.assertApprovable?.(db, fromJson(row.subject), row.requester_id);
    return null;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}
