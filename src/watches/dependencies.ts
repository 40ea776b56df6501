import type { Engine } from '../engine/engine.ts';
import type { Runtime } from '../store/runtime.ts';
import type { Tray } from '../tray/tray.ts';
import type { DirectoryPolicies } from './bounds/directory-policies.ts';
import type { ExpirySweeper } from './instances/expiry.ts';
import type { WatchLifecycle } from './instances/lifecycle.ts';

/** Dependencies of the template and watch operations. */
export interface WatchDependencies extends Runtime {
  engine: Engine;
  lifecycle: WatchLifecycle;
  expiry: ExpirySweeper;
  tray: Tray;
  policies: DirectoryPolicies;
  /** Directories that are excluded from every grant. */
  forbidden: readonly string[];
}
