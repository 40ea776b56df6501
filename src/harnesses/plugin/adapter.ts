// What the adapters of all harnesses with a plugin have in common.
import type { Harness } from '../../contract/enums.ts';
import type { HarnessAdapter, LaunchCommands } from '../harness.ts';
import { HARNESS_PID_VARIABLE } from './protocol.ts';

/**
 * Renders the file that the harness loads. It has no logic of its own, so it needs no change when Heed is upgraded.
 * `entrySource` calls `runPlugin(directory, api)`, which passes `api` and the launcher's path to the default export of
 * `adapters/NAME/plugin.ts`.
 */
export const renderPluginLoader = (launch: LaunchCommands, harness: Harness, entrySource: string): string =>
  `// Runs the plugin of the installed Heed. Does nothing without Heed, or in a project that Heed does not know.
import { execFile } from 'node:child_process';

const launcher = ${launch.launcherExpression};

async function runPlugin(directory, api) {
  // \`heed hook ${harness} locate\` prints the plugin's URL.
  const url = await new Promise((resolve) => {
    const options = { cwd: directory, timeout: 30_000 };
    execFile(launcher, ['hook', '${harness}', 'locate'], options, (error, stdout) => resolve(error ? '' : stdout));
  }).catch(() => '');
  return url ? (await import(url)).default(api, launcher) : undefined;
}

${entrySource}
`;

export const pluginAdapterDefaults = {
  buildJsonEntries: () => ({}),
  buildManagedBlocks: () => ({}),
  // The harness runs no command hook. The bridge exchanges plain text with the plugin.
  parseHookInput: () => undefined,
  formatContextReply: (text) => text,
  formatContinueReply: (text) => text,
  emptyReply: '',
  getProcessId: (env) => Number(env[HARNESS_PID_VARIABLE]) || undefined,
  wakeMethod: { kind: 'plugin' },
  assessWakeSupport: ({ payload: { wakeObstacle } }) =>
    typeof wakeObstacle === 'string' ? { kind: 'unsupported', reason: wakeObstacle } : { kind: 'supported' },
} satisfies Partial<HarnessAdapter>;
