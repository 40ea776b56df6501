// When Codex runs a project's hooks, as observed with 0.182.0.
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { TomlError } from 'smol-toml';
import { skipIfFileMissing } from '../../../core/errors.ts';
import { getValueAtPath } from '../../../core/json.ts';
import { resolvePath } from '../../../core/paths.ts';
import { readConfigFile } from '../../config-files/read-config-file.ts';
import { parseToml } from '../../config-files/toml-statements.ts';
import type { CheckoutLocation, HookReport, SettingsReport } from '../../harness.ts';
import { resolveUserDirectory } from '../shared.ts';
import { listHookTrust, type TrustStatus } from './hook-trust.ts';

type Obstacle = SettingsReport['obstacle'];

/** An administrator's files, which can restrict hooks in ways that Heed does not evaluate. */
const SYSTEM_FILES = ['config', 'managed_config', 'requirements'].map((name) => `/etc/codex/${name}.toml`);

const WAKE_EVENTS = ['SessionStart', 'UserPromptSubmit', 'Stop'];

/** In the order in which they are reported. */
const TRUST_DESCRIPTIONS: [TrustStatus, string][] = [
  ['untrusted', 'are not trusted. In Codex, trust them under /hooks.'],
  ['modified', 'have changed since they were trusted. In Codex, trust them again under /hooks.'],
  ['disabled', 'are disabled. In Codex, enable them under /hooks.'],
  ['unknown', 'have fields that Heed did not write, so their trust cannot be verified. In Codex, see /hooks.'],
];

const createFault = (detail: string): Obstacle => ({ state: 'fault', detail });

function readConfig(path: string): unknown {
  const config = parseToml(skipIfFileMissing(() => readConfigFile(path)) ?? '');
  // The parser's message quotes the file, which may contain secrets.
  if (config instanceof TomlError) throw new Error(`${path} is not valid TOML (line ${config.line}).`);
  return config;
}

function isProjectTrusted({ worktree, mainCheckout }: CheckoutLocation, userConfigPath: string): boolean {
  const userConfig = readConfig(userConfigPath);
  const getTrustLevel = (path: string): unknown => getValueAtPath(userConfig, ['projects', path, 'trust_level']);
  return (getTrustLevel(worktree) ?? getTrustLevel(mainCheckout)) === 'trusted';
}

function findFeatureObstacle(location: CheckoutLocation, userConfigPath: string): Obstacle {
  const projectPaths = isProjectTrusted(location, userConfigPath)
    ? [join(location.worktree, '.codex/config.toml')]
    : [];
  for (const path of [...projectPaths, userConfigPath]) {
    const features = getValueAtPath(readConfig(path), ['features']);
    const isEnabled = getValueAtPath(features, ['hooks']) ?? getValueAtPath(features, ['codex_hooks']);
    if (isEnabled === false) return createFault(`${path} disables hooks under [features]. Remove that setting.`);
    if (isEnabled === true) break;
  }
  return undefined;
}

function findTrustObstacle(hookPath: string, userConfigPath: string): Obstacle {
  const text = skipIfFileMissing(() => readConfigFile(hookPath)) ?? '{}';
  let hookDocument: unknown;
  try {
    hookDocument = JSON.parse(text);
  } catch {
    return createFault(`${hookPath} is not strict JSON. Remove any comment or trailing comma.`);
  }
  const hooks = listHookTrust(hookPath, hookDocument, readConfig(userConfigPath));
  for (const [status, description] of TRUST_DESCRIPTIONS) {
    const events = hooks.filter((hook) => hook.status === status).map(({ event }) => event);
    const detail = `Heed's hooks for ${events.join(', ')} ${description}`;
    if (events.length > 0) return { state: status === 'unknown' ? 'unknown' : 'fault', detail };
  }
  return undefined;
}

function findSystemObstacle(): Obstacle {
  const path = SYSTEM_FILES.find((candidate) => existsSync(candidate));
  if (path === undefined) return undefined;
  return { state: 'unknown', detail: `Its hooks are trusted, but ${path} may restrict them. In Codex, see /hooks.` };
}

const inspectHooks = (hookPath: string, location: CheckoutLocation, userConfigPath: string): HookReport => ({
  wakeEvents: WAKE_EVENTS,
  obstacle:
    findFeatureObstacle(location, userConfigPath) ??
    findTrustObstacle(hookPath, userConfigPath) ??
    findSystemObstacle(),
});

/** Codex resolves the symlinks in `CODEX_HOME` but not in its default, and a hook's trust key has the result. */
function locateCodexHome({ CODEX_HOME }: NodeJS.ProcessEnv): string {
  return resolveUserDirectory(CODEX_HOME && resolvePath(resolve(CODEX_HOME)).path, '.codex');
}

/** In a linked worktree, Codex loads the main checkout's hooks, and only if the worktree has a `.codex` directory. */
export function inspectSettings(location: CheckoutLocation, hookFile: string, env: NodeJS.ProcessEnv): SettingsReport {
  const { worktree } = location;
  // A bare repository has no main checkout.
  const mainCheckout = existsSync(join(location.mainCheckout, '.git')) ? location.mainCheckout : worktree;
  const hookCheckout = existsSync(join(worktree, dirname(hookFile))) ? mainCheckout : worktree;
  const userConfigPath = join(locateCodexHome(env), 'config.toml');
  const checkouts = { worktree, mainCheckout };
  if (isProjectTrusted(checkouts, userConfigPath))
    return { hookCheckout, ...inspectHooks(join(hookCheckout, hookFile), checkouts, userConfigPath) };
  const detail = `Codex does not trust ${worktree}, so it loads no hooks there. In Codex, trust the project, and then each of the hooks under /hooks.`;
  return { hookCheckout, wakeEvents: WAKE_EVENTS, obstacle: createFault(detail) };
}

/** The user's hooks also run in a project that is not trusted. */
export function inspectUserSettings(location: CheckoutLocation, env: NodeJS.ProcessEnv): HookReport {
  const directory = locateCodexHome(env);
  return inspectHooks(join(directory, 'hooks.json'), location, join(directory, 'config.toml'));
}
