// Which settings files Claude Code loads, and their precedence, as observed with 2.1.362. Only the managed settings are
// from its documentation.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { skipIfFileMissing } from '../../../core/errors.ts';
import { getValueAtPath } from '../../../core/json.ts';
import { readConfigFile } from '../../config-files/read-config-file.ts';
import type { CheckoutLocation, HookReport, SettingsReport } from '../../harness.ts';
import { resolveUserDirectory } from '../shared.ts';

const MANAGED_DIRECTORY =
  process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

const readSettingsText = (path: string): string => skipIfFileMissing(() => readConfigFile(path)) ?? '{}';

/** Returns undefined for a file that Claude Code ignores, which includes one that has a comment. */
function readSettings(path: string): unknown {
  const text = readSettingsText(path);
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const readSetting = (path: string, key: string): unknown => getValueAtPath(readSettings(path), [key]);

/** Lists the files with the highest precedence first. */
function listManagedFiles(managedDirectory: string): string[] {
  const dropInDirectory = join(managedDirectory, 'managed-settings.d');
  const names = (skipIfFileMissing(() => readdirSync(dropInDirectory)) ?? []).filter((name) => name.endsWith('.json'));
  const dropInFiles = names.toSorted().map((name) => join(dropInDirectory, name));
  return [join(managedDirectory, 'managed-settings.json'), ...dropInFiles].toReversed();
}

/** Describes the first of `paths` that defines `key`, if it sets it to true. */
function describeBlockingSetting(paths: string[], key: string): string | undefined {
  const path = paths.find((candidate) => typeof readSetting(candidate, key) === 'boolean');
  if (path === undefined || !readSetting(path, key)) return undefined;
  return `${path} sets ${key}, so Heed's hooks do not run. Remove that setting.`;
}

const locateUserSettings = (env: NodeJS.ProcessEnv): string =>
  join(resolveUserDirectory(env['CLAUDE_CONFIG_DIR'], '.claude'), 'settings.json');

/** Reports on the hooks in the file at `hookPath`. */
function inspectHooks(
  hookPath: string,
  { worktree, mainCheckout }: CheckoutLocation,
  hookFile: string,
  env: NodeJS.ProcessEnv,
  managedDirectory: string,
): HookReport {
  const managedFiles = listManagedFiles(managedDirectory);
  const sharedFile = join(worktree, '.claude/settings.json');
  const settingsFiles = [
    ...managedFiles,
    join(mainCheckout, hookFile),
    join(worktree, hookFile),
    // A committed file can disable hooks, but cannot enable those that the user has disabled.
    ...(readSetting(sharedFile, 'disableAllHooks') === true ? [sharedFile] : []),
    locateUserSettings(env),
  ];
  const detail =
    readSettings(hookPath) === undefined
      ? `Claude Code ignores ${hookPath}, because it is not strict JSON. Remove any comment or trailing comma.`
      : (describeBlockingSetting(settingsFiles, 'disableAllHooks') ??
        describeBlockingSetting(managedFiles, 'allowManagedHooksOnly'));
  return {
    wakeEvents: ['SessionStart', 'Stop'],
    obstacle: detail === undefined ? undefined : { state: 'fault', detail },
  };
}

/** In a linked worktree, Claude Code loads the local settings of both the worktree and the main checkout. */
export function inspectSettings(
  location: CheckoutLocation,
  hookFile: string,
  env: NodeJS.ProcessEnv,
  managedDirectory = MANAGED_DIRECTORY,
): SettingsReport {
  const { worktree, mainCheckout } = location;
  const hasOwnHooks = readSettingsText(join(worktree, hookFile)).includes(' hook claude-code ');
  const hookCheckout = hasOwnHooks ? worktree : mainCheckout;
  return { hookCheckout, ...inspectHooks(join(hookCheckout, hookFile), location, hookFile, env, managedDirectory) };
}

export const inspectUserSettings = (location: CheckoutLocation, hookFile: string, env: NodeJS.ProcessEnv): HookReport =>
  inspectHooks(locateUserSettings(env), location, hookFile, env, MANAGED_DIRECTORY);
