export const SCALE = Number(process.env.BENCH_SCALE || 1);
if (!(SCALE > 0 && SCALE <= 1))
  throw new Error(`BENCH_SCALE must be greater than 0 and at most 1, but is ${process.env.BENCH_SCALE}`);

/** Multiplies `fullSize` by BENCH_SCALE, which shortens a trial run. */
export const scaleSize = (fullSize, minSize = 1) => Math.max(Math.round(fullSize * SCALE), minSize);

export const formatNumber = (count) => count.toLocaleString('en');

function getPercentile(samples, fraction) {
  return samples.toSorted((a, b) => a - b)[Math.min(Math.floor(samples.length * fraction), samples.length - 1)];
}

export const getMedian = (samples) => getPercentile(samples, 0.5);

export const formatLatencies = (samples, tailFraction = 0.99) =>
  `median ${getMedian(samples).toFixed(1)} ms, p${tailFraction * 100} ${getPercentile(samples, tailFraction).toFixed(1)} ms (${samples.length} runs)`;

export function formatRates(samples) {
  const formatRate = (rate) => Math.round(rate).toLocaleString('en');
  return `${formatRate(getMedian(samples))} a second (${formatRate(Math.min(...samples))} to ${formatRate(Math.max(...samples))})`;
}

export async function measureMs(task) {
  const start = performance.now();
  await task();
  return performance.now() - start;
}

/** Runs `task` `count` times in sequence, and returns the results. */
export async function runSequentially(count, task) {
  const results = [];
  for (let index = 0; index < count; index++) results.push(await task(index));
  return results;
}

/** Runs `task(0)` to `task(count - 1)`, with at most `concurrency` calls in flight. */
export async function runConcurrently(count, concurrency, task) {
  let nextIndex = 0;
  const runWorker = async () => {
    while (nextIndex < count) await task(nextIndex++);
  };
  await Promise.all(Array.from({ length: concurrency }, runWorker));
}

export const reportResult = (label, result) => console.log(`${label.padEnd(58)} ${result}`);

function formatTargetStatus(value, { atLeast, atMost }) {
  const [bound, isMet] =
    atLeast === undefined ? [`at most ${atMost}`, value <= atMost] : [`at least ${atLeast}`, value >= atLeast];
  return ` (target ${bound}: ${isMet ? 'met' : 'MISSED'})`;
}

/** The optional `target` has either `atLeast` or `atMost`. */
export function reportWithTarget(label, value, unit, target) {
  const formattedValue = value.toLocaleString('en', { maximumSignificantDigits: 3 });
  reportResult(label, `${formattedValue} ${unit}${target ? formatTargetStatus(value, target) : ''}`);
}

export const reportRatio = (label, samples, baseline, target) =>
  reportWithTarget(label, getMedian(samples) / getMedian(baseline), 'times', target);

/**
 * Returns `count` results per task. Tasks are interleaved so that a temporary slowdown affects all tasks equally. An
 * extra first round is a warm-up and is discarded.
 */
export async function runInterleaved(count, tasks) {
  const rounds = await runSequentially(count + 1, () => runSequentially(tasks.length, (index) => tasks[index]()));
  return tasks.map((_, index) => rounds.slice(1).map((round) => round[index]));
}
