// Compares a new finding with a person's stored candidates, and folds it into the one that it repeats.
import { isDeepStrictEqual } from 'node:util';
import type { Candidate } from '../../contract/candidate.ts';
import { fromJson, toJson } from '../../core/json.ts';
import { executeInBatches } from '../../store/batches.ts';
import type { Reader, Tx } from '../../store/store.ts';
import { computeJaccardSimilarity } from '../format/search-terms.ts';
import { formatRoutineTitle } from './candidate-text.ts';
import type { PersonInVault } from './permissions.ts';

export const MAX_EVIDENCE_REFS = 10;
const SIMILARITY_THRESHOLD = 0.8;
const MAX_COMPARED_ROWS = 1000;
/** Keeps unlisted candidates from displacing decided ones among the compared rows. */
const MAX_UNLISTED_ROWS = 100;

export type Finding = Pick<
  Candidate,
  'trigger_signal' | 'observed_count' | 'evidence_refs' | 'confidence' | 'suggested_title'
> &
  Partial<Pick<Candidate, 'draft_steps' | 'scope_hint' | 'merge_into'>> & { structure: string[] };

interface StoredCandidate {
  session: string;
  structure: string[];
  record: Candidate;
  /** It is listed or decided, so a similar finding raises no other candidate. */
  wasRaised: boolean;
}

export const selectOwnCandidates = (db: Reader, { vaultId, personId }: PersonInVault) =>
  db.selectFrom('candidates').where('vault_id', '=', vaultId).where('person_id', '=', personId);

/** Newest first. */
export async function loadStoredCandidates(db: Reader, person: PersonInVault): Promise<StoredCandidate[]> {
  const rows = await selectOwnCandidates(db, person)
    .select(['structure', 'record', 'session', 'is_listed'])
    .orderBy('id', 'desc')
    .limit(MAX_COMPARED_ROWS)
    .execute();
  return rows.map((row) => {
    const record = fromJson(row.record);
    const wasRaised = row.is_listed === 1 || record.status !== 'pending_review';
    return { session: row.session, structure: fromJson(row.structure), record, wasRaised };
  });
}

/** Tolerates an added or missing step, so that variants of one routine map to one candidate. */
export function isSimilarStructure(a: string[], b: string[]): boolean {
  const commonCount = a.filter((id) => b.includes(id)).length;
  return (
    computeJaccardSimilarity(a, b) >= SIMILARITY_THRESHOLD ||
    (commonCount >= 3 && commonCount / Math.min(a.length, b.length) >= SIMILARITY_THRESHOLD)
  );
}

/** A session is reported turn by turn, so a routine is first found before its last steps. */
const isLongerRoutine = (finding: Finding, { structure, record }: StoredCandidate): boolean =>
  finding.trigger_signal === 'repetition' &&
  finding.structure.length > structure.length &&
  finding.observed_count >= record.observed_count;

export const isStrongerFinding = (finding: Finding, stored: StoredCandidate): boolean =>
  finding.observed_count > stored.record.observed_count || isLongerRoutine(finding, stored);

/** Takes the counts of `finding`, and the steps of a longer routine. Keeps a title or outline that an agent wrote. */
export function applyFinding(stored: StoredCandidate, finding: Finding): Candidate {
  const { record, structure } = stored;
  const { observed_count, confidence, evidence_refs } = finding;
  const candidate = { ...record, observed_count, confidence, evidence_refs: evidence_refs.slice(0, MAX_EVIDENCE_REFS) };
  if (finding.trigger_signal !== 'repetition' || (stored.wasRaised && !isLongerRoutine(finding, stored)))
    return candidate;
  if (isDeepStrictEqual(record.draft_steps, structure)) candidate.draft_steps = finding.structure;
  if (record.suggested_title === formatRoutineTitle(structure)) candidate.suggested_title = finding.suggested_title;
  return candidate;
}

/** Updates a listed candidate. */
export async function saveFinding(tx: Tx, stored: StoredCandidate, finding: Finding): Promise<void> {
  const { structure } = isLongerRoutine(finding, stored) ? finding : stored;
  await tx
    .updateTable('candidates')
    .set({ structure: toJson(structure), record: toJson(applyFinding(stored, finding)) })
    .where('candidate_id', '=', stored.record.candidate_id)
    .execute();
}

/** Makes room for one unlisted candidate that is not among `storedCandidates`. */
export async function deleteOldestUnlisted(tx: Tx, storedCandidates: StoredCandidate[]): Promise<void> {
  const excessIds = storedCandidates
    .filter((stored) => !stored.wasRaised)
    .slice(MAX_UNLISTED_ROWS - 1)
    .map(({ record }) => record.candidate_id);
  await executeInBatches(excessIds, (batch) => tx.deleteFrom('candidates').where('candidate_id', 'in', batch));
}
