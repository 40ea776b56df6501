import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { PatchFile, Patch } from '../../contract/patch.ts';
import type { Step } from '../../contract/procedure.ts';
import { sha256 } from '../../core/digest.ts';
import { toJson } from '../../core/json.ts';
import { readBlobs, readBlobSizes } from '../../git/blobs.ts';
import type { Repository } from '../../git/repository.ts';
import type { ChangedFile } from './changed-files.ts';
import { decodeFileText, listAddedLines, listRemovedLines, readFileDiffs, type FileDiff } from './file-diffs.ts';
import { createFlagCollector, formatLineEdits } from './tampering/flags.ts';
import type { CheckCommand } from './tampering/command-inputs.ts';
import { countAddedInlineTests, createTestFileMatcher } from './test-files.ts';

const MAX_DEFINITION_BYTES = 1024 * 1024;

/** The parts of a procedure that decide what counts as a test and as tampering. */
export interface TestRules {
  commands: CheckCommand[];
  testFileGlobs: string[];
}

export function getTestRules(steps: Step[]): TestRules {
  const checks = steps.flatMap(({ verification: { check } }) => check ?? []);
  return {
    commands: checks.flatMap(({ command, cwd = '.' }) =>
      command ? { args: command.filter((arg) => typeof arg === 'string'), directory: posix.normalize(cwd) } : [],
    ),
    testFileGlobs: checks.flatMap(({ test_files = [] }) => test_files),
  };
}

/**
 * Git reports a conflict if both sides change adjacent lines, so a clean rebase changes neither an edit nor the line on
 * each side of it. Line numbers and wider context do change, and are left out.
 */
function hashDiff({ path, before, after, edits }: FileDiff): string {
  const modes = before?.mode === after?.mode ? [] : [before?.mode, after?.mode];
  return sha256(toJson([path, modes, edits ?? [before?.id, after?.id]]));
}

export const hashFileVersion = ({ after, afterText }: FileDiff): string =>
  sha256(toJson([after?.mode, afterText ?? after?.id]));

function toPatchFile(diff: FileDiff, isTest: boolean): PatchFile {
  const { path, before, after, beforeText, afterText } = diff;
  const removeWhitespace = (text: string): string => text.replace(/\s+/g, '');
  const hasNewContent =
    afterText === undefined || beforeText === undefined
      ? after !== undefined && after.id !== before?.id
      : /\S/.test(afterText) && removeWhitespace(afterText) !== removeWhitespace(beforeText);
  return {
    path,
    status: before && after ? 'modified' : after ? 'added' : 'deleted',
    hash: hashFileVersion(diff),
    addedCount: listAddedLines(diff).length,
    removedCount: listRemovedLines(diff).length,
    hasNewContent,
    isTest,
  };
}

/** Describes how `files` differ from the commit `base`. */
export async function readPatch(
  repository: Repository,
  base: string,
  files: ChangedFile[],
  { commands, testFileGlobs }: TestRules,
): Promise<Patch> {
  const isTestFile = createTestFileMatcher(testFileGlobs);
  const readBaseText = async (path: string): Promise<string | undefined> => {
    if (files.length === 0 || /\n|^\.\.\/|^\//.test(path)) return undefined;
    const name = `${base}:${path}`;
    const size = (await readBlobSizes(repository, [name])).get(name) ?? Infinity;
    return size > MAX_DEFINITION_BYTES ? undefined : decodeFileText((await readBlobs(repository, [name])).get(name));
  };
  const flagCollector = await createFlagCollector({ commands, isTestFile, readBaseText });
  const patchFiles: PatchFile[] = [];
  const inlineTests: Patch['inlineTests'] = [];
  // Runs store both hashes. Their inputs are a comma-separated list and a JSON array.
  const [idHash, contentHash] = [createHash('sha256'), createHash('sha256').update('[')];
  for await (const diff of readFileDiffs(repository, files)) {
    const file = toPatchFile(diff, isTestFile(diff.path));
    const separator = patchFiles.length > 0 ? ',' : '';
    patchFiles.push(file);
    idHash.update(separator + hashDiff(diff));
    contentHash.update(separator + toJson([file.path, file.hash]));
    flagCollector.addFile(diff, file.isTest);
    if (!file.isTest && countAddedInlineTests(diff) > 0)
      inlineTests.push({ path: diff.path, diff: formatLineEdits(diff.edits) });
  }
  return {
    id: idHash.digest('hex'),
    contentHash: contentHash.update(']').digest('hex'),
    files: patchFiles,
    flags: await flagCollector.listFlags(),
    inlineTests,
  };
}
