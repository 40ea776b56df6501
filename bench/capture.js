// Measures routine detection on synthetic histories of 20 sessions each, sent to a daemon.
import { generateSessionHistory, matchesRoutine } from '../test/support/histories.js';
import { withDaemon } from './daemon.js';
import { formatLatencies, reportResult, measureMs } from './measure.js';

const HISTORY_COUNT = 100;

export function benchmarkCapture() {
  return withDaemon(async ({ operator, addAgents }) => {
    await operator('gate.set', { gate: 'capture', open: true });
    const samplesMs = [];
    for (const routineSessionCount of [0, 3, 5]) {
      let [detectedCount, otherCandidateCount] = [0, 0];
      for (let index = 0; index < HISTORY_COUNT; index++) {
        // Seeds start at 1000, because the tests use lower seeds.
        const { sessions, routine } = generateSessionHistory(
          1000 + routineSessionCount * HISTORY_COUNT + index,
          routineSessionCount,
        );
        const { id: owner } = await operator('principal.add', {
          name: `person ${routineSessionCount} ${index}`,
          role: 'viewer',
        });
        const [agent] = await addAgents(1, { owner });
        const candidates = [];
        for (const [sessionIndex, sequence] of sessions.entries()) {
          samplesMs.push(
            await measureMs(async () =>
              candidates.push(
                ...(await agent('capture.observe', { session: `s${sessionIndex}`, sequence })).candidates,
              ),
            ),
          );
        }
        const matchCount = candidates.filter(
          ({ draft_steps }) => routineSessionCount > 0 && matchesRoutine(routine, draft_steps),
        ).length;
        detectedCount += Math.min(matchCount, 1);
        otherCandidateCount += candidates.length - matchCount;
      }
      reportResult(
        `capture, a routine in ${routineSessionCount} of 20 sessions`,
        `found in ${detectedCount} of ${HISTORY_COUNT} histories; ${otherCandidateCount} other candidates`,
      );
    }
    reportResult('capture.observe', formatLatencies(samplesMs));
  });
}
