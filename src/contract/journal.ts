import { toJson, type Json, type JsonText } from '../core/json.ts';
import type { CheckError } from './check.ts';
import type { Outcome } from './inbox-item.ts';
import type { LocalProbe } from './local-probe.ts';
import type { WebRequest } from './web.ts';

/** The reason that an in-flight check may no longer have side effects. */
export type CancelReason = 'ended' | 'expired' | 'revoked';

export interface Cancellation {
  reason: CancelReason;
  watchId: string;
  /** The watch's `expires_at` when the check was cancelled. */
  expiresAt: number;
}

export type KvEntries = JsonText<[string, JsonText<Json>][]>;

export type CallReply = { value: Json } | { error: CheckError };

export interface JournalEntry {
  kind: string;
  /** The arguments as the script serialized them. */
  args: string;
  /** The return value as JSON, or `!` followed by the error. Absent while the call is pending. */
  reply?: string;
}

/** The actions that a script has requested for the end of its check. */
export interface ScriptRequests {
  /** `told` is true once an inbox item has delivered the outcome. */
  resolution?: { outcome: Outcome; note: string; told: boolean };
  status?: string;
  againMs?: number;
  end?: true;
}

/** `top` is the watch root of `path`. The kind `refs` includes the subdirectories. */
export interface PathObservation {
  kind: 'path' | 'refs';
  path: string;
  top: string;
}

/** The commit that `ref` names, which can change only if one of `paths` does. */
export interface CommitObservation {
  kind: 'commit';
  gitDir: string;
  ref: string;
  paths: PathObservation[];
  /** Null if the lookup did not finish. */
  fingerprint: string | null;
}

/** A resource that a check read, and whose change triggers another check. */
export type Observation =
  | PathObservation
  | CommitObservation
  | { kind: 'local'; probe: LocalProbe; fingerprint: string }
  | { kind: 'url'; request: WebRequest; fingerprint: string };

/** The state that is committed before an external side effect, and from which the check resumes after a crash. */
export interface Checkpoint {
  journal: JournalEntry[];
  requests: ScriptRequests;
  observations: Observation[];
}

/** Equal for two observations of the same resource. */
export function getObservationKey(observation: Observation): string {
  if (observation.kind === 'commit') return `commit ${observation.ref} ${observation.gitDir}`;
  if (observation.kind === 'local') return `local ${toJson(observation.probe)}`;
  if (observation.kind === 'url') return `url ${toJson(observation.request)}`;
  return `${observation.kind} ${observation.path}`;
}
