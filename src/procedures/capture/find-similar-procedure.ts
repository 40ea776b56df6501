import type { VaultPrincipal } from '../../access/principal-access.ts';
import type { Reader } from '../../store/store.ts';
import { findProcedureVersion, selectVisibleProcedures } from '../catalog/queries.ts';
import { computeJaccardSimilarity, extractSearchTerms } from '../format/search-terms.ts';
import type { Finding } from './findings.ts';

const MAX_COMPARED_PROCEDURES = 1000;

/** Lists the procedures whose text has enough of `terms` for its steps to reach `minOverlap`, best first. */
async function listIdsWithTerms(db: Reader, vaultId: string, terms: string[], minOverlap: number): Promise<number[]> {
  if (terms.length === 0) return [];
  const rows = await db
    .selectFrom('procedure_words')
    .select('procedure_id')
    .where('vault_id', '=', vaultId)
    .where('word', 'in', terms)
    .groupBy('procedure_id')
    .having((eb) => eb.fn.countAll(), '>=', Math.floor(terms.length * minOverlap))
    .orderBy((eb) => eb.fn.countAll(), 'desc')
    .limit(MAX_COMPARED_PROCEDURES)
    .execute();
  return rows.map((row) => row.procedure_id);
}

/** Finds a procedure whose tools or steps reach `minOverlap` against the structure or the outline of `finding`. */
export async function findSimilarProcedureId(
  db: Reader,
  principal: VaultPrincipal,
  { trigger_signal, structure, draft_steps = [] }: Finding,
  minOverlap: number,
): Promise<string | undefined> {
  const outlineTerms = extractSearchTerms(draft_steps.join(' '));
  let query = selectVisibleProcedures(db, principal).selectAll().where('deleted', '=', 0);
  // The structure of an extraction is hashes, so only its outline can match. The tools of a routine are in no index.
  if (trigger_signal === 'session_extraction') {
    const procedureIds = await listIdsWithTerms(db, principal.vaultId, outlineTerms, minOverlap);
    if (procedureIds.length === 0) return undefined;
    query = query.where('id', 'in', procedureIds);
  }
  for (const procedureRow of await query.limit(MAX_COMPARED_PROCEDURES).execute()) {
    const steps = (await findProcedureVersion(db, procedureRow))?.bundle.steps ?? [];
    const skillIds = steps.flatMap((step) => step.skill_refs.map(({ id }) => id));
    const stepIds = steps.map((step) => step.step_id);
    const similarities = [
      computeJaccardSimilarity(structure, skillIds),
      computeJaccardSimilarity(structure, stepIds),
      computeJaccardSimilarity(outlineTerms, extractSearchTerms(steps.map((step) => step.owned_job).join(' '))),
    ];
    if (Math.max(...similarities) >= minOverlap) return procedureRow.flow_id;
  }
  return undefined;
}
