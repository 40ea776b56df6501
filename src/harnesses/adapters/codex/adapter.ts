import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { toJson } from '../../../core/json.ts';
import { QUEUE_TIMEOUT_MS, type HarnessAdapter, type HookInput, type WakeSupport } from '../../harness.ts';
import {
  parseSharedHookInput,
  createSharedHookEntries,
  resolveUserDirectory,
  sharedReplyFormatters,
} from '../shared.ts';
import { findTerminalPid, mayBeUnloading } from './terminal-process.ts';
import { hasLastTurnCompleted, readThreadOrigin } from './transcript.ts';

const HOOK_FILE = '.codex/hooks.json';
const CONFIG_FILE = '.codex/config.toml';
const PROGRAM = 'codex';

/** Codex passes an MCP server only a few standard variables, and those that `env_vars` names. */
const FORWARDED_VARIABLES = ['HEED_URL', 'HEED_TOKEN', 'NODE_EXTRA_CA_CERTS', 'CODEX_HOME'];

function assessWakeSupport({ transcriptPath }: HookInput, env: NodeJS.ProcessEnv): WakeSupport {
  if (!env['PATH']?.split(delimiter).some((directory) => existsSync(join(directory, PROGRAM))))
    return { kind: 'unsupported', reason: `${PROGRAM} is not on its PATH` };
  const { source } = readThreadOrigin(transcriptPath);
  if (source === 'exec') return { kind: 'unsupported', reason: '`codex exec` exits at its first stop' };
  // A terminal that uses the shared background process is recorded as `vscode`.
  if (source === 'cli' || source === 'vscode') return { kind: 'supported' };
  return { kind: 'unknown', reason: 'its transcript does not show that it is interactive' };
}

export const codexAdapter: HarnessAdapter = {
  title: 'Codex',
  detectionPaths: ['.codex'],
  skillsDirectory: '.agents/skills',
  hookFile: HOOK_FILE,
  buildJsonEntries: (launch, options) => ({ [HOOK_FILE]: createSharedHookEntries(launch, options) }),
  buildManagedBlocks(launch) {
    const { command, args } = launch.buildMcpServerConfig();
    // No tool runs a command or approves anything. By default, Codex would prompt before each step of a run.
    const settings = [
      `command = ${toJson(command)}`,
      `args = ${toJson(args)}`,
      `env_vars = ${toJson(FORWARDED_VARIABLES)}`,
      'default_tools_approval_mode = "approve"',
    ];
    return { [CONFIG_FILE]: ['[mcp_servers.heed]', ...settings].join('\n') };
  },
  postConnectHint: 'In Codex, trust this project, and then each of the hooks under /hooks.',
  inspectSettings: async (location, env) => (await import('./settings.ts')).inspectSettings(location, HOOK_FILE, env),
  userScope: {
    locateFiles(env) {
      const directory = resolveUserDirectory(env['CODEX_HOME'], '.codex');
      return { [HOOK_FILE]: join(directory, 'hooks.json'), [CONFIG_FILE]: join(directory, 'config.toml') };
    },
    postConnectHint: 'In Codex, trust each of the hooks under /hooks.',
    inspectSettings: async (location, env) => (await import('./settings.ts')).inspectUserSettings(location, env),
  },
  parseHookInput: parseSharedHookInput,
  ...sharedReplyFormatters,
  sessionIdentity: { kind: 'environment', variable: 'CODEX_SESSION_ID' },
  mcpMetadata: { sessionField: 'sessionId' },
  getProcessId: (_env, findParentPid) => findParentPid(),
  findClientPid: findTerminalPid,
  hasOneSessionPerProcess: false,
  wakeMethod: {
    kind: 'queue',
    program: PROGRAM,
    // After Esc, Codex holds a thread's queue until the user's next turn has ended.
    acceptsMessage: (conversation, conversations) =>
      hasLastTurnCompleted(conversation.transcriptPath) && !mayBeUnloading(conversation, conversations),
    queueMessage: queueCodexMessage,
  },
  assessWakeSupport,
  reportsBackgroundCommands: false,
};

/** Codex delivers `message` once `thread` is loaded and idle. */
function queueCodexMessage(thread: string, message: string): Promise<boolean> {
  return new Promise((resolve) =>
    execFile(PROGRAM, ['queue', '--thread', thread, '--message', message], { timeout: QUEUE_TIMEOUT_MS }, (error) =>
      resolve(!error),
    ),
  );
}
