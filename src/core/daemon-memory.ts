import { setFlagsFromString } from 'node:v8';
import { collectGarbage } from './collect-garbage.ts';

/** The default size uses 50 MiB more under load and is no faster. V8 reads this flag when it creates a heap. */
export const SEMI_SPACE_SIZE_FLAG = '--max-semi-space-size=8';

/**
 * glibc reads these at start-up. By default it gives each of V8's helper threads an arena, and raises its thresholds
 * after a large block is freed, so that most of the compilers' freed memory stays resident.
 */
export const MALLOC_ENVIRONMENT = { MALLOC_ARENA_MAX: '1', MALLOC_MMAP_THRESHOLD_: '32768' };

/** By default, V8 lets the heap grow to four times its live size on a host with ample memory. */
const HEAP_GROWTH_FLAG = '--heap-growing-percent=60';
/** This flag makes V8 reject the cached bytecode of Node's built-in modules, so it waits until most have loaded. */
const HEAP_GROWTH_FLAG_DELAY_MS = 10_000;

function limitHeapGrowth(): void {
  setFlagsFromString(HEAP_GROWTH_FLAG);
  // V8 computes the heap's next limit only at the end of a major collection.
  collectGarbage('regular');
}

/** Must be called before the daemon starts a worker. */
export function configureHeaps(): void {
  // `SEMI_SPACE_SIZE_FLAG` would override each worker's own `resourceLimits`.
  setFlagsFromString('--max-semi-space-size=0');
  setTimeout(limitHeapGrowth, HEAP_GROWTH_FLAG_DELAY_MS).unref();
}
