import { getHeapStatistics } from 'node:v8';
import { collectGarbage } from './collect-garbage.ts';

const MIB = 1024 * 1024;
const INTERVAL_MS = 6000;
/** A thread is idle if it used less CPU time than this in the last interval. */
const MAX_IDLE_CPU_MS = INTERVAL_MS / 50;
const MIN_GROWTH_BYTES = MIB;
/** A collection blocks the thread, so a larger heap is left to V8's incremental collector. */
const MAX_HEAP_BYTES = 64 * MIB;
/** Limits the collections to 0.05% of a core. */
const DELAY_PER_CPU_MS = 2000;

const toMilliseconds = ({ user, system }: NodeJS.CpuUsage): number => (user + system) / 1000;

/**
 * Shrinks this thread's heap whenever it has grown and the thread is idle. V8 alone keeps the garbage of start-up in a
 * process that then only waits.
 */
export function startIdleCollection(): void {
  let previousCpuMs = 0;
  let collectedHeapBytes = 0;
  let remainingDelayMs = 0;
  setInterval(() => {
    const cpuMs = toMilliseconds(process.threadCpuUsage());
    const isIdle = cpuMs - previousCpuMs < MAX_IDLE_CPU_MS;
    previousCpuMs = cpuMs;
    remainingDelayMs -= INTERVAL_MS;
    if (!isIdle || remainingDelayMs > 0) return;
    const { total_physical_size, used_heap_size } = getHeapStatistics();
    if (total_physical_size < collectedHeapBytes + MIN_GROWTH_BYTES || used_heap_size > MAX_HEAP_BYTES) return;
    // Most of a collection runs on V8's helper threads.
    const processCpuUsage = process.cpuUsage();
    collectGarbage('last-resort');
    collectedHeapBytes = getHeapStatistics().total_physical_size;
    remainingDelayMs = toMilliseconds(process.cpuUsage(processCpuUsage)) * DELAY_PER_CPU_MS;
  }, INTERVAL_MS).unref();
}
