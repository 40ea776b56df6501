import type { Generated } from 'kysely';
import type { PrincipalRole } from '../contract/caller.ts';
import type { Candidate } from '../contract/candidate.ts';
import type { CheckError, CheckState, CheckTrace, Trigger } from '../contract/check.ts';
import type { CommandExecution, CommandProgress, CommandResult, CommandSpec } from '../contract/command.ts';
import type { ItemContent, Outcome } from '../contract/inbox-item.ts';
import type { Checkpoint, CancelReason, KvEntries } from '../contract/journal.ts';
import type { LifecycleBody } from '../contract/lifecycle-event.ts';
import type { PublishedEvent } from '../contract/operations/events.ts';
import type { Task, TaskResult } from '../contract/operations/tasks.ts';
import type { ApprovalState } from '../contract/operations/templates.ts';
import type { VaultPolicy } from '../contract/operations/vaults.ts';
import type { ParamValues } from '../contract/params.ts';
import type { PersonNotice } from '../contract/person-notice.ts';
import type { Plan, Subscription } from '../contract/plan.ts';
import type { Bundle, ProcedureRecord } from '../contract/procedure.ts';
import type { ProofLabel, RunContext, RunRecord } from '../contract/run.ts';
import type { Gate, Harness, Scope } from '../contract/enums.ts';
import type { Json, JsonText } from '../core/json.ts';

/** SQLite has no booleans, so both databases store these. */
export type Flag = 0 | 1;

interface ReservationColumns {
  /** No other consumer is offered the item before this time. It also identifies the reservation. */
  reserved_until: number;
  /** The number of reservations that were not released. If one has expired, the item may have been delivered. */
  attempt_count: number;
}

/** Timestamps are Unix milliseconds. Each table's queries are in the directory named in the comment above it. */
export interface Schema {
  // store/
  /** The leases of the daemons that share a PostgreSQL database. */
  daemons: { id: string; instance_id: string; bus: string; lease_until: number };

  // access/
  principals: {
    id: string;
    name: string;
    role: PrincipalRole;
    owner_id: string | null;
    /** The project directory that an agent was enrolled for. */
    project: string | null;
    scopes: JsonText<Scope[]>;
    vaults: JsonText<string[]>;
    passphrase_hash: string | null;
    recovery_hash: string | null;
    created_at: number;
    /** A removed principal's row remains, so that audit entries still name their actor. */
    removed_at: number | null;
  };
  tokens: { hash: string; principal_id: string; created_at: number; expires_at: number | null };
  audit: {
    id: Generated<number>;
    at: number;
    actor_id: string;
    action: string;
    subject: string;
    detail: JsonText<Json>;
  };

  vaults: { vault_id: string; root: string | null; tools: JsonText<string[]>; policy: JsonText<VaultPolicy> };
  /** A vault whose root `heed init` has registered. */
  projects: { project_id: string; vault_id: string; git_directory: string | null; root_identity: string | null };
  allowed_paths: { vault_id: string; path: string; project_id: string | null; root_identity: string | null };
  /** The project of each log that 0.1.0 wrote, since its path does not name one. */
  log_owners: { command_id: string; project_id: string; daemon_id: string; path: string };
  settings: { name: string; value: string };
  /** The host and paths to which each secret may be sent. */
  credentials: { name: string; host: string | null; paths: JsonText<string[]>; variable: string | null };
  /** Encrypted with a key that is never in the store. */
  secrets: { name: string; ciphertext: string };
  gates: { gate: Gate; open: Flag };

  // tray/
  tray_items: {
    id: string;
    kind: string;
    /** Deduplication key: equal for equivalent requests. */
    topic: string;
    subject: JsonText<Json>;
    requester_id: string | null;
    status: 'pending' | 'approved' | 'rejected' | 'withdrawn';
    created_at: number;
  };
  /** Each session of the requester that made the request. `session` may be a constant from inbox/recipients.ts. */
  tray_sessions: { item_id: string; session: string };

  // inbox/
  /** Unread wake-ups up to `notified_seq` have been reported to a person. */
  inbox_counters: { agent_id: string; last_seq: number; notified_seq: Generated<number> };
  inbox_items: ReservationColumns & {
    agent_id: string;
    seq: number;
    flow_id: string | null;
    incarnation: number | null;
    content: JsonText<ItemContent>;
    /** A copy of `content.action`, for filtering. */
    action: ItemContent['action'];
    replace_key: string | null;
    /** The note of the subscriber that named no session, or else of the first subscriber. */
    note: string | null;
    /**
     * Who is offered this row; null once it is read. `shared`: any one reader, with or without a session. `own`: a
     * reader with no session. `mirror`: only sessions asked, so it is read when the last of them acknowledges.
     */
    visibility: 'shared' | 'own' | 'mirror' | null;
    /** The worktree whose readers are offered an `own` row, or null for any. A reopened watch has other subscribers. */
    worktree: string | null;
    /** A person has seen that the item is unread, so it is not listed as a problem. */
    dismissed: Flag;
    at: number;
  };
  /** An item that a session has not acknowledged. */
  inbox_deliveries: ReservationColumns & {
    agent_id: string;
    session: string;
    seq: number;
    note: string | null;
    /** The session that last reserved the item: `session` itself, or one that inherited from it. */
    reserved_by: string | null;
    /** A person has dismissed it from the overview, for this session only. */
    dismissed: Flag;
  };
  /** Who asked for a watch. `session` may be one of the constants in inbox/recipients.ts. */
  watch_subscribers: {
    flow_id: string;
    session: string;
    agent_id: string;
    note: string | null;
    /** Where a caller with no session asked. Null if that is unknown for one of its callers. */
    worktree: string | null;
  };
  sessions: {
    agent_id: string;
    session: string;
    worktree: string;
    harness: Harness | null;
    /** A process on the host of `daemon`. The session ends with it. */
    pid: number | null;
    daemon: string;
    closed: Flag;
    started_at: number;
    last_turn_at: number;
    /** The session has been told of the orphaned items up to this `seq`. */
    reported_seq: number;
    /** When the session was last known to be in a turn, and when it last ended one. 0 if never. */
    active_at: number;
    stopped_at: number;
  };
  /** A wait of an MCP client. It is deleted with its watch. */
  tasks: {
    task_id: string;
    agent_id: string;
    session: string | null;
    flow_id: string;
    incarnation: number;
    state: Task['state'];
    remarks: JsonText<string[]>;
    result: JsonText<TaskResult> | null;
    /** The items that `result` covers. */
    seqs: JsonText<number[]>;
    deadline_at: number | null;
    updated_at: number;
  };

  // bus/
  /** Lifecycle events. `published_at` is null until the bus has acknowledged one. */
  outbox: {
    id: Generated<number>;
    event_key: string;
    name: string;
    body: JsonText<LifecycleBody>;
    published_at: number | null;
  };

  /** Messages that the outgoing webhook has yet to accept. */
  notifications: { id: Generated<number>; message_id: string; at: number; message: JsonText<PersonNotice> };

  // watches/
  /** Jobs are versioned like templates, so the two share one namespace. */
  packages: { package: string; kind: 'package' | 'job' };
  /** The executions of `heed exec` that are running, or that ended within the last week. */
  commands: {
    agent_id: string;
    run: string;
    /** Orders an agent's executions by their start. */
    seq: number;
    name: string;
    /** The scope of `name`. Null, like `started_at`, if 0.1.0 started the command. */
    worktree: string | null;
    log: string;
    phase: CommandExecution['phase'];
    started_at: number | null;
    finished_at: number | null;
    /** Counts the supervisor's calls, the last of which went to `daemon_id`. */
    hold_count: number;
    daemon_id: string;
    kill_requested: Flag;
    spec: JsonText<CommandSpec>;
    progress: JsonText<CommandProgress> | null;
    result: JsonText<CommandResult> | null;
  };
  /** The watches of each open set. `note` is that of the set's caller, who may since have lost the subscription. */
  set_members: { set_id: string; member_id: string; incarnation: number; fails_set: Flag; note: string | null };
  package_versions: {
    package: string;
    version: number;
    script: string;
    manifest: string;
    code_hash: string;
    approval: ApprovalState;
    /** Generated from a bundled template and the operator's bounds. */
    bundled: Flag;
    registered_at: number;
  };
  /** The allowed hosts. A root was stored by 0.1.0, and stays until its `daemon` has assigned it to vaults. */
  bounds: { kind: 'root' | 'host'; value: string; daemon: string | null };
  watches: {
    flow_id: string;
    kind: 'watch' | 'job' | 'persona';
    package: string;
    version: number;
    agent_id: string;
    params: JsonText<ParamValues>;
    plan: JsonText<Plan>;
    /** Copied from `plan`, so that admission need not parse it. */
    state_epoch: number;
    /** `expired` is set once the owner has been notified. Only `expires_at` determines expiry. */
    phase: 'open' | 'expired' | 'ended';
    disabled_by: 'owner' | 'operator' | null;
    revoked: Flag;
    incarnation: number;
    /** Incremented on every lifecycle change. */
    seq: number;
    expires_at: number;
    opened_at: number;
    /** Set for the proof of a personal procedure, whose values only this person and their agents may see. */
    private_to: string | null;
    /** The last outcome that a check of this incarnation gave. */
    outcome: Outcome | null;
    /** Null exactly while `phase` is `open`. */
    closed_at: number | null;
    /** The failed wait has been dealt with, so it is not listed as a problem. */
    dismissed: Flag;
    /** The id, summary and values, in lower case. */
    search_text: string;
  };
  /** The last day's finished incarnations of watches that were then set again. */
  earlier_waits: {
    flow_id: string;
    incarnation: number;
    outcome: Outcome | 'expired' | 'ended';
    opened_at: number;
    closed_at: number;
  };

  // procedures/
  /** The latest version of each procedure. */
  procedures: {
    id: Generated<number>;
    vault_id: string;
    flow_id: string;
    /** The owner of a personal procedure; empty for a shared one. */
    owner_id: string;
    scope: Scope;
    version: string;
    deleted: Flag;
    mirror_path: string | null;
    flow: JsonText<ProcedureRecord>;
  };
  procedure_versions: {
    id: Generated<number>;
    procedure_id: number;
    version: string;
    scope: Scope;
    state_id: string;
    /** SHA-256 of the export. */
    digest: string;
    deprecated: Flag;
    approved_at: number;
    /** Null for Heed's own proposals, and for the versions that release 0.1.0 stored. */
    proposer_id: string | null;
    approver_id: string | null;
    bundle: JsonText<Bundle>;
  };
  /** Rejected changes from mirror files, so that the same file is not proposed again. */
  rejected_proposals: { topic: string };
  /** Search index of the words and tags in each latest version. */
  procedure_words: { vault_id: string; word: string; procedure_id: number };

  // procedures/runs/
  runs: {
    id: Generated<number>;
    run_id: string;
    vault_id: string;
    flow_id: string;
    procedure_id: number;
    /** As in `procedures`. */
    owner_id: string;
    scope: Scope;
    /** The agent or person who started it. */
    runner_id: string;
    is_open: Flag;
    started_at: number;
    worktree: string | null;
    /** Copied from `context`, for filtering. */
    session: string | null;
    context: JsonText<RunContext>;
    record: JsonText<RunRecord>;
    /** What was last computed from the worktree. It has flagged lines, so it is null once the run has ended. */
    snapshot_cache: string | null;
  };
  /** `actor_id` is null for an action by the daemon. */
  run_log: {
    id: Generated<number>;
    run_id: string;
    at: number;
    actor_id: string | null;
    action: string;
    ordinal: number | null;
    detail: string | null;
  };
  /** The watches that steps are waiting on, and the proof label that each assigns when met. */
  proof_watches: { flow_id: string; run_id: string; label: ProofLabel };

  // procedures/capture/, where a session is a salted hash
  signal_occurrences: {
    vault_id: string;
    person_id: string;
    signal: Candidate['trigger_signal'];
    hash: string;
    session: string;
    occurrence_count: number;
    at: number;
  };
  sequences: { vault_id: string; person_id: string; session: string; at: number; ids: JsonText<string[]> };
  candidates: {
    id: Generated<number>;
    candidate_id: string;
    vault_id: string;
    person_id: string;
    session: string;
    /** The record's `scope_hint`. */
    scope: Scope;
    /** Pending, and has met the vault's minimum confidence. */
    is_listed: Flag;
    /** Compared to detect duplicate candidates. */
    structure: JsonText<string[]>;
    record: JsonText<Candidate>;
  };
  capture_preferences: { vault_id: string; person_id: string; session_extraction: Flag };

  // engine/
  watch_schedules: {
    flow_id: string;
    /** 0 once the watch is paused or ended. */
    active: Flag;
    /** Null while the watch may not be checked, or has no more due times. */
    next_due_at: number | null;
    interval_ms: number | null;
    on_change: Flag;
    /**
     * The only daemon that checks the watch: its host has the files or ports, or it monitors the last check's inputs.
     */
    assigned_daemon_id: string | null;
    /** The watch reads the assigned daemon's host, so it cannot be reassigned. */
    pinned: Flag;
    /** The number of the last check that ended. */
    checks: number;
    failures: number;
    /** No check has succeeded since the watch was opened. */
    first: Flag;
    /** A check has resolved the wait since the watch was opened. */
    resolved: Flag;
    status: JsonText<string> | null;
    /** Maximum checks per minute, for an event-triggered watch. */
    max_rate: number | null;
    /** The time at which the token bucket will be full, in microseconds. */
    full_at_us: number;
    queued: number;
    overflowed: number;
    /** An event has been dropped since the queue was last empty. */
    overflowing: Flag;
  };
  events: { id: Generated<number>; topic: string; event_key: string; content: JsonText<PublishedEvent>; at: number };
  event_queue: { flow_id: string; event_id: number; stale_at: number | null };
  /** The distinct filter shapes of a topic's subscriptions. Each requires one lookup per event. */
  event_shapes: { topic: string; shape: string };
  subscriptions: { lookup: string; flow_id: string; position: number; subscription: JsonText<Subscription> };
  kv: { flow_id: string; entries: KvEntries; epoch: number; reset_at: number | null };
  /** An admitted, unfinished check, with a snapshot of all its inputs. */
  check_leases: {
    flow_id: string;
    number: number;
    /** The daemon that is running the check. */
    owner_daemon_id: string;
    /** Fencing token, incremented on takeover so that the previous owner cannot commit. */
    fence: number;
    version: number;
    incarnation: number;
    plan: JsonText<Plan>;
    trigger: JsonText<Trigger>;
    /** The check is for a one-shot schedule, so the watch ends with it. */
    final: Flag;
    cancel_reason: CancelReason | null;
    /** Updated on cancellation, and not afterwards, so that reopening the watch does not change it. */
    watch_expires_at: number;
    checkpoint: JsonText<Checkpoint> | null;
    started_at: number;
  };
  /** A ring buffer of each watch's recent checks, so the table needs no pruning. */
  checks: {
    flow_id: string;
    slot: number;
    number: number;
    version: number;
    incarnation: number;
    params: JsonText<ParamValues>;
    trigger: JsonText<Trigger>;
    state: CheckState;
    result: JsonText<Json>;
    error: JsonText<CheckError> | null;
    trace: JsonText<CheckTrace>;
    started_at: number;
    ended_at: number;
  };
}
