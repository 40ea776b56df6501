import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';

/** Runs in a process of its own, because a test worker's heap can exceed the limit for a collection. */
const SCRIPT = `
import { mock } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { cachedDataVersionTag, getHeapStatistics } from 'node:v8';
import { startIdleCollection } from ${JSON.stringify(new URL('idle-collection.ts', import.meta.url).href)};

const versionTag = cachedDataVersionTag();
const garbage = new WeakRef(Array.from({ length: 1_000_000 }, (_, index) => index));
// A weak reference keeps its target until the current job ends.
await setImmediate();
const initialBytes = getHeapStatistics().total_physical_size;
mock.timers.enable({ apis: ['setInterval'] });
startIdleCollection();
mock.timers.tick(12_000);
console.log(JSON.stringify({
  isCollected: garbage.deref() === undefined,
  hasShrunk: getHeapStatistics().total_physical_size < initialBytes,
  hasSameFlags: cachedDataVersionTag() === versionTag,
}));`;

it('collects garbage once the thread is idle, and leaves the flags of V8 unchanged', () => {
  const output = execFileSync(process.execPath, ['--input-type=module', '--eval', SCRIPT], { encoding: 'utf8' });
  expect(JSON.parse(output)).toEqual({ isCollected: true, hasShrunk: true, hasSameFlags: true });
});
