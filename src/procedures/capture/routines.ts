import { deduplicateValues } from '../../core/collections.ts';

const MIN_ROUTINE_LENGTH = 3;

/** Maximum index distance between consecutive steps of a routine. */
const MAX_STEP_DISTANCE = 3;

/** Accepted probability, per session, of reporting a random pattern as a routine. */
const FALSE_POSITIVE_RATE = 1e-4;

/** A shortest sequence is weak evidence if random sessions would contain it more often than this. */
const MAX_EXPECTED_CHANCE_COUNT = 0.01;

export interface Routine {
  ids: string[];
  /** Chance explains the routine, because it is short and its steps are frequent. */
  isWeak: boolean;
  /** Indexes of the sessions that contain the routine. */
  sessionIndexes: number[];
}

/** Maps the index of each session that contains a pattern to the indexes at which a match ends. */
type EndIndexesBySession = Map<number, number[]>;

function buildStepIndex(sessions: string[][]): Map<string, EndIndexesBySession> {
  const indexesById = new Map<string, EndIndexesBySession>();
  sessions.forEach((ids, sessionIndex) =>
    ids.forEach((id, index) =>
      indexesById
        .getOrInsertComputed(id, () => new Map())
        .getOrInsert(sessionIndex, [])
        .push(index),
    ),
  );
  return indexesById;
}

const countOccurrences = (endIndexes: EndIndexesBySession | undefined): number =>
  endIndexes?.values().reduce((sum, indexes) => sum + indexes.length, 0) ?? 0;

function extendPattern(
  sessions: string[][],
  endIndexes: EndIndexesBySession,
  id: string,
  maxDistance: number,
): EndIndexesBySession {
  const nextEndIndexes: EndIndexesBySession = new Map();
  for (const [sessionIndex, indexes] of endIndexes) {
    const matchIndexes = deduplicateValues(
      indexes.flatMap((endIndex) =>
        Array.from({ length: maxDistance }, (_, gap) => endIndex + gap + 1).filter(
          (index) => sessions[sessionIndex]?.[index] === id,
        ),
      ),
    );
    if (matchIndexes.length > 0) nextEndIndexes.set(sessionIndex, matchIndexes);
  }
  return nextEndIndexes;
}

/** Returns the log of an upper bound on the probability that `sessionCount` shuffled sessions share `ids`. */
function computeLogProbability(
  ids: string[],
  sessionCount: number,
  frequencies: Map<string, number>,
  totalStepCount: number,
): number {
  const expectedCount = ids.reduce(
    (product, id, index) => product * Math.min((frequencies.get(id) ?? 1) * (index === 0 ? 1 : MAX_STEP_DISTANCE), 1),
    totalStepCount,
  );
  let logProbability = 0;
  for (let divisor = 1; divisor < sessionCount; divisor++) logProbability += Math.log(expectedCount / divisor);
  return logProbability;
}

/** Finds subsequences of `sessions[0]`, with gaps, that recur in significantly many sessions. */
function findSignificantRoutines(sessions: string[][], minSessionCount: number): Routine[] {
  const [currentSession = []] = sessions;
  const indexesById = buildStepIndex(sessions);
  const totalStepCount = sessions.reduce((sum, ids) => sum + ids.length, 0);
  const frequencies = new Map(
    [...indexesById].map(([id, endIndexes]) => [id, countOccurrences(endIndexes) / totalStepCount]),
  );
  const scoredRoutines: (Routine & { score: number })[] = [];

  for (const firstId of deduplicateValues(currentSession)) {
    let ids = [firstId];
    let endIndexes: EndIndexesBySession = indexesById.get(firstId) ?? new Map<number, number[]>();
    for (;;) {
      const successorIds = deduplicateValues(
        endIndexes
          .get(0)
          ?.flatMap((endIndex) => currentSession.slice(endIndex + 1, endIndex + 1 + MAX_STEP_DISTANCE)) ?? [],
      ).filter((id) => !ids.includes(id));
      const extensions = successorIds
        .map((id) => ({ ids: [...ids, id], ends: extendPattern(sessions, endIndexes, id, MAX_STEP_DISTANCE) }))
        .filter((extension) => extension.ends.size >= minSessionCount);
      const [bestExtension] = extensions.toSorted((a, b) => b.ends.size - a.ends.size);
      if (!bestExtension) break;
      ({ ids, ends: endIndexes } = bestExtension);
      const hypothesisCount = currentSession.length * MAX_STEP_DISTANCE ** (ids.length - 1);
      const score =
        computeLogProbability(ids, endIndexes.size, frequencies, totalStepCount) +
        Math.log(hypothesisCount / FALSE_POSITIVE_RATE);
      if (ids.length >= MIN_ROUTINE_LENGTH && score < 0)
        scoredRoutines.push({ ids, isWeak: false, sessionIndexes: [...endIndexes.keys()], score });
    }
  }

  const distinctRoutines: Routine[] = [];
  for (const { score: _score, ...routine } of scoredRoutines.toSorted((a, b) => a.score - b.score)) {
    if (!distinctRoutines.some((other) => other.ids.filter((id) => routine.ids.includes(id)).length >= 2))
      distinctRoutines.push(routine);
  }
  return distinctRoutines;
}

/** Finds the longest sequence from each step of `sessions[0]` that at least `minSessionCount` sessions share. */
function findSharedSequences(sessions: string[][], minSessionCount: number): Routine[] {
  const allIndexesById = buildStepIndex(sessions);
  const totalStepCount = sessions.reduce((sum, ids) => sum + ids.length, 0);
  // A step of too few sessions is in no routine, so it does not interrupt one either.
  const filteredSessions = sessions.map((ids) =>
    ids.filter((id) => (allIndexesById.get(id)?.size ?? 0) >= minSessionCount),
  );
  const [currentSession = []] = filteredSessions;
  const indexesById = buildStepIndex(filteredSessions);

  return currentSession.flatMap((firstId, startIndex) => {
    const ids = [firstId];
    let endIndexes: EndIndexesBySession = indexesById.get(firstId) ?? new Map<number, number[]>();
    for (const id of currentSession.slice(startIndex + 1)) {
      const nextEndIndexes = extendPattern(filteredSessions, endIndexes, id, 1);
      if (ids.includes(id) || nextEndIndexes.size < minSessionCount) break;
      ids.push(id);
      endIndexes = nextEndIndexes;
    }
    if (ids.length < MIN_ROUTINE_LENGTH) return [];
    // The frequencies exclude the sequence's own occurrences, which would make any short history look like chance.
    const expectedCount = ids.reduce(
      (product, id) =>
        (product * (countOccurrences(indexesById.get(id)) - countOccurrences(endIndexes))) / totalStepCount,
      totalStepCount,
    );
    const isWeak = ids.length === MIN_ROUTINE_LENGTH && expectedCount > MAX_EXPECTED_CHANCE_COUNT;
    return [{ ids, isWeak, sessionIndexes: [...endIndexes.keys()] }];
  });
}

const countCoveredSteps = ({ ids, sessionIndexes }: Routine): number => ids.length * sessionIndexes.length;

/** Finds the routines of `sessions[0]`, strongest first. A variant or a part of a stronger routine is omitted. */
export function findRoutines(sessions: string[][], minSessionCount: number): Routine[] {
  const rankedRoutines = [
    ...findSignificantRoutines(sessions, minSessionCount),
    ...findSharedSequences(sessions, minSessionCount),
  ].toSorted((a, b) => Number(a.isWeak) - Number(b.isWeak) || countCoveredSteps(b) - countCoveredSteps(a));
  const routines: Routine[] = [];
  for (const routine of rankedRoutines) {
    const isVariant = routines.some(
      (other) => routine.ids.filter((id) => other.ids.includes(id)).length > routine.ids.length / 2,
    );
    if (!isVariant) routines.push(routine);
  }
  return routines;
}
