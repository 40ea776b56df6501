import type { VaultPrincipal } from '../../access/principal-access.ts';
import type { Caller } from '../../contract/caller.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import type { Bundle } from '../../contract/procedure.ts';
import { sha256 } from '../../core/digest.ts';
import { toJson } from '../../core/json.ts';
import { insertMissing } from '../../store/batches.ts';
import type { Reader, Tx } from '../../store/store.ts';
import type { ApprovalQueue, Tray } from '../../tray/tray.ts';
import {
  applyProposedChange,
  assertContentChanged,
  buildSuccessorBundle,
  canApproveChange,
  buildSaveChange,
  type ProposedChange,
} from './proposed-changes.ts';
import { assertApprovable } from './approval-checks.ts';
import { serializeBundleContent, toErasedBundle } from '../format/bundle.ts';
import { listBundleWarnings } from '../format/warnings.ts';
import { buildProcedureKey, SHARED_OWNER_ID, type ProcedureRow, type ProcedureKey } from './queries.ts';
import { assertPathPointer } from '../runs/path-pointers.ts';
import { resolveProposalBase } from './proposal-base.ts';
import { buildProcedureCard, type ProcedureProposal } from './proposal-card.ts';
import type { VersionApproval } from './versions.ts';

/** Both methods run in the transaction that changes the procedures. An error rolls the change back. */
export interface ProcedureChangeListener {
  /** Called after each change. `previousRow` is undefined for a new procedure. */
  handleChange(tx: Tx, change: ProposedChange, previousRow: ProcedureRow | undefined): Promise<void>;
  /** Called once for a group of changes that deletes procedures, after every `handleChange`. */
  handleDeletions(tx: Tx): Promise<void>;
}

/** The hash omits each bundle's timestamp and lineage, so repeated proposals of one change are equal. */
export function hashProposedChanges(amendments: ProposedChange[]): string {
  const normalizedChanges = amendments.map((change) =>
    change.action === 'save'
      ? { ...change, bundle: [change.bundle.flow.version, serializeBundleContent(change.bundle)] }
      : change,
  );
  return sha256(toJson(normalizedChanges));
}

/** Heed derives these proposals from files or from its starters, and can derive them again. */
const isDerived = ({ origin }: ProcedureProposal): boolean => origin !== 'edit' && origin !== 'import';

const includesProcedure = (procedureKeys: ProcedureKey[], { vault_id, flow_id, owner_id }: ProcedureKey): boolean =>
  procedureKeys.some((key) => key.flow_id === flow_id && key.vault_id === vault_id && key.owner_id === owner_id);

export const includesAnyProcedure = ({ amendments }: ProcedureProposal, procedureKeys: ProcedureKey[]): boolean =>
  amendments.some((change) => includesProcedure(procedureKeys, change));

export async function isTopicDeclined(db: Reader, topic: string): Promise<boolean> {
  const row = await db.selectFrom('rejected_proposals').select('topic').where('topic', '=', topic).executeTakeFirst();
  return row !== undefined;
}

export const isChangeDeclined = (db: Reader, change: ProposedChange): Promise<boolean> =>
  isTopicDeclined(db, hashProposedChanges([change]));

/** Submits, approves and applies proposals. Every change to a procedure goes through this class. */
export class Proposals {
  readonly approvalQueue: ApprovalQueue<ProcedureProposal>;
  readonly #listener: ProcedureChangeListener;

  constructor(tray: Tray, listener: ProcedureChangeListener) {
    this.#listener = listener;
    this.approvalQueue = tray.createQueue<ProcedureProposal>('procedure', {
      canDecide: (person, { amendments }) => amendments.every((change) => canApproveChange(person, change)),
      isPrivate: ({ amendments }) => amendments.some(({ owner_id }) => owner_id !== SHARED_OWNER_ID),
      buildCard: buildProcedureCard,
      assertApprovable,
      approve: async (tx, proposal, { caller, now }, requesterId) => {
        const { amendments } = proposal;
        await assertApprovable(tx, proposal, requesterId);
        const approval = { now, proposerId: requesterId, approverId: caller.id };
        for (const change of amendments) await this.#applyChange(tx, change, approval);
        const topic = hashProposedChanges(amendments);
        await this.approvalQueue.approveIf(
          tx,
          (otherProposal) =>
            includesAnyProcedure(otherProposal, amendments) && hashProposedChanges(otherProposal.amendments) === topic,
        );
        // The next sync or start resubmits these proposals, if the changes still apply.
        await this.approvalQueue.withdrawIf(
          tx,
          (otherProposal) => isDerived(otherProposal) && includesAnyProcedure(otherProposal, amendments),
        );
        if (amendments.some(({ action }) => action === 'delete')) await listener.handleDeletions(tx);
      },
      async reject(tx, proposal) {
        const declineTopics =
          proposal.declineTopics ?? proposal.amendments.map((change) => hashProposedChanges([change]));
        await insertMissing(
          tx,
          'rejected_proposals',
          isDerived(proposal) ? declineTopics.map((topic) => ({ topic })) : [],
        );
      },
    });
  }

  /** Applies deletions that need no approval. */
  async applyDeletions(tx: Tx, deletions: ProposedChange[], now: number): Promise<void> {
    for (const deletion of deletions) await this.#applyChange(tx, deletion, { now });
    await this.#listener.handleDeletions(tx);
  }

  async #applyChange(tx: Tx, change: ProposedChange, approval: VersionApproval): Promise<void> {
    const previousRow = await applyProposedChange(tx, change, approval);
    await this.#listener.handleChange(tx, change, previousRow);
  }

  /** Closes and erases every proposal for these deleted procedures. Returns the `external_ref` values that they had. */
  async erase(tx: Tx, procedureKeys: ProcedureKey[]): Promise<string[]> {
    const isAffected = (proposal: ProcedureProposal): boolean => includesAnyProcedure(proposal, procedureKeys);
    const externalRefs: string[] = [];
    await this.approvalQueue.withdrawIf(tx, (proposal) => isDerived(proposal) && isAffected(proposal));
    await this.approvalQueue.erase(tx, (proposal) => {
      if (!isAffected(proposal)) return undefined;
      const amendments = proposal.amendments.map((change) => {
        if (change.action !== 'save' || !includesProcedure(procedureKeys, change)) return change;
        const externalRef = change.bundle.lineage?.external_ref;
        if (externalRef) externalRefs.push(externalRef);
        return { ...change, bundle: toErasedBundle(change.bundle) };
      });
      return { ...proposal, intent: '', amendments };
    });
    await this.approvalQueue.rejectIf(tx, isAffected, 'The procedure was deleted, and its id cannot be used again.');
    return externalRefs;
  }

  async submitChange(
    tx: Tx,
    requester: Caller,
    origin: ProcedureProposal['origin'],
    intent: string,
    change: ProposedChange,
  ): Promise<Reply<'procedure.propose'>> {
    const amendments = [change];
    const proposal_id = await this.approvalQueue.submitRequest(
      tx,
      `${requester.id} ${hashProposedChanges(amendments)}`,
      { origin, intent, amendments },
      requester,
    );
    const warnings = change.action === 'save' ? listBundleWarnings(change.bundle) : [];
    return {
      schema: 'knowtation.flow_proposal/v0',
      proposal_id,
      flow_id: change.flow_id,
      status: 'proposed',
      ...(warnings.length > 0 && { warnings }),
    };
  }

  async propose(
    tx: Tx,
    principal: VaultPrincipal,
    bundle: Bundle,
    input: Pick<Input<'procedure.propose'>, 'intent' | 'base_state_id' | 'external_ref'>,
    now: number,
  ) {
    assertPathPointer('external_ref', input.external_ref);
    const baseStateId = input.base_state_id ?? null;
    const { currentVersion, isShare } = await resolveProposalBase(tx, principal, bundle.flow, baseStateId);
    assertContentChanged(currentVersion, bundle);
    return this.submitChange(
      tx,
      principal,
      isShare ? 'share' : 'edit',
      input.intent,
      await buildSaveChange(
        tx,
        buildProcedureKey(principal, bundle.flow),
        buildSuccessorBundle(bundle, currentVersion, now, input.external_ref),
        currentVersion,
      ),
    );
  }
}
