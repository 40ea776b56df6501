import { listOpenGates } from '../../access/gates.ts';
import { loadPrincipalAccess, type VaultPrincipal } from '../../access/principal-access.ts';
import { createPseudonymizer } from '../../access/pseudonyms.ts';
import { findVault } from '../../access/vaults.ts';
import { GUEST } from '../../contract/caller.ts';
import type { captureOperations } from '../../contract/operations/capture.ts';
import type { OperationHandlers } from '../../contract/operations/index.ts';
import { sha256 } from '../../core/digest.ts';
import { fromJson } from '../../core/json.ts';
import { readNewestFirst } from '../../store/page.ts';
import type { Runtime } from '../../store/runtime.ts';
import type { Tx } from '../../store/store.ts';
import { requireProcedure } from '../catalog/queries.ts';
import { createVaultHandlerWrappers } from '../catalog/vault-access.ts';
import type { RunStep } from '../runs/run.ts';
import { extractSearchTerms } from '../format/search-terms.ts';
import { requireCandidate, type Candidates, type ObservationSource } from './candidates.ts';
import { selectOwnCandidates, type Finding } from './findings.ts';
import { extendSequence, recordOccurrence } from './observations.ts';
import { assertCaptureAllowed, isExtractionEnabled, saveExtractionPreference } from './permissions.ts';
import { getCaptureThresholds } from './thresholds.ts';

async function buildObservationSource(
  tx: Tx,
  principal: VaultPrincipal,
  session: string,
  harness: string,
): Promise<ObservationSource> {
  const pseudonymize = await createPseudonymizer(tx);
  return {
    vault_id: principal.vaultId,
    person_id: principal.personId,
    session: pseudonymize(session),
    provenance: { actor: pseudonymize(principal.id), harness },
    thresholds: getCaptureThresholds((await findVault(tx, principal.vaultId))?.policy ?? {}),
  };
}

/** Records a rejected sign-off. Steps with the same `owned_job` count as one step across versions. */
export async function recordSignOffRejection(
  tx: Tx,
  candidates: Candidates,
  { run: { row, record }, step }: RunStep,
  now: number,
): Promise<void> {
  if (!(await listOpenGates(tx)).includes('capture') || (await findVault(tx, row.vault_id))?.policy.forbid_capture)
    return;
  const principal = { ...(await loadPrincipalAccess(tx, { ...GUEST, id: row.runner_id })), vaultId: row.vault_id };
  const source = await buildObservationSource(tx, principal, row.run_id, record.provenance.harness);
  const findings = await recordOccurrence(
    tx,
    source,
    'review_debt',
    sha256(`${row.procedure_id} ${step.owned_job}`),
    now,
  );
  const stepFields = {
    suggested_title: `Step ${step.ordinal} of ${row.flow_id} needs better proof`,
    scope_hint: row.scope,
    merge_into: row.flow_id,
    evidence_refs: [step.step_id, row.run_id],
  };
  await candidates.recordFindings(
    tx,
    principal,
    source,
    findings.map((finding) => ({ ...finding, ...stepFields })),
  );
}

export function createCaptureHandlers(
  { store, clock }: Runtime,
  candidates: Candidates,
): OperationHandlers<typeof captureOperations> {
  const { withReadAccess, withWriteAccess } = createVaultHandlerWrappers(store);
  return {
    'capture.observe': withWriteAccess(
      async (tx, principal, { session, harness, sequence, instructions, corrections }) => {
        await assertCaptureAllowed(tx, principal);
        const source = await buildObservationSource(tx, principal, session, harness);
        const findings = sequence.length > 0 ? await extendSequence(tx, source, sequence, clock.now()) : [];
        for (const hash of corrections)
          findings.push(...(await recordOccurrence(tx, source, 'repeated_correction', hash, clock.now())));
        for (const hash of instructions)
          findings.push(...(await recordOccurrence(tx, source, 're_explanation', hash, clock.now())));
        return { candidates: await candidates.recordFindings(tx, principal, source, findings) };
      },
    ),

    'capture.extract': withWriteAccess(async (tx, principal, { session, harness, title, outline = [] }) => {
      await assertCaptureAllowed(tx, principal, 'session_extraction');
      const source = await buildObservationSource(tx, principal, session, harness);
      const counts = {
        observed_count: 1,
        confidence: 'medium',
        evidence_refs: [`session:${source.session.slice(0, 16)}`],
      } satisfies Partial<Finding>;
      const structure = [title, ...outline].map((line) => sha256(extractSearchTerms(line).join(' ')).slice(0, 16));
      return {
        candidates: await candidates.recordFindings(tx, principal, source, [
          {
            trigger_signal: 'session_extraction',
            structure,
            suggested_title: title,
            draft_steps: outline,
            ...counts,
          },
        ]),
      };
    }),

    'capture.preferences': withWriteAccess(async (tx, person, { session_extraction }) => {
      if (session_extraction !== undefined) await saveExtractionPreference(tx, person, session_extraction);
      return { vault_id: person.vaultId, session_extraction: await isExtractionEnabled(tx, person) };
    }),

    'capture.describe': withWriteAccess(async (tx, principal, { candidate_id, title, outline }) => {
      await assertCaptureAllowed(tx, principal);
      const candidate = await requireCandidate(tx, principal, candidate_id);
      return {
        candidate: await candidates.update(tx, {
          ...candidate,
          ...(title && { suggested_title: title }),
          ...(outline && { draft_steps: outline }),
        }),
      };
    }),

    'capture.list': withReadAccess(async (db, principal, { all, limit, cursor }) => {
      const unpagedQuery = selectOwnCandidates(db, principal)
        .select(['id', 'record'])
        .where((eb) => eb.or(principal.scopes.map((scope) => eb('scope', '=', scope))))
        .$if(!all, (query) => query.where('is_listed', '=', 1));
      const { rows, next_cursor } = await readNewestFirst(unpagedQuery, 'id', { limit, cursor }, (row) => row.id);
      return {
        candidates: rows.map((row) => fromJson(row.record)),
        next_cursor,
      };
    }),

    'capture.promote': withWriteAccess(async (tx, principal, { candidate_id, scope }) =>
      candidates.promote(tx, principal, await requireCandidate(tx, principal, candidate_id), scope, clock.now()),
    ),

    'capture.merge': withWriteAccess(async (tx, principal, { candidate_id, flow_id }) => {
      await requireProcedure(tx, principal, { flow_id });
      const candidate = await requireCandidate(tx, principal, candidate_id);
      return { candidate: await candidates.merge(tx, principal, candidate, flow_id) };
    }),

    'capture.reject': withWriteAccess(async (tx, principal, { candidate_id }) => ({
      candidate: await candidates.update(tx, {
        ...(await requireCandidate(tx, principal, candidate_id)),
        status: 'rejected',
      }),
    })),
  };
}
