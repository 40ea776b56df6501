// Times a table of calls. A label is the call name, optionally followed by a description of the variant.
import assert from 'node:assert/strict';
import { getMedian, measureMs } from '../measure.js';

const MAX_TOTAL_MS_PER_CALL = 2000;

export const parseCallName = (label) => label.split(' ')[0];

/** Asserts that `timedNames` and the keys of `exclusions`, whose values are reasons, together are exactly `names`. */
export function assertCoverage(names, timedNames, exclusions = {}) {
  const covered = new Set([...timedNames, ...Object.keys(exclusions)]);
  const mismatches = [...covered.symmetricDifference(new Set(names))];
  assert.deepEqual(
    mismatches,
    [],
    `Each of these has no timing or exclusion, or does not exist: ${mismatches.join(', ')}`,
  );
}

/** Returns each label's median in milliseconds. Only `call` is timed. A slow call gets fewer samples. */
export async function timeCalls(prefix, calls, call, maxSampleCount = 5) {
  const medians = [];
  for (const [label, prepare] of Object.entries(calls)) {
    const samples = [];
    try {
      for (
        let elapsedMs = 0;
        samples.length < maxSampleCount && elapsedMs < MAX_TOTAL_MS_PER_CALL;
        elapsedMs += samples.at(-1)
      ) {
        const prepared = await prepare();
        samples.push(await measureMs(() => call(label, prepared)));
      }
    } catch (cause) {
      throw new Error(`${prefix}${label} failed: ${cause.message}`, { cause });
    }
    medians.push([prefix + label, getMedian(samples)]);
  }
  return medians;
}
