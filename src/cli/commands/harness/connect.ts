import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { Connection } from '../../../client/connection.ts';
import type { Home } from '../../../client/home.ts';
import { hasOwnHooks, hasProjectHooks, hasUserHooks, locateCheckout } from '../../../harnesses/hook-files.ts';
import { resolveWorkspaceRoot } from '../../../client/project.ts';
import { HARNESS_NAMES, type Harness } from '../../../contract/enums.ts';
import { escapeControlCharacters, escapeLine } from '../../../core/text.ts';
import { saveEnvironment } from '../../../daemon/saved-environment.ts';
import {
  applyEdit,
  assertWritable,
  detectHarnesses,
  planConnection,
  planUserConnection,
  type ConfigFileEdit,
} from '../../../harnesses/connect.ts';
import type { ConnectOptions, SettingsReport } from '../../../harnesses/harness.ts';
import { writeLauncher } from '../../../harnesses/launcher.ts';
import { ADAPTERS } from '../../../harnesses/adapters/index.ts';
import { hasTerminal, importPrompts } from '../../identity.ts';
import { print, printResult, type CommonOptions } from '../../terminal/output.ts';

export interface ConnectCommandOptions extends CommonOptions, ConnectOptions {
  user?: boolean;
  yes?: boolean;
  dryRun?: boolean;
}

type ConnectAction = 'connect' | 'disconnect';

const stripComma = (line: string): string => line.trimEnd().replace(/,$/, '');

/** An adjacent line could contain a token, so a patch has no context, and omits a line that only gains a comma. */
const PATCH_OPTIONS = {
  context: 0,
  comparator: (left: string, right: string) => stripComma(left) === stripComma(right),
  headerOptions: FILE_HEADERS_ONLY,
};

export function describeEdit({ name, before, after }: ConfigFileEdit): string {
  if (name.endsWith('SKILL.md')) return `${after === undefined ? 'Remove' : 'Write'} the skill ${name}`;
  const patch = createTwoFilesPatch(name, name, before ?? '', after ?? '', undefined, undefined, PATCH_OPTIONS);
  return escapeControlCharacters(patch.trimEnd());
}

/** Says what the user must still do after connecting, which includes fixing a setting that blocks the hooks. */
export async function describeNextSteps(
  root: string,
  harness: Harness,
  { user }: ConnectCommandOptions = {},
): Promise<string> {
  const adapter = ADAPTERS[harness];
  const scope = (user && adapter.userScope) || adapter;
  // `heed doctor` reports a settings file that cannot be read.
  const report: Partial<SettingsReport> | undefined = await scope
    .inspectSettings(locateCheckout(root), process.env)
    .catch(() => undefined);
  const step =
    report?.obstacle?.state === 'fault' ? `It does not work yet. ${report.obstacle.detail}` : scope.postConnectHint;
  // A harness may ignore the hook file of a linked worktree.
  const hookCheckout = report?.hookCheckout;
  if (!hookCheckout || hasUserHooks(harness) || hasOwnHooks(hookCheckout, harness)) return step;
  return `${step} ${adapter.title} loads hooks from ${hookCheckout}, so run this command there too.`;
}

export function applyEdits(home: Home, edits: ConfigFileEdit[], action: ConnectAction): void {
  const isRemoval = action === 'disconnect';
  edits.forEach(assertWritable);
  if (!isRemoval) {
    writeLauncher(home);
    saveEnvironment(home, process.env);
  }
  for (const edit of edits) applyEdit(home, edit, isRemoval);
}

/** Prints the edits for each harness and applies them, unless the user declines at the terminal prompt. */
export async function updateConnections(
  connection: Connection,
  requestedHarnesses: Harness[],
  action: ConnectAction,
  options: ConnectCommandOptions,
): Promise<void> {
  const isRemoval = action === 'disconnect';
  const { home } = connection;
  const root = resolveWorkspaceRoot(connection, process.cwd());
  const { mainCheckout } = locateCheckout(root);
  if (!isRemoval && !options.user) connection.createAgentCall(root);
  const harnesses =
    requestedHarnesses.length > 0
      ? requestedHarnesses
      : isRemoval
        ? HARNESS_NAMES.filter((name) => (options.user ? hasUserHooks(name) : hasProjectHooks(root, name)))
        : detectHarnesses(root);
  const change = isRemoval ? 'remove' : options;
  const planEdits = (harness: Harness): ConfigFileEdit[] =>
    options.user ? planUserConnection(home, harness, change) : planConnection(home, root, harness, change);
  // A file that cannot be edited must fail the command before any harness is changed.
  if (!options.dryRun) harnesses.flatMap(planEdits).forEach(assertWritable);
  const results = [];
  for (const harness of harnesses) {
    const { title } = ADAPTERS[harness];
    const edits = planEdits(harness);
    if (edits.length > 0 && !options.json) await print(`${edits.map(describeEdit).join('\n\n')}\n`);
    const shouldPrompt = edits.length > 0 && !options.yes && hasTerminal();
    const shouldApply =
      !options.dryRun &&
      (!shouldPrompt ||
        (await (await importPrompts()).askYesNo(`${isRemoval ? 'Disconnect' : 'Connect'} ${title} like this?`)));
    // A running harness may have rewritten its files during the prompt.
    if (shouldApply) applyEdits(home, shouldPrompt ? planEdits(harness) : edits, action);
    const state = `${title} is ${isRemoval ? 'disconnected' : 'connected'}${options.user ? ' in your user settings' : ''}`;
    let message = 'Nothing was changed.';
    if (edits.length === 0) message = `${state} already.`;
    else if (shouldApply) message = `${state}.`;
    if (shouldApply && !isRemoval) message += ` ${escapeLine(await describeNextSteps(root, harness, options))}`;
    if (isRemoval && !options.user && mainCheckout !== root && hasOwnHooks(mainCheckout, harness))
      message += ` ${escapeLine(mainCheckout)} is still connected, until you run this command there.`;
    if (isRemoval && !options.user && hasUserHooks(harness))
      message += ` Your user settings still connect it, until: heed disconnect --user ${harness}`;
    results.push({
      harness,
      files: edits.map(({ name }) => name),
      changed: shouldApply && edits.length > 0,
      said: message,
    });
  }
  const emptyMessage = `No harness is ${isRemoval ? 'connected' : 'in use'} here. Name one: ${HARNESS_NAMES.join(', ')}.`;
  await printResult(options, { harnesses: results }, results.map((result) => result.said).join('\n') || emptyMessage);
}
