import { join } from 'node:path';
import { expandHome } from '../../../core/paths.ts';
import type { HarnessAdapter } from '../../harness.ts';
import { pluginAdapterDefaults, renderPluginLoader } from '../../plugin/adapter.ts';
import { resolveUserDirectory } from '../shared.ts';
import { SESSION_VARIABLE } from './api.ts';

const HOOK_FILE = '.pi/extensions/heed.js';

const resolveAgentDirectory = (env: NodeJS.ProcessEnv): string =>
  resolveUserDirectory(expandHome(env['PI_CODING_AGENT_DIR'] ?? ''), '.pi/agent');

export const piAdapter: HarnessAdapter = {
  ...pluginAdapterDefaults,
  title: 'pi',
  detectionPaths: ['.pi'],
  skillsDirectory: '.agents/skills',
  hookFile: HOOK_FILE,
  buildGeneratedFiles: (launch) => ({
    [HOOK_FILE]: renderPluginLoader(launch, 'pi', 'export default (pi) => runPlugin(process.cwd(), pi);'),
  }),
  postConnectHint: 'In pi, trust this project, or run /reload in a conversation that is open.',
  inspectSettings: async (location, env) =>
    (await import('./settings.ts')).inspectSettings(location, resolveAgentDirectory(env)),
  userScope: {
    locateFiles: (env) => ({ [HOOK_FILE]: join(resolveAgentDirectory(env), 'extensions/heed.js') }),
    postConnectHint: 'Start a new conversation, or run /reload in one that is open.',
    inspectSettings: () => Promise.resolve({ wakeEvents: [], obstacle: undefined }),
  },
  sessionIdentity: { kind: 'environment', variable: SESSION_VARIABLE },
  // Another extension can run further sessions in the same process.
  hasOneSessionPerProcess: false,
  reportsBackgroundCommands: false,
};
