import { join } from 'node:path';
import type { HarnessAdapter, HookReport } from '../../harness.ts';
import { pluginAdapterDefaults, renderPluginLoader } from '../../plugin/adapter.ts';
import { resolveUserDirectory } from '../shared.ts';

const EXTENSION_FILE = 'extensions/heed/extension.mjs';
const HOOK_FILE = `.github/${EXTENSION_FILE}`;
const POST_CONNECT_HINT =
  'Start `copilot --experimental` once, which enables extensions, and allow the extension "heed".';

const ENTRY_SOURCE = `const { joinSession } = await import('@github/copilot-sdk/extension');
// Copilot CLI waits for every extension to join its session.
if (!(await runPlugin(process.cwd(), joinSession))) await joinSession();`;

const resolveConfigDirectory = (env: NodeJS.ProcessEnv): string =>
  resolveUserDirectory(env['COPILOT_HOME'], '.copilot');

async function inspectExtension(extensionId: string, env: NodeJS.ProcessEnv): Promise<HookReport> {
  const { findObstacle } = await import('./settings.ts');
  return { wakeEvents: [], obstacle: findObstacle(join(resolveConfigDirectory(env), 'settings.json'), extensionId) };
}

export const copilotAdapter: HarnessAdapter = {
  ...pluginAdapterDefaults,
  title: 'Copilot CLI',
  detectionPaths: ['.copilot', '.github/copilot', '.github/extensions'],
  skillsDirectory: '.agents/skills',
  hookFile: HOOK_FILE,
  buildGeneratedFiles: (launch) => ({ [HOOK_FILE]: renderPluginLoader(launch, 'copilot', ENTRY_SOURCE) }),
  postConnectHint: POST_CONNECT_HINT,
  inspectSettings: async ({ worktree }, env) => ({
    hookCheckout: worktree,
    ...(await inspectExtension('project:heed', env)),
  }),
  // A project's extension replaces the user's of the same name, so only one of them runs.
  userScope: {
    locateFiles: (env) => ({ [HOOK_FILE]: join(resolveConfigDirectory(env), EXTENSION_FILE) }),
    postConnectHint: POST_CONNECT_HINT,
    inspectSettings: (_location, env) => inspectExtension('user:heed', env),
  },
  sessionIdentity: { kind: 'environment', variable: 'COPILOT_AGENT_SESSION_ID' },
  // `/new` leaves the previous session running. Each session has its own extension process and MCP server.
  hasOneSessionPerProcess: false,
  reportsBackgroundCommands: false,
};
