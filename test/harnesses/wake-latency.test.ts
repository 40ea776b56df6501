// `npm run bench -- harnesses` runs this file. It asserts that each notice arrives, and only reports how soon.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { formatLatencies, reportResult, runSequentially, scaleSize } from '../../bench/measure.js';
import { MINUTE, SECOND } from '../../src/core/duration.ts';
import { writeTestFile } from '../support/files.ts';
import { DRIVERS } from './support/drivers.ts';
import { createHarnessMachine } from './support/machine.ts';

const CONVERSATION_COUNT = scaleSize(3);
/** Below the limits on consecutive wakes and on wakes in five minutes. */
const WAKES_PER_CONVERSATION = scaleSize(7);
/** Lets the harness finish the work that follows a turn. */
const IDLE_MS = 2 * SECOND;

async function timeWake({ heed, model }, conversation, name) {
  const path = writeTestFile(join(heed.project, `${name}.log`));
  const { promise: arrivalTime, resolve } = Promise.withResolvers();
  // The note names a script, whose first step runs when the model receives the notice.
  const script = model.addScript([() => (resolve(performance.now()), { shell: 'true' })]);
  await conversation.runTurn({ shell: `heed watch file ${name}.log --text DONE --note ${script.id}` });
  await sleep(IDLE_MS);

  const writeTime = performance.now();
  appendFileSync(path, 'DONE\n');
  await conversation.waitForTurnEnd(script);
  return (await arrivalTime) - writeTime;
}

it.for(DRIVERS)('wakes $name', { timeout: 10 * MINUTE }, async (driver) => {
  const machine = await createHarnessMachine([driver]);
  const samples = await runSequentially(CONVERSATION_COUNT, async (conversationIndex) => {
    const conversation = await machine.openConversation(driver);
    const latencies = await runSequentially(WAKES_PER_CONVERSATION, (index) =>
      timeWake(machine, conversation, `${conversationIndex}-${index}`),
    );
    await conversation.quit();
    return latencies;
  });
  expect(Math.min(...samples.flat()), 'a notice arrived before the write').toBeGreaterThan(0);
  const { stdout } = await machine.runNonInteractive(driver, ['--version']);
  reportResult(`write to wake, ${driver.name} ${/\d+(\.\d+)+/.exec(stdout)[0]}`, formatLatencies(samples.flat(), 0.95));
});
