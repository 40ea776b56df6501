import { formatTrayNoticeBody } from '../bus/erasure.ts';
import type { Notifier } from '../bus/notifier.ts';
import type { Caller } from '../contract/caller.ts';
import { Refusal } from '../contract/refusal.ts';
import type { Clock } from '../core/clock.ts';
import { generateId } from '../core/digest.ts';
import { fromJson, toJson, type Json } from '../core/json.ts';
import type { Inbox } from '../inbox/inbox.ts';
import type { Reader, Tx } from '../store/store.ts';
import type { ApprovalHandler } from './approval-handler.ts';
import { notifyRequester } from './decisions.ts';
import { eraseTrayItems } from './erasure.ts';
import { findPendingItem } from './pending-items.ts';
import { addRequestingSession } from './requesting-sessions.ts';

const MAX_PENDING_PER_AGENT = 50;

export interface ApprovalQueue<Subject> {
  /** Returns the new item's id, or the id of the pending item with the same `topic`. */
  submitRequest(tx: Tx, topic: string, subject: Subject, requester: Caller | null): Promise<string>;
  /** Withdraws the pending item with this `topic`, which no longer needs a decision. */
  withdraw(tx: Tx, topic: string): Promise<void>;
  /** Withdraws the items whose subjects are out of date. */
  withdrawIf(tx: Tx, isOutdated: (subject: Subject) => boolean): Promise<void>;
  /** Approves the items that a person has already granted outside the tray, and notifies their requesters. */
  approveIf(tx: Tx, isGranted: (subject: Subject) => boolean | Promise<boolean>): Promise<void>;
  /** Rejects the items that can no longer be approved, and sends `reason` to their requesters. */
  rejectIf(tx: Tx, isRejected: (subject: Subject) => boolean, reason: string): Promise<void>;
  /** Erases text from items of any status. See `eraseTrayItems`. */
  erase(tx: Tx, eraseSubject: (subject: Subject) => Subject | undefined, title?: string): Promise<void>;
}

export interface QueueDependencies {
  clock: Clock;
  inbox: Inbox;
  notifier: Notifier;
}

const selectPendingItems = (db: Reader) => db.selectFrom('tray_items').where('status', '=', 'pending');

async function assertBelowPendingLimit(db: Reader, agentId: string): Promise<void> {
  const pendingItems = await selectPendingItems(db).select('id').where('requester_id', '=', agentId).execute();
  if (pendingItems.length < MAX_PENDING_PER_AGENT) return;
  const message = `${pendingItems.length} of your requests are already pending in the tray. Ask a person to run \`heed tray\`.`;
  throw new Refusal('rate_limited', message);
}

export function createApprovalQueue<Subject>(
  { clock, inbox, notifier }: QueueDependencies,
  kind: string,
  handler: ApprovalHandler<Subject>,
): ApprovalQueue<Subject> {
  const listPendingRows = (db: Reader) => selectPendingItems(db).selectAll().where('kind', '=', kind).execute();

  async function submitRequest(tx: Tx, topic: string, subject: Subject, requester: Caller | null): Promise<string> {
    const existingId = await findPendingItem(tx, kind, topic);
    if (existingId) {
      await addRequestingSession(tx, existingId, requester);
      return existingId;
    }
    if (requester?.role === 'agent') await assertBelowPendingLimit(tx, requester.id);
    const id = generateId('tray', 10);
    const row = { id, kind, topic, subject: toJson(subject as Json), requester_id: requester?.id ?? null };
    await tx
      .insertInto('tray_items')
      .values({ ...row, status: 'pending', created_at: clock.now() })
      .execute();
    await addRequestingSession(tx, id, requester);
    // The operator needs no notification of their own request.
    if ((await notifier.isEnabled(tx)) && requester?.role !== 'operator') {
      const title = handler.isPrivate?.(subject) ? 'A personal matter' : (await handler.buildCard(tx, subject)).title;
      await notifier.enqueueNotice(tx, { kind: 'tray', title: `To decide: ${title}`, body: formatTrayNoticeBody(id) });
    }
    return id;
  }

  async function withdraw(tx: Tx, topic: string): Promise<void> {
    await tx
      .updateTable('tray_items')
      .set({ status: 'withdrawn' })
      .where('status', '=', 'pending')
      .where('kind', '=', kind)
      .where('topic', '=', topic)
      .execute();
  }

  async function closeMatching(
    tx: Tx,
    isMatch: (subject: Subject) => boolean | Promise<boolean>,
    status: 'approved' | 'rejected',
    reason?: string,
  ): Promise<void> {
    for (const row of await listPendingRows(tx)) {
      const subject = fromJson(row.subject) as Subject;
      if (!(await isMatch(subject))) continue;
      await tx.updateTable('tray_items').set({ status }).where('id', '=', row.id).execute();
      const { title } = await handler.buildCard(tx, subject);
      await notifyRequester(tx, inbox, { row, handler }, { status, title, reason });
    }
  }

  return {
    submitRequest,
    withdraw,
    approveIf: (tx, isGranted) => closeMatching(tx, isGranted, 'approved'),
    rejectIf: (tx, isRejected, reason) => closeMatching(tx, isRejected, 'rejected', reason),
    erase: (tx, eraseSubject, title) => eraseTrayItems(tx, kind, eraseSubject, title),
    async withdrawIf(tx, isOutdated) {
      for (const { topic, subject } of await listPendingRows(tx))
        if (isOutdated(fromJson(subject) as Subject)) await withdraw(tx, topic);
    },
  };
}
