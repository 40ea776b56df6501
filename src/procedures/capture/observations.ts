import { DAY } from '../../core/duration.ts';
import { fromJson, toJson } from '../../core/json.ts';
import type { Tx } from '../../store/store.ts';
import { formatRoutineTitle } from './candidate-text.ts';
import type { ObservationSource } from './candidates.ts';
import type { Finding } from './findings.ts';
import { HASH_REF_PREFIX } from './list-prompt-times.ts';
import { findRoutines } from './routines.ts';
import { classifyConfidence } from './thresholds.ts';

const RETENTION_MS = 90 * DAY;
const MAX_COMPARED_SESSIONS = 50;
const MAX_SEQUENCE_LENGTH = 200;

const TITLES_BY_SIGNAL = {
  re_explanation: 'An instruction that you keep giving',
  repeated_correction: 'A correction that you keep making',
  review_debt: 'A step that needs better proof',
};

const toSessionRef = (session: string): string => `session:${session.slice(0, 16)}`;

/** Counts an occurrence of `hash`. Returns a finding once the total reaches `minSessionCount`. */
export async function recordOccurrence(
  tx: Tx,
  { vault_id, person_id, session, thresholds: { minSessionCount } }: ObservationSource,
  signal: keyof typeof TITLES_BY_SIGNAL,
  hash: string,
  now: number,
): Promise<Finding[]> {
  const key = { vault_id, person_id, signal, hash };
  await tx
    .insertInto('signal_occurrences')
    .values({ ...key, session, occurrence_count: 1, at: now })
    .onConflict((conflict) =>
      conflict
        .columns(['vault_id', 'person_id', 'signal', 'hash', 'session'])
        .doUpdateSet((eb) => ({ occurrence_count: eb('signal_occurrences.occurrence_count', '+', 1), at: now })),
    )
    .execute();
  const occurrenceRows = await tx
    .selectFrom('signal_occurrences')
    .select(['session', 'occurrence_count'])
    .where((eb) => eb.and(key))
    .execute();
  if (occurrenceRows.reduce((sum, { occurrence_count }) => sum + occurrence_count, 0) < minSessionCount) return [];
  const evidence_refs = [HASH_REF_PREFIX + hash, ...occurrenceRows.map((row) => toSessionRef(row.session))];
  return [
    {
      trigger_signal: signal,
      structure: [`${signal} ${hash}`],
      suggested_title: TITLES_BY_SIGNAL[signal],
      observed_count: occurrenceRows.length,
      confidence: classifyConfidence(occurrenceRows.length, minSessionCount),
      evidence_refs,
    },
  ];
}

/** Appends `newIds` to the session's sequence, and returns the routines shared with recent sessions. */
export async function extendSequence(
  tx: Tx,
  { vault_id, person_id, session, thresholds: { minSessionCount } }: ObservationSource,
  newIds: string[],
  now: number,
): Promise<Finding[]> {
  const recentRows = await tx
    .selectFrom('sequences')
    .select(['session', 'ids'])
    .where((eb) => eb.and({ vault_id, person_id }))
    .orderBy('at', 'desc')
    .limit(MAX_COMPARED_SESSIONS)
    .execute();
  const sessionRow = recentRows.find((row) => row.session === session);
  const ids = [...(sessionRow ? fromJson(sessionRow.ids) : []), ...newIds]
    .filter((id, index, sequences) => id !== sequences[index - 1])
    .slice(-MAX_SEQUENCE_LENGTH);
  const row = { ids: toJson(ids), at: now };
  await tx
    .insertInto('sequences')
    .values({ vault_id, person_id, session, ...row })
    .onConflict((conflict) => conflict.columns(['vault_id', 'person_id', 'session']).doUpdateSet(row))
    .execute();

  const sequences = [{ session, ids: row.ids }, ...recentRows.filter((other) => other !== sessionRow)];
  return findRoutines(
    sequences.map((sequence) => fromJson(sequence.ids)),
    minSessionCount,
  ).map((routine) => ({
    trigger_signal: 'repetition',
    structure: routine.ids,
    draft_steps: routine.ids,
    suggested_title: formatRoutineTitle(routine.ids),
    observed_count: routine.sessionIndexes.length,
    confidence: routine.isWeak ? 'low' : classifyConfidence(routine.sessionIndexes.length, minSessionCount),
    evidence_refs: routine.sessionIndexes.map((index) => toSessionRef(sequences[index]?.session ?? '')),
  }));
}

export async function pruneObservations(tx: Tx, now: number): Promise<void> {
  for (const table of ['signal_occurrences', 'sequences'] as const)
    await tx
      .deleteFrom(table)
      .where('at', '<', now - RETENTION_MS)
      .execute();
}
