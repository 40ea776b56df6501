import { loadPrincipalAccess } from '../access/principal-access.ts';
import type { Caller } from '../contract/caller.ts';
import type { Input } from '../contract/operations/index.ts';
import { Refusal } from '../contract/refusal.ts';
import { fromJson } from '../core/json.ts';
import { toPage, type Page } from '../store/page.ts';
import type { Schema } from '../store/schema.ts';
import type { Reader } from '../store/store.ts';
import type { ApprovalHandler, HandlersByKind } from './approval-handler.ts';

type TrayItemRow = Schema['tray_items'];

export interface VisibleItem {
  /** `name` is that of the requester. */
  row: TrayItemRow & { name: string | null };
  handler: ApprovalHandler<unknown>;
}

const selectItemsWithRequester = (db: Reader) =>
  db
    .selectFrom('tray_items')
    .leftJoin('principals', 'principals.id', 'requester_id')
    .selectAll('tray_items')
    .select('name');

export async function listVisibleItems(
  db: Reader,
  handlersByKind: HandlersByKind,
  caller: Caller,
  { id, submitted, limit, cursor }: Omit<Input<'tray.list'>, 'refresh'>,
): Promise<Page<VisibleItem>> {
  const getCursor = (row: TrayItemRow): string => `${String(row.created_at).padStart(16, '0')}.${row.id}`;
  const pendingRows = await selectItemsWithRequester(db)
    .where('status', '=', 'pending')
    .$if(submitted === true, (query) => query.where('requester_id', '=', caller.id))
    .$if(id !== undefined, (query) => query.where('tray_items.id', '=', id ?? ''))
    .orderBy('tray_items.created_at')
    .orderBy('tray_items.id')
    .execute();
  const person = await loadPrincipalAccess(db, caller);
  const visibleItems = pendingRows.flatMap((row) => {
    const handler = handlersByKind.get(row.kind);
    if (!handler || getCursor(row) <= (cursor ?? '')) return [];
    const canDecide = handler.canDecide(person, fromJson(row.subject));
    return (submitted ? !canDecide : canDecide) ? { row, handler } : [];
  });
  return toPage(visibleItems, limit, ({ row }) => getCursor(row));
}

/** Another person's private item gives the same error as a nonexistent one. */
export async function loadVisibleItem(
  db: Reader,
  handlersByKind: HandlersByKind,
  caller: Caller,
  id: string,
): Promise<VisibleItem & { canDecide: boolean }> {
  const row = await selectItemsWithRequester(db).where('tray_items.id', '=', id).executeTakeFirst();
  const handler = row && handlersByKind.get(row.kind);
  if (handler) {
    const subject = fromJson(row.subject);
    const canDecide = handler.canDecide(await loadPrincipalAccess(db, caller), subject);
    if (canDecide || row.requester_id === caller.id) return { row, handler, canDecide };
    if (!handler.isPrivate?.(subject))
      throw new Refusal(
        'not_permitted',
        `Deciding ${id} needs a role, scope or vault that you do not have. Your role is ${caller.role}.`,
      );
  }
  throw new Refusal('not_found', `The tray has no item ${id} that you can see. Check the id.`);
}
