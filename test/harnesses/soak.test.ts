import { expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../src/core/duration.ts';
import { runSoakPhase } from './soak/phase.ts';
import { formatReport } from './soak/report.ts';

// `npm run soak -- harnesses` sets these variables. Each of the two phases sends `noticeCount` notices.
const { HEED_SOAK_NOTICES, HEED_SOAK_SEED } = process.env;
const noticeCount = Number(HEED_SOAK_NOTICES);
const seed = Number(HEED_SOAK_SEED);
const timeout = 5 * MINUTE + noticeCount * 5 * SECOND;

async function runReportedPhase(killsProcesses) {
  const result = await runSoakPhase({ noticeCount, seed, killsProcesses });
  console.log(formatReport(result));
  return result;
}

it('delivers each notice exactly once without kills', { timeout }, async () => {
  const { audit, isDrained, conversations } = await runReportedPhase(false);
  expect(audit).toEqual({ lost: [], misrouted: [], markedRepeats: [], unmarkedRepeats: [] });
  expect(isDrained).toBe(true);
  const wokenHarnesses = conversations
    .filter(({ notices }) => notices.some(({ wakeLatencyMs }) => wakeLatencyMs !== undefined))
    .map(({ harness }) => harness);
  expect(new Set(wokenHarnesses)).toEqual(new Set(['claude-code', 'codex']));
});

it(
  'loses and misroutes no notice, and marks each repeat, when hooks and the daemon are killed',
  { timeout },
  async () => {
    const { audit, isDrained, kills } = await runReportedPhase(true);
    expect(audit).toMatchObject({ lost: [], misrouted: [], unmarkedRepeats: [] });
    expect(isDrained).toBe(true);
    expect(kills.map(({ kind }) => kind)).toEqual(expect.arrayContaining(['daemon', 'Codex waiter']));
  },
);
