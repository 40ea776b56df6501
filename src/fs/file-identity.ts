import { lstatSync, statSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { readEntryNames } from './wildcard-matches.ts';

const MAX_RENAME_CANDIDATES = 10_000;

/** Without `statx`, Node reports each file's ctime as its birth time, even for /proc, which has none. */
function isBirthTimeCopiedFromCtime(): boolean {
  const stats = process.platform === 'linux' ? statSync('/proc') : undefined;
  return stats !== undefined && stats.birthtimeMs === stats.ctimeMs;
}

/** Returns Unix milliseconds, or null if the file system does not record a birth time. */
export function getBirthTime({ birthtimeMs, ctimeMs }: Stats): number | null {
  return birthtimeMs <= 0 || (birthtimeMs === ctimeMs && isBirthTimeCopiedFromCtime()) ? null : Math.floor(birthtimeMs);
}

/** Includes the birth time because inode numbers are reused. Omits the device number, which a reboot can change. */
export const getFileId = (stats: Stats): string => `${stats.ino}:${getBirthTime(stats) ?? ''}`;

/** Returns the present path of the regular file `fileId`, which was at `lastPath`, if it is in the same directory. */
export function findRenamedFile(lastPath: string, fileId: string): string | undefined {
  const [directory, lastName] = [dirname(lastPath), basename(lastPath)];
  const [stem = ''] = lastName.split(/\b/, 1);
  const isSameFile = (name: string): boolean => {
    const stats = lstatSync(join(directory, name), { throwIfNoEntry: false });
    if (!stats?.isFile() || getFileId(stats) !== fileId) return false;
    // Without a birth time, an unrelated file may have reused the inode number.
    return getBirthTime(stats) !== null || name.startsWith(stem);
  };
  const name = isSameFile(lastName) ? lastName : readEntryNames(directory).take(MAX_RENAME_CANDIDATES).find(isSameFile);
  return name && join(directory, name);
}
