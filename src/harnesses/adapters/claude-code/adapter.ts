import { join } from 'node:path';
import {
  DEFAULT_HOOK_TIMEOUT_S,
  MAX_HOOK_TIMEOUT_S,
  type HarnessAdapter,
  type HookInput,
  type WakeSupport,
} from '../../harness.ts';
import {
  createNestedHookEntry,
  parseSharedHookInput,
  createSharedHookEntries,
  resolveUserDirectory,
  sharedReplyFormatters,
} from '../shared.ts';

const HOOK_FILE = '.claude/settings.local.json';
const MCP_FILE = '.mcp.json';
const POST_CONNECT_HINT = 'Start a new conversation for it to take effect.';

/**
 * None of these runs a command or approves anything. `heed exec` and `heed flow run verify` run commands, so they still
 * prompt for permission.
 */
const PREAPPROVED_TOOLS = [
  ...[
    'watch_templates',
    'watch_create',
    'watch_list',
    'watch_end',
    'watch_wait',
    'flow_list',
    'flow_get',
    'flow_run',
  ].map((name) => `mcp__heed__${name}`),
  'Bash(heed watch:*)',
  'Bash(heed wait:*)',
];

const SESSION_VARIABLE = 'CLAUDE_CODE_SESSION_ID';
const DEFAULT_MAX_CONTINUATIONS = 8;

/** Only an interactive session outlives its turn. `claude -p`, the Agent SDK and CI actions have other entry points. */
function assessWakeSupport({ session }: HookInput, env: NodeJS.ProcessEnv): WakeSupport {
  if (env[SESSION_VARIABLE] !== session) return { kind: 'unsupported', reason: 'another program runs its hooks' };
  const entryPoint = env['CLAUDE_CODE_ENTRYPOINT'] ?? 'unknown';
  if (entryPoint === 'cli' || env['CLAUDE_CODE_SESSION_ATTENDED'] === '1') return { kind: 'supported' };
  return { kind: 'unsupported', reason: `it is not interactive (its entry point is ${entryPoint})` };
}

export const claudeCodeAdapter: HarnessAdapter = {
  title: 'Claude Code',
  detectionPaths: ['.claude', 'CLAUDE.md'],
  skillsDirectory: '.claude/skills',
  hookFile: HOOK_FILE,
  channelFile: MCP_FILE,
  buildJsonEntries: (launch, options) => ({
    [MCP_FILE]: [
      { path: ['mcpServers', 'heed'], server: launch.buildMcpServerConfig(...(options.channel ? ['--channel'] : [])) },
    ],
    [HOOK_FILE]: [
      // In the user scope, this would approve any repository's server that is named `heed`.
      ...(launch.scope === 'project' ? [{ path: ['enabledMcpjsonServers'], element: 'heed' }] : []),
      ...PREAPPROVED_TOOLS.map((element) => ({ path: ['permissions', 'allow'], element })),
      ...createSharedHookEntries(launch, options),
      // A failed command does not run PostToolUse.
      createNestedHookEntry('PostToolUseFailure', launch.buildHookCommand('tool')),
      {
        path: ['hooks', 'PreToolUse'],
        element: {
          matcher: 'mcp__heed__.*',
          hooks: [{ type: 'command', command: launch.buildHookCommand('call'), timeout: DEFAULT_HOOK_TIMEOUT_S }],
        },
      },
      // An API error or Esc ends a turn without a Stop event. An Interrupt hook cannot wake, so a waiter starts earlier.
      createNestedHookEntry('Interrupt', launch.buildHookCommand('interrupt')),
      ...[...(options.headless ? [] : ['Stop']), 'StopFailure', 'UserPromptSubmit'].map((event) =>
        createNestedHookEntry(event, launch.buildHookCommand('wake'), {
          asyncRewake: true,
          timeout: MAX_HOOK_TIMEOUT_S,
        }),
      ),
    ],
  }),
  buildManagedBlocks: () => ({ '.git/info/exclude': HOOK_FILE }),
  postConnectHint: POST_CONNECT_HINT,
  inspectSettings: async (location, env) => (await import('./settings.ts')).inspectSettings(location, HOOK_FILE, env),
  userScope: {
    locateFiles: (env) => ({
      [HOOK_FILE]: join(resolveUserDirectory(env['CLAUDE_CONFIG_DIR'], '.claude'), 'settings.json'),
      [MCP_FILE]: join(resolveUserDirectory(env['CLAUDE_CONFIG_DIR'], ''), '.claude.json'),
    }),
    postConnectHint: POST_CONNECT_HINT,
    inspectSettings: async (location, env) =>
      (await import('./settings.ts')).inspectUserSettings(location, HOOK_FILE, env),
  },
  parseHookInput: parseSharedHookInput,
  ...sharedReplyFormatters,
  // Context also continues the turn. The model would be shown the reason of a `block` decision twice.
  formatContinueReply: (text) => sharedReplyFormatters.formatContextReply(text, 'Stop'),
  sessionIdentity: { kind: 'environment', variable: SESSION_VARIABLE },
  mcpMetadata: { callIdField: 'claudecode/toolUseId' },
  getProcessId: (env, findParentPid) => Number(env['CLAUDE_PID']) || findParentPid(),
  // `/clear` ends a session and starts another in the same process.
  hasOneSessionPerProcess: true,
  wakeMethod: { kind: 'background-hook' },
  assessWakeSupport,
  getMaxContinuations: (env) => Number(env['CLAUDE_CODE_STOP_HOOK_BLOCK_CAP']) || DEFAULT_MAX_CONTINUATIONS,
  reportsBackgroundCommands: true,
};
