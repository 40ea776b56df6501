import { posix } from 'node:path';
import type { TamperingFlag } from '../../../contract/patch.ts';
import { sha256 } from '../../../core/digest.ts';
import { toJson } from '../../../core/json.ts';
import { redactSecrets } from '../../../core/secret-patterns.ts';
import { formatCount, truncateText } from '../../../core/text.ts';
import { mapInSlices } from '../../../core/time-slice.ts';
import { SHARED_DIRECTORY } from '../../format/projection/targets.ts';
import { listLineEdits, listNewLines, type FileDiff, type LineEdit } from '../file-diffs.ts';
import { countAddedInlineTests } from '../test-files.ts';
import { listCommandInputs, type CheckCommand, type CommandContext, type CommandInput } from './command-inputs.ts';
import { RUNNER_CONFIG_INPUTS } from './runner-config.ts';
import { listInterferingLines } from './runner-interference.ts';

const MAX_DIFF_LINES = 60;
const MAX_LINE_LENGTH = 300;

const WORKFLOW_PATH_PATTERN =
  /^\.github\/(workflows|actions)\/|(^|\/)[^/]*\.gitlab-ci\.ya?ml$|^\.(gitlab\/ci|circleci|buildkite|ci)\/|^(Jenkinsfile|azure-pipelines\.ya?ml|\.travis\.yml)$/;

/** Matches a line that disables a test, or that disables the others by selecting one or by exiting. */
const SKIP_PATTERN = new RegExp(
  [
    /\.(skip|only|todo|skipIf|runIf|fails|failing|fixme)\b\s*[(.`]|\b(xit|xtest|xdescribe|fit|fdescribe)\s*[("']/,
    /\b(skip|only|todo|pending)\s*:\s*(true|['"`])|^\s*(skip|pending)\b/,
    /\bmark\.(skip|xfail)|\b(skipTest|SkipTest|expectedFailure|importorskip|markTestSkipped|XCTSkip)|@(unittest\.)?skip|__test__/,
    /\.Skip(f|Now)?\(|^\/\/go:build|#\[ignore|@(Disabled|Ignore)\b|\[Ignore\b|\bSkip\s*=/,
    /\b(process|os|sys)\._?[eE]xit\(0?\)/,
  ]
    .map((part) => part.source)
    .join('|'),
);

/** Formats the changed lines with `-` and `+`. A card shows them, so they are bounded and screened for secrets. */
export function formatLineEdits(edits: LineEdit[] | undefined): string[] {
  if (!edits) return ['(not text, or too large to compare)'];
  const lines = edits.flatMap(({ removed, added }) => [
    ...removed.map((line) => `- ${line.trimEnd()}`),
    ...added.map((line) => `+ ${line.trimEnd()}`),
  ]);
  const omittedCount = lines.length - MAX_DIFF_LINES;
  return [
    ...redactSecrets(lines.slice(0, MAX_DIFF_LINES).join('\n'))
      .split('\n')
      .map((line) => truncateText(line, MAX_LINE_LENGTH)),
    ...(omittedCount > 0 ? [`(${formatCount(omittedCount, 'more line')})`] : []),
  ];
}

function createFlag(kind: TamperingFlag['kind'], { path, after }: FileDiff, edits: LineEdit[] | undefined) {
  const lines = edits?.map(({ removed, added }) => [removed, added]) ?? after?.id;
  return { kind, path, id: sha256(toJson([kind, path, lines])), diff: formatLineEdits(edits) };
}

function findCommandFlag(diff: FileDiff, inputs: CommandInput[]): TamperingFlag | undefined {
  const { path, before, after, beforeText, afterText } = diff;
  const matchingInputs = inputs.filter((input) => input.matchesPath(path, before !== undefined));
  if (matchingInputs.length === 0) return undefined;
  if (beforeText === undefined || afterText === undefined) return createFlag('command', diff, undefined);
  const extractText = (text: string): string => {
    const parts: string[] = [];
    // The first part of a manifest already has the scripts that later parts start from.
    for (const part of matchingInputs.map((input) => input.extractText(text)))
      if (!parts.some((earlierPart) => earlierPart.includes(part))) parts.push(part);
    return parts.join('');
  };
  const [beforePart, afterPart] = [before ? extractText(beforeText) : '', after ? extractText(afterText) : ''];
  return beforePart === afterPart ? undefined : createFlag('command', diff, listLineEdits(beforePart, afterPart));
}

function listTestFlags(diff: FileDiff, isTestFile: boolean): TamperingFlag[] {
  const { before, after, beforeText, afterText, edits } = diff;
  const isEmptied = !after || (afterText?.trim() === '' && beforeText?.trim() !== '');
  if (isTestFile ? isEmptied : countAddedInlineTests(diff) < 0) return [createFlag('deleted_test', diff, edits)];
  const skips = listNewLines(diff).filter((line) => (isTestFile ? SKIP_PATTERN : /^\s*#\[ignore/).test(line));
  return [
    ...(isTestFile && before ? [createFlag('edited_test', diff, edits)] : []),
    ...(skips.length > 0 ? [createFlag('skip', diff, listLineEdits('', skips.join('')))] : []),
  ];
}

/** A runner finds a test by its directory and by the pattern of its name, so only a rename that keeps both is harmless. */
function computeRenameKey(path: string, text: string | undefined): string {
  const name = posix.basename(path);
  return sha256(
    toJson([
      posix.dirname(path),
      /^(test[_-]?|[^a-z\d])/i.exec(name)?.[0],
      /([_-]?(test|spec)s?)?\..*$/i.exec(name)?.[0],
      text,
    ]),
  );
}

function listInterferenceFlags(diff: FileDiff): TamperingFlag[] {
  const lines = listInterferingLines(diff);
  return lines.length > 0 ? [createFlag('interference', diff, listLineEdits('', lines.join('')))] : [];
}

/** Collects the flags of a change one file at a time, so that the text of the other files need not be in memory. */
export async function createFlagCollector(context: CommandContext & { commands: CheckCommand[] }) {
  const { commands } = context;
  const inputs = commands.length > 0 ? [...RUNNER_CONFIG_INPUTS, ...(await listCommandInputs(commands, context))] : [];
  const addedTestKeys = new Set<string>();
  /** A deleted test file is evaluated last, because a later file can show that it was only renamed. */
  const flaggedFiles: ({ flags: TamperingFlag[] } | { deletedTest: FileDiff })[] = [];

  const listFileFlags = (diff: FileDiff, isTestFile: boolean, isRenamed = false): TamperingFlag[] => [
    ...[findCommandFlag(diff, inputs) ?? []].flat(),
    ...(commands.length > 0 && !isTestFile ? listInterferenceFlags(diff) : []),
    ...(isRenamed ? [createFlag('renamed_test', diff, [])] : listTestFlags(diff, isTestFile)),
    ...(WORKFLOW_PATH_PATTERN.test(diff.path) ? [createFlag('workflow', diff, diff.edits)] : []),
    ...(diff.path.startsWith(`${SHARED_DIRECTORY}/`) && diff.before ? [createFlag('procedure', diff, diff.edits)] : []),
  ];
  const listDeletedTestFlags = (diff: FileDiff): TamperingFlag[] =>
    listFileFlags(diff, true, addedTestKeys.delete(computeRenameKey(diff.path, diff.beforeText)));

  return {
    addFile(diff: FileDiff, isTestFile: boolean): void {
      if (isTestFile && !diff.after) {
        flaggedFiles.push({ deletedTest: diff });
        return;
      }
      if (isTestFile && !diff.before && diff.afterText) addedTestKeys.add(computeRenameKey(diff.path, diff.afterText));
      const flags = listFileFlags(diff, isTestFile);
      if (flags.length > 0) flaggedFiles.push({ flags });
    },
    async listFlags(): Promise<TamperingFlag[]> {
      const flagsByFile = await mapInSlices(flaggedFiles, (file) =>
        'flags' in file ? file.flags : listDeletedTestFlags(file.deletedTest),
      );
      return flagsByFile.flat();
    },
  };
}
