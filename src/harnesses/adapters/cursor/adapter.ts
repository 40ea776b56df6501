import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Json } from '../../../core/json.ts';
import {
  MAX_HOOK_TIMEOUT_S,
  DEFAULT_HOOK_TIMEOUT_S,
  WORKSPACE_VARIABLE,
  type ConfigEntry,
  type HarnessAdapter,
  type HookInput,
} from '../../harness.ts';
import { readSharedFields, toStringOrEmpty } from '../shared.ts';

const HOOK_FILE = '.cursor/hooks.json';
const MCP_FILE = '.cursor/mcp.json';
const POST_CONNECT_HINT = "Enable the heed server in Cursor's MCP settings.";

/** Cursor may start an MCP server in the user's home directory. It expands this variable in `mcp.json`. */
const MCP_ENV = { [WORKSPACE_VARIABLE]: '${workspaceFolder}' };

const createHookEntry = (event: string, command: string, overrides: Record<string, Json> = {}): ConfigEntry => ({
  path: ['hooks', event],
  element: { command, timeout: DEFAULT_HOOK_TIMEOUT_S, ...overrides },
});

function parseHookInput(payload: Record<string, unknown>): HookInput {
  const sharedFields = readSharedFields(payload);
  const workspaceRoots = payload['workspace_roots'];
  return {
    ...sharedFields,
    session: toStringOrEmpty(payload['conversation_id']) || sharedFields.session,
    workingDirectory: Array.isArray(workspaceRoots)
      ? toStringOrEmpty(workspaceRoots[0])
      : sharedFields.workingDirectory,
    // Cursor also runs the stop hook when the user interrupts a turn.
    isInterrupted: (payload['status'] ?? 'completed') !== 'completed',
  };
}

export const cursorAdapter: HarnessAdapter = {
  title: 'Cursor',
  detectionPaths: ['.cursor', '.cursorrules'],
  skillsDirectory: '.agents/skills',
  hookFile: HOOK_FILE,
  buildJsonEntries: (launch) => ({
    [MCP_FILE]: [
      { path: ['mcpServers', 'heed'], server: { ...launch.buildMcpServerConfig('--harness', 'cursor'), env: MCP_ENV } },
    ],
    [HOOK_FILE]: [
      { path: ['version'], defaultValue: 1 },
      createHookEntry('sessionStart', launch.buildHookCommand('start')),
      createHookEntry('afterShellExecution', launch.buildHookCommand('tool')),
      createHookEntry('afterMCPExecution', launch.buildHookCommand('tool')),
      // An idle Cursor session cannot be woken, so the stop hook blocks.
      createHookEntry('stop', launch.buildHookCommand('hold'), { timeout: MAX_HOOK_TIMEOUT_S, loop_limit: null }),
      createHookEntry('sessionEnd', launch.buildHookCommand('end')),
    ],
  }),
  buildManagedBlocks: () => ({}),
  postConnectHint: POST_CONNECT_HINT,
  inspectSettings: async (location) => (await import('./settings.ts')).inspectSettings(location),
  userScope: {
    locateFiles: () => ({ [HOOK_FILE]: join(homedir(), HOOK_FILE), [MCP_FILE]: join(homedir(), MCP_FILE) }),
    postConnectHint: POST_CONNECT_HINT,
    inspectSettings: async () => (await import('./settings.ts')).USER_HOOK_REPORT,
  },
  parseHookInput,
  formatContextReply: (additional_context) => ({ additional_context }),
  formatContinueReply: (followup_message) => ({ followup_message }),
  emptyReply: '{}\n',
  // One MCP server serves all conversations, and only some versions set the variable in shells.
  sessionIdentity: { kind: 'claim', variable: 'CURSOR_CONVERSATION_ID' },
  getProcessId: () => undefined,
  hasOneSessionPerProcess: false,
  wakeMethod: { kind: 'hold' },
  // `cursor-agent -p` never runs the stop hook, and its other hooks look the same.
  assessWakeSupport: (_input, _env, { hasStopped }) =>
    hasStopped ? { kind: 'held' } : { kind: 'unknown', reason: 'its stop hook has not run yet' },
  reportsBackgroundCommands: false,
};
