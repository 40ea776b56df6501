// Waits for a line in a log that grows continuously.
import assert from 'node:assert/strict';
import { appendFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withDaemon } from '../daemon.js';
import { formatLatencies, runSequentially, reportResult, scaleSize } from '../measure.js';
import { createWatch, waitForWake } from './watch-client.js';

const BYTES_PER_SECOND = 10_000_000;
const LINE = '12:00:00 INFO compiled one more module of a very large build\n';

/** Writes according to elapsed time, so that a late timer does not lower the rate. Returns a stop function. */
function startLogWriter(path) {
  const start = performance.now();
  const timer = setInterval(() => {
    const pendingBytes = ((performance.now() - start) / 1000) * BYTES_PER_SECOND - statSync(path).size;
    appendFileSync(path, LINE.repeat(Math.max(Math.ceil(pendingBytes / LINE.length), 0)));
  }, 5);
  return () => clearInterval(timer);
}

export function measureFastLog() {
  return withDaemon(async ({ project, agent }) => {
    const path = join(project, 'build.log');
    const textBuilders = {
      contains: (index) => `FAILED job ${index}.`,
      matches: (index) => `(FAILED|ERROR) job ${index}\\b`,
    };
    for (const [until, buildText] of Object.entries(textBuilders)) {
      writeFileSync(path, '');
      const stopLogWriter = startLogWriter(path);
      const samples = await runSequentially(scaleSize(10, 3), async (index) => {
        const watch = await createWatch(agent, 'file', { path, until, text: buildText(index) });
        await sleep(700 + 37 * index);
        const [line, start] = [`12:00:01 FAILED job ${index}.`, performance.now()];
        appendFileSync(path, `${line}\n`);
        const { receivedAt, data } = await waitForWake(watch);
        assert.equal(data.line, line);
        return receivedAt - start;
      }).finally(stopLogWriter);
      reportResult(`Append to wake: a log that grows 10 MB a second, ${until}`, formatLatencies(samples));
      rmSync(path);
    }
  });
}
