import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { LAUNCHER_FILE, type Home } from '../../client/home.ts';
import { HARNESS_NAMES, type Harness } from '../../contract/enums.ts';
import { NOT_CONNECTED_MARKER } from '../../contract/text-markers.ts';
import { getErrorMessage, skipIfFileMissing } from '../../core/errors.ts';
import { readTextFile } from '../../core/files.ts';
import { quoteShellArgument } from '../../core/text.ts';
import { ADAPTERS } from '../adapters/index.ts';
import { getJsonValue } from '../config-files/edit-json.ts';
import { isEditedGeneratedFile, isGeneratedFile } from '../config-files/generated-file.ts';
import { detectHarnesses, planConnection, planUserConnection, type ConfigFileEdit } from '../connect.ts';
import type { ConnectOptions, SettingsReport, UserScope } from '../harness.ts';
import {
  detectConnectOptions,
  hasHooks,
  hasOwnHooks,
  hasUserHooks,
  locateCheckout,
  runsProjectHooks,
} from '../hook-files.ts';
import { createLaunchCommands } from '../launcher.ts';
import { createFaultFinding, createNoteFinding, createOkFinding, type Finding, type Verdict } from './finding.ts';

function formatConnectCommand(harness: Harness, options: ConnectOptions & { user?: boolean }): string {
  const flags = Object.entries(options).flatMap(([flag, isSet]) => (isSet ? `--${flag}` : []));
  return ['heed connect', harness, ...flags].join(' ');
}

function formatRepairHint(root: string, checkout: string, harness: Harness): string {
  const prefix = checkout === root ? '' : `cd ${quoteShellArgument(checkout)} && `;
  return `Run: ${prefix}${formatConnectCommand(harness, detectConnectOptions(checkout, harness))}`;
}

const changesHooks = ({ before = '{}', after = '{}' }: ConfigFileEdit, event: string): boolean =>
  !isDeepStrictEqual(getJsonValue(before, ['hooks', event]), getJsonValue(after, ['hooks', event]));

const addsServer = ({ before = '', after = '' }: ConfigFileEdit): boolean =>
  after.includes(LAUNCHER_FILE) && !before.includes(LAUNCHER_FILE);

/** Describes an edit for which `addsServer` is true. A plugin registers the server itself. */
const describeMissingServer = ({ name, after = '' }: ConfigFileEdit, location = ''): string =>
  isGeneratedFile(after) ? `${name} is missing${location}.` : `${name}${location} lacks Heed's MCP server.`;

/** `heed connect` keeps a generated file that has been edited, so no planned edit shows it. */
function checkGeneratedFiles(
  home: Home,
  harness: Harness,
  locateFile: (file: string) => string | undefined,
): Verdict[] {
  const files = ADAPTERS[harness].buildGeneratedFiles?.(createLaunchCommands(home, harness)) ?? {};
  return Object.keys(files).flatMap((file) => {
    const path = locateFile(file);
    if (!path || !isEditedGeneratedFile(skipIfFileMissing(() => readTextFile(path)) ?? '')) return [];
    const detail = `${path} has been edited, so it may not load Heed's plugin. To restore it, delete it and connect again.`;
    return { state: 'unknown', detail };
  });
}

function assessHookEdit(edit: ConfigFileEdit, wakeEvents: string[], repairHint: string): Verdict {
  const events = wakeEvents.filter((event) => changesHooks(edit, event)).join(', ');
  return events
    ? { state: 'fault', detail: `${edit.name} lacks the expected hooks for ${events}. ${repairHint}` }
    : { state: 'note', detail: `${edit.name} is out of date. ${repairHint}` };
}

/** Like `checkFiles`, for the user's settings and files. */
async function checkUserScope(home: Home, root: string, harness: Harness, userScope: UserScope): Promise<Verdict[]> {
  const { obstacle, wakeEvents } = await userScope.inspectSettings(locateCheckout(root), process.env);
  const paths = userScope.locateFiles(process.env);
  const options = detectConnectOptions(root, harness, paths);
  const repairHint = `Run: ${formatConnectCommand(harness, { user: true, ...options })}`;
  const verdicts = planUserConnection(home, harness, options).map((edit): Verdict => {
    const isHookFile = edit.name === paths[ADAPTERS[harness].hookFile];
    if (isHookFile || !addsServer(edit)) return assessHookEdit(edit, isHookFile ? wakeEvents : [], repairHint);
    return { state: 'fault', detail: `${describeMissingServer(edit)} ${repairHint}` };
  });
  verdicts.push(...checkGeneratedFiles(home, harness, (file) => paths[file]));
  if (obstacle) verdicts.unshift(obstacle);
  return verdicts.length > 0 ? verdicts : [{ state: 'ok', detail: 'connected, in your user settings' }];
}

/** Compares the files that the harness loads in `root` with those that `heed connect` would write. */
function checkFiles(home: Home, root: string, harness: Harness, report: SettingsReport): Verdict[] {
  const { hookCheckout, wakeEvents } = report;
  const { hookFile } = ADAPTERS[harness];
  const planEdits = (checkout: string): ConfigFileEdit[] =>
    planConnection(home, checkout, harness, detectConnectOptions(checkout, harness));
  const hookEdit = planEdits(hookCheckout).find(({ name }) => name === hookFile);
  const otherEdits = planEdits(root).filter(({ name }) => name !== hookFile);
  const verdicts = checkGeneratedFiles(home, harness, (file) => join(hookCheckout, file));
  const addVerdict = (state: Verdict['state'], checkout: string, problem: string): void =>
    void verdicts.push({ state, detail: `${problem} ${formatRepairHint(root, checkout, harness)}` });

  if (hookEdit) verdicts.push(assessHookEdit(hookEdit, wakeEvents, formatRepairHint(root, hookCheckout, harness)));
  const serverEdit = otherEdits.find(addsServer);
  if (serverEdit) {
    // A worktree that uses the main checkout's hooks is woken for the watches that its shell sets.
    addVerdict(hookCheckout === root ? 'fault' : 'note', root, describeMissingServer(serverEdit, ' here'));
  } else if (otherEdits[0]) {
    addVerdict('note', root, `${otherEdits[0].name} is out of date.`);
  }
  return verdicts;
}

/** Reports whether `harness` runs Heed's hooks in the checkout `root`. It is `ok` only if there is nothing to report. */
export async function checkHarness(home: Home, root: string, harness: Harness): Promise<Finding[]> {
  const adapter = ADAPTERS[harness];
  try {
    if (!hasHooks(root, harness))
      return [createNoteFinding(harness, `${NOT_CONNECTED_MARKER}. Run: heed connect ${harness}`)];
    if (adapter.userScope && hasUserHooks(harness) && !(await runsProjectHooks(root, harness)))
      return (await checkUserScope(home, root, harness, adapter.userScope)).map((verdict) => ({
        name: harness,
        ...verdict,
      }));
    const report = await adapter.inspectSettings(locateCheckout(root), process.env);
    const { hookCheckout, obstacle } = report;
    if (!hasOwnHooks(hookCheckout, harness)) {
      const problem = `${adapter.title} runs none of Heed's hooks here, because ${hookCheckout} is not connected.`;
      return [createFaultFinding(harness, `${problem} ${formatRepairHint(root, hookCheckout, harness)}`)];
    }
    const verdicts = [...(obstacle ? [obstacle] : []), ...checkFiles(home, root, harness, report)];
    if (verdicts.length > 0) return verdicts.map((verdict) => ({ name: harness, ...verdict }));
    const source = hookCheckout === root ? '' : `, with the hooks of ${hookCheckout}`;
    return [createOkFinding(harness, `connected${source}`)];
  } catch (error) {
    return [createFaultFinding(harness, getErrorMessage(error))];
  }
}

export const listConnectedHarnesses = (root: string): Harness[] => HARNESS_NAMES.filter((name) => hasHooks(root, name));

/** Checks each harness that is connected or installed. */
export async function checkHarnesses(home: Home, root: string): Promise<Finding[]> {
  const harnesses = new Set([...listConnectedHarnesses(root), ...detectHarnesses(root)]);
  return (await Promise.all([...harnesses].map((name) => checkHarness(home, root, name)))).flat();
}

/** Does not run the program, because a harness may write to its home whenever it starts. */
export function checkWakeProgram(harness: Harness): Finding[] {
  const { wakeMethod, title } = ADAPTERS[harness];
  if (wakeMethod.kind !== 'queue') return [];
  const { program } = wakeMethod;
  const candidates = (process.env['PATH'] ?? '').split(delimiter).map((directory) => join(directory, program));
  const path = candidates.find((candidate) => existsSync(candidate));
  const name = `${harness} queue`;
  return [
    path
      ? createOkFinding(name, path)
      : createFaultFinding(name, `Heed wakes ${title} through ${program}, so put it on the PATH.`),
  ];
}
