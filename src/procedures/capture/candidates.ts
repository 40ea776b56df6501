import { authorizeVaultAccess, type VaultPrincipal } from '../../access/principal-access.ts';
import type { Candidate } from '../../contract/candidate.ts';
import type { Reply } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { Scope } from '../../contract/enums.ts';
import { generateId } from '../../core/digest.ts';
import { fromJson, toJson } from '../../core/json.ts';
import type { Schema } from '../../store/schema.ts';
import type { Reader, Tx } from '../../store/store.ts';
import type { ApprovalQueue, Tray } from '../../tray/tray.ts';
import { findProcedureRow, buildProcedureKey, SHARED_OWNER_ID, type ProcedureKey } from '../catalog/queries.ts';
import type { Proposals } from '../catalog/proposals.ts';
import { validateBundle } from '../format/validate.ts';
import { buildCandidateCard, buildDraftFromCandidate } from './candidate-text.ts';
import { findSimilarProcedureId } from './find-similar-procedure.ts';
import {
  applyFinding,
  deleteOldestUnlisted,
  isSimilarStructure,
  isStrongerFinding,
  loadStoredCandidates,
  MAX_EVIDENCE_REFS,
  saveFinding,
  selectOwnCandidates,
  type Finding,
} from './findings.ts';
import { listPromptTimes } from './list-prompt-times.ts';
import { assertCaptureAllowed, type PersonInVault } from './permissions.ts';
import { meetsMinConfidence, type CaptureThresholds } from './thresholds.ts';

/** The person and session that an observation belongs to, and their vault's thresholds. */
export interface ObservationSource {
  vault_id: string;
  person_id: string;
  session: string;
  provenance: Candidate['provenance'];
  thresholds: CaptureThresholds;
}

type CandidateRequest = Pick<Schema['candidates'], 'candidate_id' | 'vault_id' | 'person_id'>;

const getOwner = (request: CandidateRequest): PersonInVault => ({
  vaultId: request.vault_id,
  personId: request.person_id,
});

const toCandidateRef = (candidateId: string): string => `candidate:${candidateId}`;

export async function requireCandidate(db: Reader, principal: PersonInVault, candidateId: string): Promise<Candidate> {
  const row = await selectOwnCandidates(db, principal)
    .select('record')
    .where('candidate_id', '=', candidateId)
    .executeTakeFirst();
  if (!row)
    throw new Refusal(
      'not_found',
      `There is no candidate ${candidateId} of yours. \`heed flow capture list\` lists them.`,
    );
  const candidate = fromJson(row.record);
  if (candidate.status !== 'pending_review')
    throw new Refusal('state_conflict', `${candidateId} is already ${candidate.status}.`);
  return candidate;
}

/** Suggested procedures. A candidate needs two approvals to become a procedure: its own and its proposal's. */
export class Candidates {
  readonly #proposals: Proposals;
  readonly #approvalQueue: ApprovalQueue<CandidateRequest>;

  constructor(tray: Tray, proposals: Proposals) {
    const loadCandidate = (db: Reader, request: CandidateRequest) =>
      requireCandidate(db, getOwner(request), request.candidate_id);
    this.#proposals = proposals;
    this.#approvalQueue = tray.createQueue<CandidateRequest>('candidate', {
      canDecide: (person, { person_id }) => person.id === person_id,
      isPrivate: () => true,
      async buildCard(db, request) {
        const candidate = await loadCandidate(db, request);
        return buildCandidateCard(candidate, await listPromptTimes(db, getOwner(request), candidate));
      },
      approve: async (tx, request, { caller, now }) => {
        const candidate = await loadCandidate(tx, request);
        if (candidate.merge_into) await this.merge(tx, getOwner(request), candidate, candidate.merge_into);
        else
          await this.promote(
            tx,
            await authorizeVaultAccess(tx, caller, request.vault_id),
            candidate,
            candidate.scope_hint,
            now,
          );
      },
      reject: async (tx, request) => {
        await this.update(tx, { ...(await loadCandidate(tx, request)), status: 'rejected' });
      },
    });
  }

  /** Returns the candidates that `findings` make listed. */
  async recordFindings(
    tx: Tx,
    principal: VaultPrincipal,
    source: ObservationSource,
    findings: Finding[],
  ): Promise<Candidate[]> {
    const listedCandidates: Candidate[] = [];
    for (const finding of findings) {
      const candidate = await this.#recordFinding(tx, principal, source, finding);
      if (candidate) listedCandidates.push(candidate);
    }
    return listedCandidates;
  }

  async #recordFinding(
    tx: Tx,
    principal: VaultPrincipal,
    { provenance, thresholds, ...source }: ObservationSource,
    finding: Finding,
  ): Promise<Candidate | undefined> {
    const storedCandidates = await loadStoredCandidates(tx, principal);
    const similarCandidates = storedCandidates.filter((stored) =>
      isSimilarStructure(stored.structure, finding.structure),
    );
    const existing = similarCandidates.find((stored) => stored.wasRaised) ?? similarCandidates[0];
    const isListed = meetsMinConfidence(finding, thresholds);
    if (existing?.wasRaised) {
      if (existing.record.status === 'pending_review' && isListed && isStrongerFinding(finding, existing))
        await saveFinding(tx, existing, finding);
      return undefined;
    }
    const raisedCount = storedCandidates.filter(
      (stored) => stored.wasRaised && stored.session === source.session,
    ).length;
    if (raisedCount >= thresholds.maxCandidatesPerSession) return undefined;

    const { structure, ...fields } = finding;
    const candidate: Candidate = existing
      ? applyFinding(existing, finding)
      : {
          schema: 'knowtation.flow_candidate/v0',
          candidate_id: generateId('cand', 12),
          scope_hint: 'personal',
          status: 'pending_review',
          provenance,
          ...fields,
          evidence_refs: fields.evidence_refs.slice(0, MAX_EVIDENCE_REFS),
        };
    if (isListed && !candidate.merge_into && finding.draft_steps) {
      const flowId = await findSimilarProcedureId(tx, principal, finding, thresholds.mergeOverlap);
      if (flowId) candidate.merge_into = flowId;
    }
    const { candidate_id } = candidate;
    const row = {
      ...source,
      scope: candidate.scope_hint,
      is_listed: isListed ? 1 : 0,
      structure: toJson(structure),
      record: toJson(candidate),
    } as const;
    await tx
      .insertInto('candidates')
      .values({ candidate_id, ...row })
      .onConflict((conflict) => conflict.column('candidate_id').doUpdateSet(row))
      .execute();
    if (!isListed) {
      if (!existing) await deleteOldestUnlisted(tx, storedCandidates);
      return undefined;
    }
    await this.#approvalQueue.submitRequest(
      tx,
      candidate_id,
      { candidate_id, vault_id: source.vault_id, person_id: source.person_id },
      null,
    );
    return candidate;
  }

  async update(tx: Tx, candidate: Candidate): Promise<Candidate> {
    await tx
      .updateTable('candidates')
      .set({ record: toJson(candidate), ...(candidate.status !== 'pending_review' && { is_listed: 0 }) })
      .where('candidate_id', '=', candidate.candidate_id)
      .execute();
    if (candidate.status !== 'pending_review') await this.#approvalQueue.withdraw(tx, candidate.candidate_id);
    return candidate;
  }

  async merge(tx: Tx, person: PersonInVault, candidate: Candidate, flowId: string): Promise<Candidate> {
    await assertCaptureAllowed(tx, person, candidate.trigger_signal);
    return this.update(tx, { ...candidate, status: `merged_into:${flowId}` });
  }

  /**
   * Erases the title and outline of each candidate that became, or duplicates, one of these deleted procedures.
   * `externalRefs` are those of their proposals. The rows stay, so that the same candidates are not raised again.
   */
  async erase(tx: Tx, procedureKeys: ProcedureKey[], externalRefs: string[]): Promise<void> {
    for (const row of await tx.selectFrom('candidates').select(['vault_id', 'person_id', 'record']).execute()) {
      const { draft_steps: _draftSteps, ...candidate } = fromJson(row.record);
      const { candidate_id, status, merge_into } = candidate;
      const isAffected = procedureKeys.some(
        ({ vault_id, owner_id, flow_id }) =>
          vault_id === row.vault_id &&
          [SHARED_OWNER_ID, row.person_id].includes(owner_id) &&
          (merge_into === flow_id ||
            status === `merged_into:${flow_id}` ||
            (status === 'promoted' && externalRefs.includes(toCandidateRef(candidate_id)))),
      );
      if (!isAffected) continue;
      await this.update(tx, {
        ...candidate,
        suggested_title: 'A candidate for a deleted procedure',
        status: status === 'pending_review' ? 'rejected' : status,
      });
    }
  }

  async promote(
    tx: Tx,
    person: VaultPrincipal,
    candidate: Candidate,
    scope: Scope,
    now: number,
  ): Promise<Reply<'capture.promote'>> {
    const { candidate_id, trigger_signal } = candidate;
    await assertCaptureAllowed(tx, person, trigger_signal);
    const proposalInput = {
      intent: `It was promoted from the candidate ${candidate_id}.`,
      external_ref: toCandidateRef(candidate_id),
    };
    const draft = validateBundle(buildDraftFromCandidate(candidate, scope), now);
    const conflictingRow = await findProcedureRow(tx, buildProcedureKey(person, draft.flow));
    const bundle = conflictingRow
      ? validateBundle(
          buildDraftFromCandidate(candidate, scope, `${draft.flow.flow_id.slice(0, 56)}_${candidate_id.slice(-8)}`),
          now,
        )
      : draft;
    const proposal = await this.#proposals.propose(tx, person, bundle, proposalInput, now);
    await this.update(tx, { ...candidate, status: 'promoted' });
    return proposal;
  }
}
