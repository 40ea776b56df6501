import type { Clock } from '../core/clock.ts';
import type { Log } from '../core/log.ts';
import type { Store } from './store.ts';

/** The dependencies common to all daemon components. */
export interface Runtime {
  store: Store;
  clock: Clock;
  log: Log;
}
