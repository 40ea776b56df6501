import { equal } from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { DAY, MINUTE } from '../../src/core/duration.ts';
import { withSimulatedDaemon } from '../simulation/simulated-daemon.ts';
import { approveKeyedTemplate } from '../support/templates.ts';

const WATCH_COUNT = 100;
const MAX_GROWTH_RATIO = 0.1;
const MINUTES_PER_DAY = DAY / MINUTE;

/** Stores a value at every check and sends an item once an hour, so that pruning has rows to delete. */
const SCRIPT = `
  const count = ((await kv.get('count')) ?? 0) + 1;
  await kv.set('count', count);
  if (count % 60 === 0) await sink.digest(self.agent_id, { title: 'another hour', body: '', data: { count } });`;

const formatMebibytes = (bytes) => `${(bytes / 2 ** 20).toFixed(1)} MiB`;

/**
 * `resident` includes the sandbox thread and SQLite, and `heap` reveals a leak that those would mask. RSS varies by 25%
 * as V8 resizes its heaps, so `resident` is the mean of the last 24 hourly samples.
 */
function measureUsage(home, hourlyRssSamples) {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  const lastDaySamples = hourlyRssSamples.slice(-24);
  const files = readdirSync(home, { recursive: true });
  return {
    resident: lastDaySamples.reduce((sum, bytes) => sum + bytes, 0) / lastDaySamples.length,
    heap: process.memoryUsage().heapUsed,
    disk: files.reduce((sum, name) => sum + statSync(join(home, name)).size, 0),
  };
}

async function drainInbox(agent) {
  const { items } = await agent('inbox.wait', { timeout_ms: 0, limit: 1000 });
  await agent('inbox.ack', { seqs: items.map(({ seq }) => seq) });
  return items.length;
}

/** Returns whether memory and disk usage grew by at most `MAX_GROWTH_RATIO` after the first third of `dayCount`. */
export function runMonthSoak(dayCount) {
  return withSimulatedDaemon(async (daemon) => {
    const agent = await daemon.addPrincipal('agent');
    await approveKeyedTemplate(daemon.operator, { id: 'minute', trigger: { schedule: { interval: '1m' } } }, SCRIPT);
    for (let index = 0; index < WATCH_COUNT; index++)
      await agent('flow.instantiate', {
        template: 'minute',
        version: 1,
        params: { key: `${index}` },
        expires_in: '400d',
      });
    await daemon.waitUntilIdle();

    const minuteCount = dayCount * MINUTES_PER_DAY;
    const hourlyRssSamples = [];
    let baselineUsage, latestUsage;
    for (let minute = 1; minute <= minuteCount; minute++) {
      daemon.clock.advance(MINUTE);
      await daemon.waitUntilIdle();
      if (minute % 60 === 0) {
        equal(await drainInbox(agent), WATCH_COUNT, 'Expected one item per watch per hour.');
        hourlyRssSamples.push(process.memoryUsage.rss());
      }
      if (minute !== minuteCount / 3 && minute % MINUTES_PER_DAY !== 0) continue;
      latestUsage = measureUsage(daemon.home, hourlyRssSamples);
      if (minute === minuteCount / 3) baselineUsage = latestUsage;
      const formattedUsage = Object.entries(latestUsage).map(([name, bytes]) => `${name} ${formatMebibytes(bytes)}`);
      console.log(`Day ${Number((minute / MINUTES_PER_DAY).toFixed(2))}: ${formattedUsage.join(', ')}`);
    }
    const { checks } = await daemon.operator('daemon.statistics');
    equal(checks.succeeded, WATCH_COUNT * (minuteCount + 1), 'Not every check ran.');

    const growths = Object.keys(latestUsage).map((name) => ({
      name,
      growth: latestUsage[name] / baselineUsage[name] - 1,
    }));
    for (const { name, growth } of growths) {
      const growthText = `${(growth * 100).toFixed(1)}%${growth > MAX_GROWTH_RATIO ? ', which exceeds the limit' : ''}`;
      console.log(
        `${name}: from ${formatMebibytes(baselineUsage[name])} to ${formatMebibytes(latestUsage[name])}, ${growthText}`,
      );
    }
    return growths.every(({ growth }) => growth <= MAX_GROWTH_RATIO);
  });
}
