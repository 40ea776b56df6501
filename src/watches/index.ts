import type { ParamValues } from '../contract/params.ts';
import type { Json } from '../core/json.ts';
import type { Reader, Tx } from '../store/store.ts';

// Runs and vaults are subject to the same directory bounds as watches.
export { resolveExistingRoot } from './bounds/bounds.ts';
export type { DirectoryPolicies } from './bounds/directory-policies.ts';
export { findPathViolation, formatViolation } from './bounds/find-violation.ts';

/** Describes the watch that proves a step, on the newest approved version of `template`. */
export interface ProofWatchSpec {
  template: string;
  ownerId: string;
  /** Returns the step's values, with undefined for one that is not known yet. Called after the template is accepted. */
  resolveParams(): Record<string, Json | undefined>;
  /** The base of relative paths, and the default of a `repo` parameter. */
  worktree: string | null;
  /** The host of the worktree's git remote, which is the default of a `host` parameter that lists it. */
  remoteHost: string | undefined;
  expiresIn: string | undefined;
}

export interface ProofWatchOptions {
  runId: string;
  /** The daemon that has the run's worktree. No other daemon may create a watch that reads local resources. */
  daemonId: string;
  /** Part of the watch's id, so that each attempt at a step has its own watch. */
  attempt: string[];
  /** An earlier event, command or file does not meet the watch. */
  since: number;
  /** The only person who may see the watch, if the procedure is personal. */
  privateTo: string | null;
  session: string | undefined;
  note: string;
}

export interface ProofWatch {
  watchId: string;
  /** The bound values, without those that came from the template's own defaults. */
  params: ParamValues;
  /** Whether the watch's outcome can depend on events that an agent publishes, or on its sessions or other watches. */
  dependsOnAgent: boolean;
}

/** Manages the watches that prove steps. Each is bounded by its template like any other watch. */
export interface ProofWatchService {
  /** Throws the `Refusal` that `create` would throw for the values known so far. `remote` is `Caller.remote`. */
  validate(db: Reader, spec: ProofWatchSpec, remote: boolean | undefined, now: number): Promise<void>;
  /** Throws a `Refusal` if the template is not approved, or a value, the lifetime or a quota is out of bounds. */
  create(tx: Tx, spec: ProofWatchSpec, options: ProofWatchOptions, now: number): Promise<ProofWatch>;
  /** Ends the watch if it is open, with no notice and no call to the `WatchOutcomeListener`. */
  cancel(tx: Tx, watchId: string): Promise<void>;
  /** Deletes watches that have stopped, with their history, notices and unsent notifications. */
  erase(tx: Tx, watchIds: string[]): Promise<void>;
}

/** The result of a stopped watch. `met` is false if the watch failed, ended, expired or was revoked. */
export interface WatchOutcome {
  watchId: string;
  met: boolean;
  reason: string;
  /** The rest of the notice that `reason` is the title of. */
  body?: string | undefined;
  links?: string[] | undefined;
}

export interface WatchOutcomeListener {
  /**
   * Called with at least one outcome, after the lifecycle has finished its own change and in the transaction that
   * stores the notices. On rejection, the listener's writes are rolled back, the error is logged, and the rest commits.
   */
  handleWatchOutcomes(tx: Tx, outcomes: WatchOutcome[]): Promise<void>;
}
