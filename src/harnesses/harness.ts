import type { ConfigScope, ConversationRecord, Conversations } from '../client/conversations.ts';
import type { Json } from '../core/json.ts';

/** The roles of the hooks that a harness runs. Each adapter maps its harness's event names to these roles. */
const HARNESS_HOOK_ROLES = ['start', 'prompt', 'call', 'tool', 'stop', 'hold', 'wake', 'interrupt', 'end'] as const;
/** The roles of the processes that a hook starts and that outlive it. */
const DETACHED_ROLES = ['queue', 'report'] as const;
/** The roles of the processes that a harness's plugin starts. */
const PLUGIN_ROLES = ['locate', 'bridge'] as const;
export const HOOK_ROLES = [...HARNESS_HOOK_ROLES, ...DETACHED_ROLES, ...PLUGIN_ROLES];

export type HarnessHookRole = (typeof HARNESS_HOOK_ROLES)[number];
export type DetachedRole = (typeof DETACHED_ROLES)[number];
export type HookRole = (typeof HOOK_ROLES)[number];

export const QUEUE_TIMEOUT_MS = 20_000;

/** Names the MCP server's directory, for a harness that starts it in another. */
export const WORKSPACE_VARIABLE = 'HEED_WORKSPACE';

/** Just under the 24.8 days at which a timer overflows. */
export const MAX_HOOK_TIMEOUT_S = 2_000_000;
export const DEFAULT_HOOK_TIMEOUT_S = 15;

export interface ConnectOptions {
  /** Block in the stop hook while a watch is live, because a headless process exits and cannot be woken. */
  headless?: boolean | undefined;
  channel?: boolean | undefined;
}

/** Builds the commands with which configuration files start Heed. */
export interface LaunchCommands {
  /** In the user scope, each command has `--user`, with which it does nothing outside Heed's projects. */
  scope: ConfigScope;
  buildHookCommand(role: HarnessHookRole): string;
  buildMcpServerConfig(...flags: string[]): { command: string; args: string[] };
  /** A JavaScript expression for the launcher's path. */
  launcherExpression: string;
}

/**
 * A value at `path` in a JSON file. `element` is appended to an array, `server` is merged into an object, and
 * `defaultValue` is set only if the path has no value.
 */
export type ConfigEntry = { path: string[] } & (
  { element: Json } | { server: Record<string, Json> } | { defaultValue: Json }
);

/** A hook's stdin in a form common to all harnesses. A string that the harness did not send is empty. */
export interface HookInput {
  /** The id of the root conversation, also in a subagent. */
  session: string;
  /** The directory that the harness considers the conversation's. A shell's `cd` does not change it. */
  rootDirectory: string;
  workingDirectory: string;
  transcriptPath: string;
  /** Why a `start` hook runs, such as `startup`, `resume` or `compact`. */
  startReason: string;
  /** Identifies the tool call. */
  callId: string;
  eventName: string;
  prompt: string;
  toolName: string;
  /** The shell command that the tool ran. */
  command: string;
  isSubagent: boolean;
  /** The hook runs at the start of a turn. */
  isTurnStart: boolean;
  /** The turn stopped before it was complete. */
  isInterrupted: boolean;
  /** This stop ends a turn that a hook had continued. */
  isContinuation: boolean;
  /** The scope of the file that registered the hook. Undefined in a plugin. */
  scope?: ConfigScope;
  /** The process whose exit ends the conversation, if a plugin has named a client of the harness's process. */
  clientPid?: number | undefined;
  /** The parsed JSON, including the tool's output. */
  payload: Record<string, unknown>;
}

/** How commands and the MCP server are attributed to a session. */
export interface SessionIdentity {
  /** With `claim`, a tool may not know its session, so the `tool` hook claims the watches that its output announces. */
  kind: 'environment' | 'claim';
  /** The environment variable that has the root conversation's id in the harness's shells. */
  variable: string;
}

/** Hooks start a detached `queue` process, which waits for notices and queues them as messages. */
export interface QueueWakeMethod {
  kind: 'queue';
  /** The executable that must be on the PATH. */
  program: string;
  /** Whether a message queued now would start a turn at once. */
  acceptsMessage(conversation: ConversationRecord, conversations: Conversations): boolean;
  /** Resolves within `QUEUE_TIMEOUT_MS` to whether the harness accepted the message. Never rejects. */
  queueMessage(session: string, message: string): Promise<boolean>;
}

/** The evidence that one conversation can be woken. `reason` completes the phrase "it cannot be woken, because". */
export type WakeSupport =
  | { kind: 'supported' }
  /** A `hold` hook blocks the conversation's stops. */
  | { kind: 'held' }
  /** With `unknown`, Heed tries to wake the conversation but does not promise to. */
  | { kind: 'unknown' | 'unsupported'; reason: string };

/** How a notice starts a turn in an idle session. */
export type WakeMethod =
  /** The harness runs the `wake` hook in the background, and starts a turn when that exits with status 2. */
  | { kind: 'background-hook' }
  | QueueWakeMethod
  /** Heed's plugin runs in the harness, and starts a turn through the harness's API. */
  | { kind: 'plugin' }
  /** An idle session cannot be woken, so the `hold` hook blocks the stop. */
  | { kind: 'hold' };

/** A checkout in which a harness runs. For the main checkout, both paths are the same. */
export interface CheckoutLocation {
  worktree: string;
  mainCheckout: string;
}

/** What a harness's own settings imply for Heed's hooks in one checkout. */
export interface HookReport {
  /** The events in `hookFile` on which a wake depends. */
  wakeEvents: string[];
  /** Why the harness does not run the hooks, with the fix. With `unknown`, why its files do not show whether it does. */
  obstacle: { state: 'fault' | 'unknown'; detail: string } | undefined;
}

export interface SettingsReport extends HookReport {
  /** The checkout whose `hookFile` the harness loads. */
  hookCheckout: string;
}

/** How `heed connect --user` configures a harness for all projects. */
export interface UserScope {
  /**
   * Maps each project file that the adapter builds to the absolute path of the user's file that takes the same content.
   * A file that is not mapped is not written. `hookFile` must be mapped.
   */
  locateFiles(env: NodeJS.ProcessEnv): Record<string, string>;
  postConnectHint: string;
  /** Like `HarnessAdapter.inspectSettings`, for the user's hooks. */
  inspectSettings(location: CheckoutLocation, env: NodeJS.ProcessEnv): Promise<HookReport>;
}

/** Everything that differs between harnesses. Every command loads the adapters, so they import nothing heavy. */
export interface HarnessAdapter {
  title: string;

  // Configuration files. Paths are relative to the project root.

  /** The harness is detected if any of these paths exists in the project or in the user's home directory. */
  detectionPaths: string[];
  skillsDirectory: string;
  /** The file in which `buildJsonEntries` registers the hooks, or the generated file that loads the plugin. */
  hookFile: string;
  /** The file in which `buildJsonEntries` records `ConnectOptions.channel`, if the harness has channels. */
  channelFile?: string;
  buildJsonEntries(launch: LaunchCommands, options: ConnectOptions): Record<string, ConfigEntry[]>;
  /** Returns the managed block to append to each file that supports `#` comments. */
  buildManagedBlocks(launch: LaunchCommands): Record<string, string>;
  /** Returns the source of each JavaScript file that Heed writes whole. */
  buildGeneratedFiles?(launch: LaunchCommands): Record<string, string>;
  /** Printed after `heed connect`: the manual step that remains. */
  postConnectHint: string;
  /** Reads the harness's settings files, and never starts the harness. Rejects if a file cannot be read. */
  inspectSettings(location: CheckoutLocation, env: NodeJS.ProcessEnv): Promise<SettingsReport>;
  userScope?: UserScope;

  // Hook input and output.

  /** Returns undefined if `payload` came from another harness, in which case the hook does nothing. */
  parseHookInput(payload: Record<string, unknown>, env: NodeJS.ProcessEnv): HookInput | undefined;
  /** Formats the reply that adds `text` to the agent's context. */
  formatContextReply(text: string, event: string): Json;
  /** Formats the reply that blocks a stop, so that the agent continues with `text`. */
  formatContinueReply(text: string): Json;
  /** The stdout of a hook that has no reply. */
  emptyReply: string;

  // Session and process identity.

  sessionIdentity: SessionIdentity;
  /** The fields of an MCP call's `_meta` that have the root conversation's id, and the hooks' `callId`. */
  mcpMetadata?: { sessionField?: string; callIdField?: string };
  /**
   * Returns the id of the process whose exit ends the session, or undefined if there is none. `findParentPid` finds
   * the process that started the hook, at the cost of running `ps`.
   */
  getProcessId(env: NodeJS.ProcessEnv, findParentPid: () => number): number | undefined;
  /** For a harness whose conversations share one host process: returns the client process that submitted a prompt. */
  findClientPid?(input: HookInput, conversation: ConversationRecord, conversations: Conversations): number | undefined;
  /** If true, a new session closes the previous session of the same process. */
  hasOneSessionPerProcess: boolean;

  // Waking.

  wakeMethod: WakeMethod;
  assessWakeSupport: (input: HookInput, env: NodeJS.ProcessEnv, conversation: ConversationRecord) => WakeSupport;
  /** Returns how many consecutive stops hooks may block with no tool call between them. The default is no limit. */
  getMaxContinuations?(env: NodeJS.ProcessEnv): number;
  /** Whether the harness starts a turn when a command that it ran in the background exits. */
  reportsBackgroundCommands: boolean;
}
