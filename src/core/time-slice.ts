import { setImmediate as yieldToEventLoop } from 'node:timers/promises';

/** A request takes several iterations of the event loop, and waits for one slice in each. */
const SLICE_MS = 2;

/** Keeps a long synchronous loop from blocking other requests: `if (slice.isExpired) await slice.renew()`. */
export class TimeSlice {
  #deadline = performance.now() + SLICE_MS;

  get isExpired(): boolean {
    return performance.now() > this.#deadline;
  }

  async renew(): Promise<void> {
    await yieldToEventLoop();
    this.#deadline = performance.now() + SLICE_MS;
  }
}

/** Like `items.map(transform)`, for a list that can be too long to map without yielding. */
export async function mapInSlices<T, U>(items: T[], transform: (item: T) => U): Promise<U[]> {
  const results: U[] = [];
  const slice = new TimeSlice();
  for (const item of items) {
    results.push(transform(item));
    if (slice.isExpired) await slice.renew();
  }
  return results;
}
