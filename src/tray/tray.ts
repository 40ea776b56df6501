import { findTrayDecision } from '../access/audit.ts';
import type { Notifier } from '../bus/notifier.ts';
import type { Caller } from '../contract/caller.ts';
import type { Input, OperationHandlers, Reply } from '../contract/operations/index.ts';
import type { TrayItem, trayOperations } from '../contract/operations/tray.ts';
import { fromJson } from '../core/json.ts';
import type { Inbox } from '../inbox/inbox.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Reader, Store } from '../store/store.ts';
import type { ApprovalHandler } from './approval-handler.ts';
import { createApprovalQueue, type ApprovalQueue, type QueueDependencies } from './approval-queue.ts';
import { buildTrayItem, findApprovalError } from './cards.ts';
import { decideItem } from './decisions.ts';
import { listVisibleItems, loadVisibleItem, type VisibleItem } from './visible-items.ts';

export type { ApprovalQueue };

async function refreshItem({ row, handler }: VisibleItem): Promise<void> {
  if (row.status === 'pending') await handler.refresh?.(fromJson(row.subject));
}

/** The queue of requests that need a person's decision. */
export class Tray {
  readonly #dependencies: QueueDependencies & { store: Store };
  readonly #handlersByKind = new Map<string, ApprovalHandler<unknown>>();

  constructor({ store, clock }: Runtime, inbox: Inbox, notifier: Notifier) {
    this.#dependencies = { store, clock, inbox, notifier };
  }

  createQueue<Subject>(kind: string, handler: ApprovalHandler<Subject>): ApprovalQueue<Subject> {
    this.#handlersByKind.set(kind, handler);
    return createApprovalQueue(this.#dependencies, kind, handler);
  }

  createHandlers(): OperationHandlers<typeof trayOperations> {
    const { store, clock, inbox } = this.#dependencies;
    const handlersByKind = this.#handlersByKind;
    const readItems = async (caller: Caller, filter: Omit<Input<'tray.list'>, 'refresh'>): Promise<VisibleItem[]> =>
      (await store.read((db) => listVisibleItems(db, handlersByKind, caller, filter))).rows;
    return {
      'tray.list': async (input, { caller }) => {
        // A failure is reported when the item is approved, and must not hide the other items.
        if (input.refresh) await Promise.allSettled((await readItems(caller, input)).map(refreshItem));
        return store.read((db) => this.#listItems(db, caller, input));
      },
      'tray.get': async ({ id, refresh }, { caller }) => {
        if (refresh) {
          const item = await store.read((db) => loadVisibleItem(db, handlersByKind, caller, id));
          await Promise.allSettled([refreshItem(item)]);
        }
        return store.read((db) => this.#getItem(db, caller, id));
      },
      'tray.count': async (_input, { caller }) => ({ count: (await readItems(caller, { limit: Infinity })).length }),
      'tray.decide': async (input, { caller }) => {
        if (input.approve) await Promise.all((await readItems(caller, { id: input.id, limit: 1 })).map(refreshItem));
        return store.write((tx) => decideItem(tx, inbox, handlersByKind, { caller, now: clock.now() }, input));
      },
    };
  }

  async #listItems(db: Reader, caller: Caller, input: Input<'tray.list'>): Promise<Reply<'tray.list'>> {
    const { rows, next_cursor } = await listVisibleItems(db, this.#handlersByKind, caller, input);
    const items: TrayItem[] = [];
    for (const visibleItem of rows) items.push(await buildTrayItem(db, visibleItem));
    return { items, next_cursor };
  }

  async #getItem(db: Reader, caller: Caller, id: string): Promise<Reply<'tray.get'>> {
    const visibleItem = await loadVisibleItem(db, this.#handlersByKind, caller, id);
    const { row, canDecide } = visibleItem;
    const isPending = row.status === 'pending';
    return {
      kind: row.kind,
      subject: fromJson(row.subject),
      status: row.status,
      can_decide: canDecide,
      approval_error: isPending && canDecide ? await findApprovalError(db, visibleItem) : null,
      item: isPending ? await buildTrayItem(db, visibleItem) : null,
      decision: isPending ? null : await findTrayDecision(db, id),
    };
  }
}
