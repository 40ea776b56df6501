// Stress scenarios: measures wake latency when the watched resource is unusually large or busy.
import { measureCpuContention } from './rough/cpu-contention.js';
import { measureFastLog } from './rough/fast-log.js';
import { measureInotifyLimit } from './rough/inotify-limit.js';
import { measureLargePage } from './rough/large-page.js';
import { measureManyRefs } from './rough/many-refs.js';
import { measureManyWaiters } from './rough/many-waiters.js';

export async function benchmarkRough() {
  for (const runScenario of [
    measureManyRefs,
    measureLargePage,
    measureFastLog,
    measureInotifyLimit,
    measureManyWaiters,
    measureCpuContention,
  ])
    await runScenario();
}
