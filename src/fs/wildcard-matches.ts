import { opendirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { skipIfFileMissing } from '../core/errors.ts';
import { compileWildcard } from '../core/wildcards.ts';
import { withOpenDirectory } from './safe-open.ts';

const MAX_MATCHES = 1000;
const MAX_SCANNED_ENTRIES = 100_000;

/** The pattern matches too many files, or its directory has too many entries. */
export class WildcardLimitError extends Error {}

/** Yields the names in `directory` without loading them all, so that a caller can stop early. */
export function* readEntryNames(directory: string): Generator<string> {
  using entries = withOpenDirectory(directory, (stablePath) => opendirSync(stablePath, { bufferSize: 1024 }));
  for (let entry = entries.readSync(); entry; entry = entries.readSync()) yield entry.name;
}

/** Lists the names that match the last segment of the resolved path `pattern`. A missing directory has none. */
export function listWildcardMatches(pattern: string): string[] {
  const isMatch = compileWildcard(basename(pattern));
  const names: string[] = [];
  let entryCount = 0;
  skipIfFileMissing(() => {
    for (const name of readEntryNames(dirname(pattern))) {
      if (isMatch(name) && names.push(name) > MAX_MATCHES)
        throw new WildcardLimitError('the pattern matches more than 1,000 files');
      if (++entryCount > MAX_SCANNED_ENTRIES)
        throw new WildcardLimitError("the pattern's directory has more than 100,000 entries");
    }
  });
  return names;
}
