import type { Candidate } from '../../contract/candidate.ts';
import type { Reader } from '../../store/store.ts';
import { MAX_EVIDENCE_REFS } from './findings.ts';
import type { PersonInVault } from './permissions.ts';

export const HASH_REF_PREFIX = 'hash:';

/** Returns when each session last reported the prompt that `candidate` stands for, newest first. */
export async function listPromptTimes(
  db: Reader,
  { vaultId, personId }: PersonInVault,
  { trigger_signal: signal, evidence_refs }: Candidate,
): Promise<number[]> {
  const hash = evidence_refs.find((ref) => ref.startsWith(HASH_REF_PREFIX))?.slice(HASH_REF_PREFIX.length);
  if (!hash) return [];
  const rows = await db
    .selectFrom('signal_occurrences')
    .select('at')
    .where((eb) => eb.and({ vault_id: vaultId, person_id: personId, signal, hash }))
    .orderBy('at', 'desc')
    .limit(MAX_EVIDENCE_REFS)
    .execute();
  return rows.map(({ at }) => at);
}
