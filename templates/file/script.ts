import { findFileParamIssue, inferCondition, listRegexes, needsText } from '../../src/core/file-watch-params.ts';
import { getErrorReason, getRegexError, hasErrorCode } from '../shared/errors.ts';
import { failWatch } from '../shared/report.ts';
import { checkExists } from './exists.ts';
import { describeTime } from './file-age.ts';
import { checkTextAbsent } from './lacks.ts';
import { checkTextPresent } from './lines.ts';
import type { Params } from './params.ts';
import { checkChanged, checkMissing } from './presence.ts';
import { checkQuiet } from './quiet.ts';
import { formatPathName, readTarget, type Target } from './target.ts';

/** Bounds the cursors, which are stored in one `kv` value. */
const MAX_SEARCHED_FILES = 100;

async function findParamError(params: Params): Promise<string | null> {
  const paramError = findFileParamIssue(params)?.message;
  if (paramError) return paramError;
  for (const regex of listRegexes(params)) {
    const regexError = await getRegexError(regex);
    if (regexError) return regexError;
  }
  return null;
}

function checkLines(params: Params, target: Target): Promise<string> {
  const name = formatPathName(params.path);
  const files = target.files.filter((file) => file.kind === 'file');
  if (!target.isWildcard && files.length < target.files.length) return failWatch(`${name} is not a regular file`);
  if (files.length > MAX_SEARCHED_FILES)
    return failWatch(`${name} matches ${files.length} files, and text is searched in at most ${MAX_SEARCHED_FILES}`);
  return (params.until === 'lacks' ? checkTextAbsent : checkTextPresent)(params, { ...target, files });
}

/** These conditions can hold for a file that nothing has written since the run began, which may be moved in later. */
function findProofError({ until, since, from, path }: Params, { files }: Target): string | undefined {
  const lastWriteTime = Math.max(...files.map((file) => file.mtime_ms));
  const canHoldAlready = until === 'exists' ? from !== 'end' : ['lacks', 'quiet'].includes(until);
  if (!canHoldAlready || since === 0 || files.length === 0 || lastWriteTime >= since) return undefined;
  return `${formatPathName(path)} was last written ${describeTime(lastWriteTime)}, too early to prove this step. Write it again, or remove it`;
}

export async function check(suppliedParams: Params): Promise<string> {
  const params = inferCondition(suppliedParams);
  const paramError = trigger.first && (await findParamError(params));
  if (paramError) return failWatch(paramError);
  let target: Target;
  try {
    target = await readTarget(params.path);
  } catch (error) {
    if (hasErrorCode(error, 'too_large')) return failWatch(getErrorReason(error));
    throw error;
  }
  const proofError = findProofError(params, target);
  if (proofError) return failWatch(proofError);
  if (needsText(params)) return checkLines(params, target);
  if (params.until === 'exists') return checkExists(params, target);
  if (params.until === 'quiet') return checkQuiet(params, target);
  return params.until === 'missing' ? checkMissing(target) : checkChanged(params, target);
}
