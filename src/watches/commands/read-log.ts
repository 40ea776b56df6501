import { basename } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { Reply } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import { isCommandLogName } from '../../core/command-logs.ts';
import { getErrorMessage, isFileNotFoundError } from '../../core/errors.ts';
import { tryResolvePath } from '../../core/paths.ts';
import { readByteRange } from '../../fs/file-chunks.ts';
import { openRegularFile } from '../../fs/safe-open.ts';
import type { DirectoryPolicy } from '../../host/directory-policy.ts';
import type { CommandRow } from './executions.ts';

const MAX_TAIL_BYTES = 64 * 1024;

function readTail(path: string): Reply<'command.log'> {
  using file = openRegularFile(path);
  const { size } = file.stats;
  const text = readByteRange(file.fd, Math.max(size - MAX_TAIL_BYTES, 0), Math.min(size, MAX_TAIL_BYTES)).toString();
  const is_truncated = size > MAX_TAIL_BYTES;
  // The first line of a tail is partial.
  const completeLines = (is_truncated && text.slice(text.indexOf('\n') + 1)) || text;
  return { text: stripVTControlCharacters(completeLines), size, is_truncated };
}

/** The agent chose `log`, so it is read only if it is a command's log that `policy`, the agent's own, allows. */
export function readCommandLog({ run, log }: CommandRow, policy: DirectoryPolicy): Reply<'command.log'> {
  const createError = (reason: string) => new Refusal('not_found', `The log of ${run}, ${log}, ${reason}.`);
  const resolved = tryResolvePath(log);
  if (!resolved?.exists) throw createError('has been deleted or is on another machine');
  if (!isCommandLogName(basename(resolved.path)) || policy.classifyPath(resolved.path).kind !== 'allowed')
    throw createError("is not a log in its project's allowed directories");
  try {
    return readTail(resolved.path);
  } catch (error) {
    throw createError(isFileNotFoundError(error) ? 'has been deleted' : `cannot be read: ${getErrorMessage(error)}`);
  }
}
