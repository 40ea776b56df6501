import type { Actor } from '../access/audit.ts';
import type { PrincipalAccess } from '../access/principal-access.ts';
import type { TrayItem } from '../contract/operations/tray.ts';
import type { Reader, Tx } from '../store/store.ts';

/** Displays and decides one kind of tray item. `Subject` is the value passed to `submitRequest`. */
export interface ApprovalHandler<Subject> {
  /** If true, an item only informs, and either decision is recorded as its dismissal. */
  isNotice?: boolean;
  /** An item is also hidden from a person who cannot decide it. */
  canDecide(person: PrincipalAccess, subject: Subject): boolean;
  /** If true, the title and reason are omitted from the audit log, which the operator can read. */
  isPrivate?(subject: Subject): boolean;
  /** Brings the subject up to date before its card is shown or approved. Runs outside any transaction. */
  refresh?(subject: Subject): Promise<void>;
  buildCard(db: Reader, subject: Subject): Promise<Pick<TrayItem, 'title' | 'text' | 'detail'> & { revision?: string }>;
  /** Throws the refusal that `approve` would throw now, so that the card can give it instead of offering approval. */
  assertApprovable?(db: Reader, subject: Subject, requesterId: string | null): Promise<unknown>;
  approve(
    tx: Tx,
    subject: Subject,
    actor: Actor,
    requesterId: string | null,
    reason: string | undefined,
  ): Promise<void>;
  reject?(tx: Tx, subject: Subject, actor: Actor, reason: string | undefined): Promise<void>;
  /** Returns the next step for the requesting agent. */
  getRequesterNote?(subject: Subject): string;
}

export type HandlersByKind = ReadonlyMap<string, ApprovalHandler<unknown>>;
