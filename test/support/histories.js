// Synthetic session histories, for measuring capture's detection rate. Also used by the benchmarks.
const TOOL_COUNT = 80;
const SESSION_COUNT = 20;

function createSeededRandom(seed) {
  let state = seed * 2_654_435_761 || 1;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

/**
 * Generates sessions of 20 to 80 steps with a skewed tool distribution, and inserts a routine of 4 to 7 steps into
 * `routineSessionCount` of them.
 */
export function generateSessionHistory(seed, routineSessionCount) {
  const random = createSeededRandom(seed);
  const getRandomInteger = (min, max) => min + Math.floor(random() * (max - min + 1));
  const getRandomTool = () => `tool${Math.floor(TOOL_COUNT ** random())}`;
  const sessions = Array.from({ length: SESSION_COUNT }, () =>
    Array.from({ length: getRandomInteger(20, 80) }, getRandomTool),
  );
  const routine = new Set();
  for (const length = getRandomInteger(4, 7); routine.size < length;)
    routine.add(`tool${getRandomInteger(1, TOOL_COUNT - 1)}`);
  for (let index = 0; index < routineSessionCount; index++) {
    const session = sessions[SESSION_COUNT - 1 - index * 3];
    const noisyRoutine = [...routine].flatMap((id) => (random() < 0.2 ? [id, getRandomTool()] : [id]));
    session.splice(getRandomInteger(0, session.length), 0, ...noisyRoutine);
  }
  return { sessions, routine: [...routine] };
}

/** Whether `detectedSteps` has at least 75% recall and precision against `routine`. */
export function matchesRoutine(routine, detectedSteps) {
  const matchCount = detectedSteps.filter((id) => routine.includes(id)).length;
  return matchCount >= routine.length * 0.75 && matchCount >= detectedSteps.length * 0.75;
}
