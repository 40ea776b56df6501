import { accessSync, constants, existsSync, readdirSync, readFileSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Home } from '../client/home.ts';
import { readConfigFile } from './config-files/read-config-file.ts';
import { hasOwnHooks } from './hook-files.ts';
import { Refusal } from '../contract/refusal.ts';
import { HARNESS_NAMES, type Harness } from '../contract/enums.ts';
import { sha256 } from '../core/digest.ts';
import { getErrorMessage, skipIfFileMissing } from '../core/errors.ts';
import { encodeLikeOriginal } from '../core/files.ts';
import { toJson } from '../core/json.ts';
import { isInside, resolvePath } from '../core/paths.ts';
import { createFile, replaceFile } from '../core/write-file.ts';
import { parseChecksumMarker } from '../procedures/format/projection/checksum-marker.ts';
import { createContentComparer } from '../procedures/format/projection/generated-text.ts';
import type { ConfigEntry, ConnectOptions, HarnessAdapter, LaunchCommands } from './harness.ts';
import { createLaunchCommands } from './launcher.ts';
import { removeGeneratedFile, updateGeneratedFile } from './config-files/generated-file.ts';
import {
  findUserAddedLines,
  LINE_SYNTAX,
  upsertManagedBlock,
  removeManagedBlock,
  type BlockSyntax,
} from './config-files/merge-block.ts';
import {
  findCustomizedServerSource,
  hasOnlyDefaults,
  mergeConfigEntries,
  removeConfigEntries,
} from './config-files/merge-json.ts';
import { TOML_SYNTAX } from './config-files/toml-syntax.ts';
import { ADAPTERS } from './adapters/index.ts';
import { getSkillFile, renderHeedSkill } from './skill.ts';

/** A file's content before and after an edit. Undefined means that the file does not exist. */
export interface ConfigFileEdit {
  name: string;
  path: string;
  /** Removing the file also removes the directories that it leaves empty, up to this one. */
  baseDirectory: string;
  /** The mode of a new file. */
  mode?: number;
  before: string | undefined;
  after: string | undefined;
  /** The text that the user added to the entry that is being removed. */
  userAdditions?: string | undefined;
}

interface FileTransform {
  apply(text: string | undefined, userAdditions: string | undefined, undo: UndoRecord | undefined): string | undefined;
  findUserAdditions?(text: string): string | undefined;
}

interface UndoRecord {
  original?: string | undefined;
  /** Undefined once Heed has written over another program's edit, which restoring `original` would lose. */
  written?: string | undefined;
  baseDirectory?: string | undefined;
}

function isHarnessInUse(root: string, { detectionPaths, userScope, hookFile }: HarnessAdapter): boolean {
  // An environment variable can move the user's settings out of the home directory.
  const userHookFile = userScope?.locateFiles(process.env)[hookFile];
  const paths = detectionPaths.flatMap((path) => [join(root, path), join(homedir(), path)]);
  return [...paths, ...(userHookFile ? [dirname(userHookFile)] : [])].some((path) => existsSync(path));
}

export const detectHarnesses = (root: string): Harness[] =>
  HARNESS_NAMES.filter((name) => isHarnessInUse(root, ADAPTERS[name]));

/** Returns undefined if nothing remains of a file that did not exist before Heed's first edit. */
function removeJsonEntries(text: string, entries: ConfigEntry[], undo: UndoRecord | undefined): string | undefined {
  const remainingText = removeConfigEntries(text, entries, undo?.original?.trim() || undefined);
  const isEmptied = remainingText !== text && hasOnlyDefaults(remainingText, entries);
  return isEmptied && undo?.original === undefined ? undefined : remainingText;
}

/** Like `removeJsonEntries`, for a file with a managed block. */
function removeBlock(text: string, syntax: BlockSyntax, undo: UndoRecord | undefined): string | undefined {
  const remainingText = removeManagedBlock(text, syntax);
  const isEmptied = remainingText !== text && remainingText.trim() === '';
  return isEmptied && undo?.original === undefined ? undefined : remainingText;
}

function buildFileTransforms(
  launch: LaunchCommands,
  name: Harness,
  options: ConnectOptions | 'remove',
): Record<string, FileTransform> {
  const adapter = ADAPTERS[name];
  const isRemoval = options === 'remove';
  const transforms: Record<string, FileTransform> = {};
  for (const [file, entries] of Object.entries(adapter.buildJsonEntries(launch, isRemoval ? {} : options))) {
    transforms[file] = {
      apply: (text, userAdditions, undo) =>
        isRemoval
          ? text?.trim() && removeJsonEntries(text, entries, undo)
          : mergeConfigEntries(text?.trim() ? text : '{}\n', entries, userAdditions),
      findUserAdditions: (text) => findCustomizedServerSource(text, entries),
    };
  }
  for (const [file, block] of Object.entries(adapter.buildManagedBlocks(launch))) {
    const syntax = file.endsWith('.toml') ? TOML_SYNTAX : LINE_SYNTAX;
    transforms[file] = {
      apply: (text, userAdditions, undo) =>
        isRemoval
          ? text && removeBlock(text, syntax, undo)
          : upsertManagedBlock(text ?? '', block, syntax, userAdditions),
      findUserAdditions: (text) => findUserAddedLines(text, block, syntax),
    };
  }
  for (const [file, source] of Object.entries(adapter.buildGeneratedFiles?.(launch) ?? {}))
    transforms[file] = { apply: (text) => (isRemoval ? removeGeneratedFile(text) : updateGeneratedFile(text, source)) };
  return transforms;
}

function buildSkillTransform(root: string, name: Harness, isRemoval: boolean): FileTransform {
  const { skillsDirectory } = ADAPTERS[name];
  const isShared = HARNESS_NAMES.some(
    (other) => other !== name && ADAPTERS[other].skillsDirectory === skillsDirectory && hasOwnHooks(root, other),
  );
  return {
    apply(text) {
      const comparer = createContentComparer();
      if (text !== undefined && (!comparer.isUnedited(text) || parseChecksumMarker(text)?.procedureId)) return text;
      if (isRemoval) return isShared ? text : undefined;
      const skill = renderHeedSkill();
      return text !== undefined && comparer.isEquivalent(text, skill) ? text : skill;
    },
  };
}

/** The undo file stores a file's content from before Heed's first edit, so that disconnecting restores it exactly. */
const getUndoFileName = (path: string): string => `connected/${sha256(path).slice(0, 32)}.json`;

/** A harness rejects a server entry with no command, so user additions are stored in the home until reconnection. */
const getAdditionsFileName = (path: string): string => getUndoFileName(path).replace(/json$/, 'added');

function readUndoRecord(home: Home, path: string): UndoRecord | undefined {
  const saved = home.read(getUndoFileName(path));
  return saved ? (JSON.parse(saved) as UndoRecord) : undefined;
}

function updateUndoRecord(
  previous: UndoRecord | undefined,
  { before, after, baseDirectory }: ConfigFileEdit,
): UndoRecord | undefined {
  if (previous?.written !== undefined && previous.written === before) return { ...previous, written: after };
  // Before Heed's first edit, the bare name can only be the user's.
  const hasManagedEntries = /# heed:begin|\/bin\/heed\b/.test(before ?? '') || (previous && before?.includes('"heed"'));
  if (!hasManagedEntries) return { original: before, written: after, baseDirectory };
  return previous && { ...previous, written: undefined };
}

function findExistingAncestor(path: string): string {
  const directory = dirname(path);
  return existsSync(directory) ? directory : findExistingAncestor(directory);
}

/** `root` is the project that must contain the file. A user's file may be a symlink to anywhere. */
function planEdit(
  home: Home,
  file: string,
  transform: FileTransform,
  isRemoval: boolean,
  root?: string,
): ConfigFileEdit[] {
  try {
    const { path, exists } = resolvePath(resolve(root ?? '', file));
    if (root && !isInside(path, root)) throw new Error('a symlink resolves outside the project');
    const before = exists ? readConfigFile(path) : undefined;
    const undo = isRemoval && !file.endsWith('SKILL.md') ? readUndoRecord(home, path) : undefined;
    const after =
      undo?.written !== undefined && undo.written === before
        ? undo.original
        : transform.apply(before, home.read(getAdditionsFileName(path)), undo);
    if (before === after) return [];
    const userAdditions = isRemoval && before?.trim() ? transform.findUserAdditions?.(before) : undefined;
    const baseDirectory = root ?? undo?.baseDirectory ?? findExistingAncestor(path);
    return [{ name: file, path, baseDirectory, before, after, userAdditions }];
  } catch (error) {
    throw createEditRefusal(file, error);
  }
}

const createEditRefusal = (file: string, error: unknown): Refusal =>
  new Refusal('state_conflict', `Heed cannot change ${file}: ${getErrorMessage(error)}. Nothing was written.`);

export function planConnection(
  home: Home,
  root: string,
  name: Harness,
  options: ConnectOptions | 'remove',
): ConfigFileEdit[] {
  const isRemoval = options === 'remove';
  const hasGitDirectory = skipIfFileMissing(() => statSync(join(root, '.git')))?.isDirectory();
  return Object.entries({
    ...buildFileTransforms(createLaunchCommands(home, name), name, options),
    [getSkillFile(ADAPTERS[name])]: buildSkillTransform(root, name, isRemoval),
  })
    .filter(([file]) => hasGitDirectory || !file.startsWith('.git/'))
    .flatMap(([file, transform]) => planEdit(home, file, transform, isRemoval, root));
}

/** Plans no skill, because the model would be offered it in every directory. Each edit's `name` is an absolute path. */
export function planUserConnection(home: Home, name: Harness, options: ConnectOptions | 'remove'): ConfigFileEdit[] {
  const { title, userScope } = ADAPTERS[name];
  if (!userScope) throw new Refusal('invalid_params', `${title} can be connected only to a project. Omit --user.`);
  const paths = userScope.locateFiles(process.env);
  return (
    Object.entries(buildFileTransforms(createLaunchCommands(home, name, 'user'), name, options))
      .flatMap(([file, transform]) => (paths[file] ? planEdit(home, paths[file], transform, options === 'remove') : []))
      // A harness may later store its credentials in one of these files.
      .map((edit) => ({ ...edit, mode: 0o600 }))
  );
}

/** Lets a caller fail before its first write, as on dotfiles that link into a read-only store. */
export function assertWritable({ name, path }: ConfigFileEdit): void {
  try {
    accessSync(findExistingAncestor(path), constants.W_OK);
  } catch (error) {
    throw createEditRefusal(name, error);
  }
}

export function applyEdit(home: Home, edit: ConfigFileEdit, isRemoval: boolean): void {
  const { path, baseDirectory, mode, before, after, userAdditions } = edit;
  if (userAdditions) home.write(getAdditionsFileName(path), userAdditions);
  else if (isRemoval) rmSync(home.getPath(getAdditionsFileName(path)), { force: true });

  const undo = isRemoval ? undefined : updateUndoRecord(readUndoRecord(home, path), edit);
  if (undo) home.write(getUndoFileName(path), toJson(undo));
  else rmSync(home.getPath(getUndoFileName(path)), { force: true });

  if (after !== undefined)
    return before === undefined
      ? createFile(path, after, mode)
      : replaceFile(path, encodeLikeOriginal(readFileSync(path), after));
  rmSync(path);
  for (
    let directory = dirname(path);
    directory !== baseDirectory && readdirSync(directory).length === 0;
    directory = dirname(directory)
  )
    rmdirSync(directory);
}
