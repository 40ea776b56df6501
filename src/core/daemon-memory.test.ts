import { execFileSync } from 'node:child_process';
import { expect, it } from 'vitest';
import { SEMI_SPACE_SIZE_FLAG } from './daemon-memory.ts';

const SCRIPT = `
import { once } from 'node:events';
import { cachedDataVersionTag } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { configureHeaps } from ${JSON.stringify(new URL('daemon-memory.ts', import.meta.url).href)};

const versionTag = cachedDataVersionTag();
configureHeaps();
const worker = new Worker('setInterval(() => {}, 1000)', {
  eval: true,
  execArgv: [],
  resourceLimits: { maxYoungGenerationSizeMb: 6, maxOldGenerationSizeMb: 100 },
});
await once(worker, 'online');
console.log(JSON.stringify({
  heapLimitMiB: (await worker.getHeapStatistics()).heap_size_limit / 1024 ** 2,
  hasSameVersionTag: cachedDataVersionTag() === versionTag,
}));
await worker.terminate();`;

it("applies a worker's own heap limits under the daemon's flag, and keeps cached bytecode valid", () => {
  const args = [SEMI_SPACE_SIZE_FLAG, '--input-type=module', '--eval', SCRIPT];
  const output = execFileSync(process.execPath, args, { encoding: 'utf8' });
  expect(JSON.parse(output)).toEqual({ heapLimitMiB: 106, hasSameVersionTag: true });
});
