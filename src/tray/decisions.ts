import { recordAuditEntry, type Actor } from '../access/audit.ts';
import { loadPrincipalAccess } from '../access/principal-access.ts';
import { isAgentId } from '../contract/caller.ts';
import type { Input, Reply } from '../contract/operations/index.ts';
import { Refusal } from '../contract/refusal.ts';
import { fromJson } from '../core/json.ts';
import type { Inbox } from '../inbox/inbox.ts';
import type { Schema } from '../store/schema.ts';
import type { Tx } from '../store/store.ts';
import type { ApprovalHandler, HandlersByKind } from './approval-handler.ts';
import { buildCardWithRevision } from './cards.ts';
import { listRequestingSessions } from './requesting-sessions.ts';

export async function decideItem(
  tx: Tx,
  inbox: Inbox,
  handlersByKind: HandlersByKind,
  actor: Actor,
  { id, approve, reason, revision }: Input<'tray.decide'>,
): Promise<Reply<'tray.decide'>> {
  const row = await tx.selectFrom('tray_items').selectAll().where('id', '=', id).forUpdate().executeTakeFirst();
  const handler = row && handlersByKind.get(row.kind);
  if (!row || !handler?.canDecide(await loadPrincipalAccess(tx, actor.caller), fromJson(row.subject)))
    throw new Refusal(
      'not_found',
      `The tray has no item ${id} that you can decide. \`heed tray\` lists the pending items.`,
    );
  if (row.status === 'withdrawn')
    throw new Refusal('state_conflict', `${id} was already withdrawn, because its subject changed after the request.`);
  if (row.status !== 'pending') throw new Refusal('state_conflict', `${id} was already ${row.status}.`);

  const status = approve ? 'approved' : 'rejected';
  const subject = fromJson(row.subject);
  const { title, revision: currentRevision } = await buildCardWithRevision(tx, handler, subject);
  if (approve && revision !== undefined && revision !== currentRevision)
    throw new Refusal('state_conflict', `${id} has changed since it was displayed. Review it again.`);
  await tx.updateTable('tray_items').set({ status }).where('id', '=', id).execute();
  await (approve
    ? handler.approve(tx, subject, actor, row.requester_id, reason)
    : handler.reject?.(tx, subject, actor, reason));
  await recordAuditEntry(
    tx,
    actor,
    handler.isNotice ? 'tray.dismiss' : `tray.${approve ? 'approve' : 'reject'}`,
    id,
    handler.isPrivate?.(subject) ? null : { title, reason: reason ?? null },
  );
  await notifyRequester(tx, inbox, { row, handler }, { status, title, reason });
  return { id, status, title };
}

export async function notifyRequester(
  tx: Tx,
  inbox: Inbox,
  { row, handler }: { row: Schema['tray_items']; handler: ApprovalHandler<unknown> },
  { status, title, reason = '' }: { status: 'approved' | 'rejected'; title: string; reason: string | undefined },
): Promise<void> {
  if (row.requester_id === null || !isAgentId(row.requester_id)) return;
  for (const session of await listRequestingSessions(tx, row.id))
    await inbox.deliverDecision(tx, row.requester_id, {
      title: `${status === 'approved' ? 'Approved' : 'Rejected'}: ${title}`,
      body: reason,
      data: { proposal_id: row.id, status },
      note: handler.getRequesterNote?.(fromJson(row.subject)),
      session,
    });
}
