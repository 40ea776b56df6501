// Many clients, each with an open connection that waits for its own watch.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withDaemon } from '../daemon.js';
import { formatNumber, formatLatencies, runSequentially, reportResult, scaleSize } from '../measure.js';
import {
  buildFileParams,
  writeExpectedText,
  createWatch,
  createWatches,
  timeFileWake,
  waitForWake,
} from './watch-client.js';

const CLIENT_COUNT = scaleSize(1000);

export function measureManyWaiters() {
  return withDaemon(async (daemon) => {
    const { project, agent } = daemon;
    const path = join(project, 'everybody');
    // A distinct `every` value prevents the watches from being deduplicated.
    const watches = await createWatches(daemon, CLIENT_COUNT, 'file', (index) => ({
      ...buildFileParams(path),
      every: `${60 + index}s`,
    }));
    const allWakes = Promise.all(watches.map((watch) => waitForWake(watch)));
    await sleep(1500);

    const singleClientSamples = await runSequentially(30, async (index) => {
      const watch = await createWatch(agent, 'file', buildFileParams(join(project, `one ${index}`)));
      return timeFileWake(watch, 120);
    });
    reportResult(
      `Write to wake: one client, while ${formatNumber(CLIENT_COUNT)} others wait`,
      formatLatencies(singleClientSamples),
    );

    const start = performance.now();
    writeExpectedText(path);
    reportResult(
      `Write to wake: ${formatNumber(CLIENT_COUNT)} clients at once`,
      formatLatencies((await allWakes).map(({ receivedAt }) => receivedAt - start)),
    );
  });
}
