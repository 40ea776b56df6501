// Times every operation, route, MCP tool, command and hook on a small and a large store, to find calls that scale badly.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withDaemon } from './daemon.js';
import { formatNumber, reportResult, measureMs } from './measure.js';
import { timeCommands } from './wide/commands.js';
import { enlargeStore, LIVE_WATCH_COUNT } from './wide/enlarge.js';
import { timeHooks } from './wide/hooks.js';
import { timeOperations } from './wide/operations.js';
import { timeRoutes } from './wide/routes.js';
import { seedStore } from './wide/seed.js';
import { timeTools } from './wide/tools.js';

const MAX_REPORTED_CALLS = 10;

async function timeAll(store) {
  const { paths } = await (await fetch(`${store.url}/api/v1/openapi.json`)).json();
  return [
    ...(await timeOperations(store, paths)),
    ...(await timeRoutes(store, paths)),
    ...(await timeTools(store)),
    ...(await timeCommands(store)),
    ...(await timeHooks(store)),
  ];
}

/** The watches of two passes together would exceed `max_per_agent`. */
async function endTimedWatches({ agent, liveWatchId }) {
  for (const { flow_id, template } of (await agent('flow.list', { live: true })).flows)
    if (template === 'timed' && flow_id !== liveWatchId) await agent('flow.instance.end', { flow_id });
}

async function restartWithLargeStore(store) {
  let rowCounts;
  store.heed('stop');
  const fillMs = await measureMs(() => (rowCounts = enlargeStore(join(store.env.HEED_HOME, 'heed.db'), store)));
  const startMs = await measureMs(() => store.heed('gate'));
  const sizes = Object.entries(rowCounts).map(([table, count]) => `${formatNumber(count)} ${table.replace('_', ' ')}`);
  console.log(`The large store: ${sizes.join(', ')}`);
  reportResult('Filling it, then starting on it', `${(fillMs / 1000).toFixed(0)} s, then ${Math.round(startMs)} ms`);
  // Allows the HTTP client to detect that its connections to the stopped daemon are closed.
  await sleep(100);
  // If the daemon ignored the copied watch rows, every timing would be too low.
  assert((await store.operator('daemon.statistics', {})).live_watches > LIVE_WATCH_COUNT);
}

function reportWorstCalls(heading, calls, getSortKey) {
  console.log(`\n${heading}`);
  for (const { label, smallMs, largeMs } of calls
    .toSorted((a, b) => getSortKey(b) - getSortKey(a))
    .slice(0, MAX_REPORTED_CALLS))
    reportResult(label, `${smallMs.toFixed(1)} ms, then ${largeMs.toFixed(1)} ms (${(largeMs / smallMs).toFixed(1)}×)`);
}

export function benchmarkWide() {
  return withDaemon(async (daemon) => {
    const store = await seedStore(daemon);
    const smallStoreTimings = new Map(await timeAll(store));
    await endTimedWatches(store);
    await restartWithLargeStore(store);
    const calls = (await timeAll(store)).map(([label, largeMs]) => ({
      label,
      smallMs: smallStoreTimings.get(label),
      largeMs,
    }));
    reportWorstCalls(`The slowest of ${calls.length} calls on the large store`, calls, ({ largeMs }) => largeMs);
    reportWorstCalls('Those that slow down most', calls, ({ smallMs, largeMs }) => largeMs / smallMs);
  });
}
