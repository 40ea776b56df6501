// `npm run bench -- outages` runs this file. It asserts that each turn completes, and only reports how long it takes.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { getMedian, measureMs, reportResult, runSequentially, scaleSize } from '../../bench/measure.js';
import { MINUTE } from '../../src/core/duration.ts';
import { writeTestFile } from '../support/files.ts';
import { DRIVERS } from './support/drivers.ts';
import { createHarnessMachine } from './support/machine.ts';

const TURN_COUNT = scaleSize(5, 2);
const STEPS = Array.from({ length: 3 }, () => ({ shell: 'echo ok' }));

/** Starts a daemon whose event loop blocks from SIGUSR2 until `flagPath` is deleted. */
async function startBlockableDaemon(heed, flagPath) {
  const script = `process.on('SIGUSR2', () => {
    while (require('node:fs').existsSync(${JSON.stringify(flagPath)}))
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  });`;
  const preloadPath = writeTestFile(join(heed.baseDirectory, 'block.cjs'), script);
  await heed.run(['stop']);
  const { child } = heed.start(['serve'], { env: { NODE_OPTIONS: `--require ${preloadPath}` } });
  await expect.poll(() => heed.daemon()?.pid).toBe(child.pid);
  return child;
}

/** Returns the time from pressing Enter until the harness is idle again. */
async function timeTurn(driver, model, { terminal }) {
  const script = model.addScript(STEPS);
  await terminal.submit(script.id);
  const isTurnOver = () => script.isFinished && !driver.busyPattern.test(terminal.readScreen());
  return measureMs(() => vi.waitUntil(isTurnOver, { timeout: MINUTE, interval: 10 }));
}

it.for(DRIVERS)('$name completes turns during outages', { timeout: 10 * MINUTE }, async (driver) => {
  const { heed, model, openConversation } = await createHarnessMachine([driver]);
  const flagPath = writeTestFile(join(heed.baseDirectory, 'blocked'));
  const daemon = await startBlockableDaemon(heed, flagPath);
  const conversation = await openConversation(driver);
  expect(await conversation.runTurn({ shell: 'heed watch file never' })).toEqual([expect.stringContaining('Watching')]);

  const runTurn = () => timeTurn(driver, model, conversation);
  const reportTurns = async (state) => {
    const samples = await runSequentially(TURN_COUNT, runTurn);
    const result = `first ${samples[0].toFixed(0)} ms, median ${getMedian(samples).toFixed(0)} ms`;
    reportResult(`a turn of 3 tool calls, ${driver.name}, daemon ${state}`, result);
  };

  await reportTurns('running');
  daemon.kill('SIGSTOP');
  await reportTurns('suspended');
  daemon.kill('SIGCONT');
  await runTurn();
  daemon.kill('SIGUSR2');
  await reportTurns('blocked');
  rmSync(flagPath);
  await runTurn();
  // A hook starts the daemon again, but with this file the daemon exits at once.
  writeTestFile(join(heed.home, 'config.json'), '{');
  await heed.crash();
  await reportTurns('unable to start');
  // A longer conversation has slower turns, so the outages lie between two measurements without one.
  writeTestFile(join(heed.home, 'config.json'), '{}');
  await heed.run(['watch', 'list']);
  await runTurn();
  await reportTurns('running again');
});
