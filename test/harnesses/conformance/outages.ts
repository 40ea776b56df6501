import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { writeTestFile } from '../../support/files.ts';
import { listQueuedOperations, waitForSkipMarker } from '../../support/reports.ts';
import { createMcpStep, createShellStep, expectWake, waitForWake } from './watches.ts';

/** Any command that needs the daemon starts it. */
const START_ARGS = ['watch', 'list'];

/** A notice whose acknowledgement the outage interrupts is repeated, which `expectNoRepeatedNotice` would report. */
const waitForAcknowledgements = (heed) =>
  expect.poll(async () => (await heed.json(['inbox'])).items, { interval: 500 }).toEqual([]);

/** Runs the first turn of an outage. Its hooks must queue the turn's start and end, and none may wait for the daemon. */
async function expectTurnWithoutDaemon(heed, conversation) {
  expect(await conversation.runTurn({ shell: 'expr 6 "*" 7' })).toEqual([expect.stringContaining('42')]);
  const listOperations = () => new Set(listQueuedOperations(heed, conversation.sessionId));
  await expect.poll(listOperations).toEqual(new Set(['session.open', 'session.stop']));
}

export async function expectNoLossAcrossRestart({ heed, first, sibling }) {
  await Promise.all([
    first.runTurn(createMcpStep('first-restart')),
    sibling.runTurn(createShellStep('sibling-restart')),
  ]);
  await waitForAcknowledgements(heed);
  const { pid } = heed.daemon();
  process.kill(pid, 'SIGSTOP');
  writeTestFile(join(first.cwd, 'first-restart'));
  process.kill(pid, 'SIGKILL');

  // No prompt follows, so the waiters must connect to the new daemon by themselves.
  await heed.run(START_ARGS);
  await waitForWake(first, 'first-restart');
  await expectWake(sibling, 'sibling-restart');
}

export async function expectTurnWhileDaemonIsHung({ heed, second }) {
  await second.runTurn(createShellStep('second-hung'));
  await waitForAcknowledgements(heed);
  await waitForSkipMarker(heed, second.sessionId);
  const { pid } = heed.daemon();
  process.kill(pid, 'SIGSTOP');
  try {
    await expectTurnWithoutDaemon(heed, second);
    expect(execFileSync('ps', ['-o', 'state=', '-p', String(pid)], { encoding: 'utf8' })).toMatch(/^T/);
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  await expectWake(second, 'second-hung');
}

export async function expectTurnWhileDaemonIsDown({ heed, sibling }) {
  await sibling.runTurn(createShellStep('sibling-down'));
  await waitForAcknowledgements(heed);
  await waitForSkipMarker(heed, sibling.sessionId);
  // A hook would start the daemon again, but with this file the daemon exits at once.
  const configPath = join(heed.home, 'config.json');
  writeTestFile(configPath, '{');
  await heed.crash();
  await expectTurnWithoutDaemon(heed, sibling);
  expect((await heed.run(START_ARGS)).status).not.toBe(0);

  writeTestFile(configPath, '{}');
  await heed.run(START_ARGS);
  await expectWake(sibling, 'sibling-down');
}
