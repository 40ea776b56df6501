import { join } from 'node:path';
import type { HarnessAdapter, LaunchCommands } from '../../harness.ts';
import { pluginAdapterDefaults, renderPluginLoader } from '../../plugin/adapter.ts';
import { resolveUserDirectory } from '../shared.ts';

const SERVICE_FILE = 'plugins/heed/index.js';
const TERMINAL_FILE = 'plugins/heed/tui.js';
const HOOK_FILE = `.opencode/${SERVICE_FILE}`;

function renderLoader(launch: LaunchCommands, runArguments: string): string {
  // opencode reports two plugins with one id as a failure.
  const id = launch.scope === 'user' ? 'heed.user' : 'heed';
  const entrySource = `export default { id: '${id}', setup: (context) => runPlugin(${runArguments}) };`;
  return renderPluginLoader(launch, 'opencode', entrySource);
}

function locateUserFiles(env: NodeJS.ProcessEnv): Record<string, string> {
  const defaultDirectory = join(resolveUserDirectory(env['XDG_CONFIG_HOME'], '.config'), 'opencode');
  const directory = env['OPENCODE_CONFIG_DIR'] || defaultDirectory;
  return Object.fromEntries([SERVICE_FILE, TERMINAL_FILE].map((name) => [`.opencode/${name}`, join(directory, name)]));
}

export const opencodeAdapter: HarnessAdapter = {
  ...pluginAdapterDefaults,
  title: 'opencode',
  detectionPaths: ['.opencode', 'opencode.json', 'opencode.jsonc', '.config/opencode'],
  skillsDirectory: '.agents/skills',
  hookFile: HOOK_FILE,
  buildGeneratedFiles: (launch) => ({
    [HOOK_FILE]: renderLoader(launch, 'context.location.directory, { service: context }'),
    [`.opencode/${TERMINAL_FILE}`]: renderLoader(launch, 'process.cwd(), { terminal: context }'),
  }),
  postConnectHint: 'Start opencode again for it to take effect.',
  inspectSettings: ({ worktree }) => Promise.resolve({ hookCheckout: worktree, wakeEvents: [], obstacle: undefined }),
  userScope: {
    locateFiles: locateUserFiles,
    postConnectHint: 'Start opencode again for it to take effect.',
    inspectSettings: () => Promise.resolve({ wakeEvents: [], obstacle: undefined }),
  },
  sessionIdentity: { kind: 'environment', variable: 'OPENCODE_SESSION_ID' },
  mcpMetadata: { sessionField: 'ai.opencode/sessionID' },
  hasOneSessionPerProcess: false,
  reportsBackgroundCommands: true,
};
