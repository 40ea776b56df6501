// The hook protocol that Claude Code defined and that other harnesses follow.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { isRecord, type Json } from '../../core/json.ts';
import {
  MAX_HOOK_TIMEOUT_S,
  DEFAULT_HOOK_TIMEOUT_S,
  type ConnectOptions,
  type ConfigEntry,
  type HarnessAdapter,
  type HookInput,
  type LaunchCommands,
} from '../harness.ts';

export const toStringOrEmpty = (value: unknown): string => (typeof value === 'string' ? value : '');

/** Returns the directory that a harness's environment variable names, or else `defaultPath` in the user's home. */
export const resolveUserDirectory = (override: string | undefined, defaultPath: string): string =>
  override ? resolve(override) : join(homedir(), defaultPath);

export function readSharedFields(payload: Record<string, unknown>): HookInput {
  return {
    session: toStringOrEmpty(payload['session_id']),
    rootDirectory: toStringOrEmpty(payload['session_root_dir']),
    workingDirectory: toStringOrEmpty(payload['cwd']),
    transcriptPath: toStringOrEmpty(payload['transcript_path']),
    startReason: toStringOrEmpty(payload['source']),
    callId: toStringOrEmpty(payload['tool_use_id']),
    eventName: toStringOrEmpty(payload['hook_event_name']),
    prompt: toStringOrEmpty(payload['prompt']),
    toolName: toStringOrEmpty(payload['tool_name']),
    command: toStringOrEmpty(isRecord(payload['tool_input']) ? payload['tool_input']['command'] : payload['command']),
    isSubagent: Boolean(payload['agent_id']),
    isTurnStart: payload['hook_event_name'] === 'UserPromptSubmit',
    isInterrupted: false,
    isContinuation: payload['stop_hook_active'] === true,
    payload,
  };
}

export function parseSharedHookInput(payload: Record<string, unknown>, env: NodeJS.ProcessEnv): HookInput | undefined {
  // Cursor and Copilot CLI also run Claude Code's hooks. Copilot CLI waits even for one that is marked as asynchronous.
  // It sets the variable in hooks and not in shells, so a harness that was started from its shell is unaffected.
  const isOtherHarness = 'cursor_version' in payload || env['COPILOT_PROJECT_DIR'] !== undefined;
  return isOtherHarness ? undefined : readSharedFields(payload);
}

/** Builds a hook entry in Claude Code's nested format, which Codex also uses. */
export const createNestedHookEntry = (
  event: string,
  command: string,
  overrides: Record<string, Json> = {},
): ConfigEntry => ({
  path: ['hooks', event],
  element: { hooks: [{ type: 'command', command, timeout: DEFAULT_HOOK_TIMEOUT_S, ...overrides }] },
});

export function createSharedHookEntries(launch: LaunchCommands, { headless }: ConnectOptions): ConfigEntry[] {
  return [
    createNestedHookEntry('SessionStart', launch.buildHookCommand('start')),
    createNestedHookEntry('UserPromptSubmit', launch.buildHookCommand('prompt')),
    createNestedHookEntry('PostToolUse', launch.buildHookCommand('tool')),
    headless
      ? createNestedHookEntry('Stop', launch.buildHookCommand('hold'), { timeout: MAX_HOOK_TIMEOUT_S })
      : createNestedHookEntry('Stop', launch.buildHookCommand('stop')),
    createNestedHookEntry('SessionEnd', launch.buildHookCommand('end'), { timeout: 3 }),
  ];
}

export const sharedReplyFormatters: Pick<HarnessAdapter, 'formatContextReply' | 'formatContinueReply' | 'emptyReply'> =
  {
    formatContextReply: (additionalContext, hookEventName) => ({
      hookSpecificOutput: { hookEventName, additionalContext },
    }),
    formatContinueReply: (reason) => ({ decision: 'block', reason }),
    emptyReply: '',
  };
