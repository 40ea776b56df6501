import type { AgentQuery, AgentReading } from '../../contract/agent-state.ts';
import type { CheckError, CheckTrace, Trigger } from '../../contract/check.ts';
import type { DirectoryBounds } from '../../contract/directory-bounds.ts';
import type {
  CallReply,
  Checkpoint,
  Cancellation,
  KvEntries,
  Observation,
  ScriptRequests,
} from '../../contract/journal.ts';
import type { LocalQuery, LocalReading } from '../../contract/local-probe.ts';
import type { ParamValues } from '../../contract/params.ts';
import type { Plan } from '../../contract/plan.ts';
import type { WebReply, WebRequest } from '../../contract/web.ts';
import type { Json, JsonText } from '../../core/json.ts';
import type { CallErrorCode } from '../../host/call-error.ts';
import type { GitOutput } from '../../git/output.ts';
import type { SentItem } from '../../host/scope.ts';

/** One check and its inputs. */
export interface SandboxRequest {
  /** Assigned by `Sandbox.run`. */
  id: number;
  isUrgent: boolean;
  /** Identifies the script. A `run` message contains each script's text once, in `scripts`. */
  scriptKey: string;
  /** Checks in the same group are expected to use similar CPU time. */
  costGroup: string;
  params: JsonText<ParamValues>;
  plan: JsonText<Plan>;
  /** The owner's bounds, if the plan has path grants. */
  directoryBounds: JsonText<DirectoryBounds> | undefined;
  trigger: JsonText<Trigger>;
  kv: KvEntries;
  checkpoint: JsonText<Checkpoint> | null;
  cancellation: Cancellation | null;
  dryRun?: DryRunOptions;
  /** The triggers of batched checks, which run in order after this check has succeeded. */
  batchedTriggers?: JsonText<Trigger>[] | undefined;
}

/** In a dry run, calls with external effects are authorized but not executed. */
export interface DryRunOptions {
  /** For a template test: each call kind's replies in order, of which the last repeats. Sinks then run in memory. */
  replies?: Record<string, CallReply[]>;
}

/** The local effects since the last commit. */
export interface CheckEffects {
  kv: KvEntries | undefined;
  items: SentItem[];
}

export interface CheckReport extends CheckEffects {
  id: number;
  result: JsonText<Json>;
  error: CheckError | null;
  trace: JsonText<CheckTrace>;
  requests: ScriptRequests;
  observations: Observation[];
  cpuMs: number;
  /** The cause of `error` is in Heed. The code does not show this, because a script can throw any code. */
  isInternalFailure: boolean;
  /** The reports of the leading `batchedTriggers` whose checks succeeded. */
  batchedReports?: CheckReport[];
}

export interface CheckpointData extends CheckEffects {
  checkpoint: JsonText<Checkpoint>;
}

export type MainThreadRequest =
  | { kind: 'git'; gitDir: string; args: string[] }
  | { kind: 'fetch'; request: WebRequest }
  | { kind: 'probe'; probe: LocalQuery }
  | { kind: 'agent'; query: AgentQuery }
  | ({ kind: 'checkpoint' } & CheckpointData);
export type MainThreadResult = GitOutput | WebReply | LocalReading | AgentReading | undefined;
export type MainThreadResponse = { value: MainThreadResult } | { error: { code: CallErrorCode; message: string } };

export interface WorkerSettings {
  budgetMs: number;
  /** Return a check that exceeds `budgetMs` in `demotedIds`, instead of failing it. */
  shouldDemoteOverBudget: boolean;
  forbidden: readonly string[];
  /** Shared with the watchdog: the id of the running request, or 0, and the number of time slices started. */
  watchdogState: Int32Array;
}

/** The name of the built file, and of the environment data in which a worker receives its content. */
export const QUICKJS_WASM = 'quickjs.wasm';

export const WATCHDOG_REQUEST_ID_INDEX = 0;
export const WATCHDOG_SLICE_COUNT_INDEX = 1;

export type MessageToWorker =
  | { kind: 'run'; requests: SandboxRequest[]; scripts: Map<string, string>; clockOffsetMs: number }
  | { kind: 'cancel'; id: number; cancellation: Cancellation }
  | { kind: 'response'; callId: number; response: MainThreadResponse };

export type MessageFromWorker =
  | { kind: 'progress'; startedCount: number; reports: CheckReport[]; demotedIds: number[] }
  | { kind: 'request'; callId: number; id: number; request: MainThreadRequest }
  | { kind: 'bytecode'; bytecode: Uint8Array };
