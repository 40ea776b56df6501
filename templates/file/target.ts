import { hasWildcard } from '../../src/core/wildcards.ts';
import { formatBasename, formatCount, truncateText } from '../shared/report.ts';

const MAX_LISTED_FILES = 10;

/** What the `path` parameter refers to now. */
export interface Target {
  path: string;
  isWildcard: boolean;
  /** At most one, unless `isWildcard`. */
  files: FileInfo[];
}

export const getFileName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** A pattern such as `*` says little without its directory. */
export const formatPathName = (path: string): string =>
  hasWildcard(getFileName(path)) ? truncateText(path.split('/').slice(-2).join('/'), 80) : formatBasename(path);

export async function readTarget(path: string): Promise<Target> {
  const files = await fs.glob(path);
  return { path, files, isWildcard: hasWildcard(getFileName(path)) && files[0]?.path !== path };
}

/** Changes when the file is written or replaced, but not when it is renamed. */
export const getFileVersion = ({ file_id, size, mtime_ms }: FileInfo): string => `${file_id} ${size} ${mtime_ms}`;

export function describeTarget({ path, isWildcard, files }: Target): string {
  const [name, [file]] = [formatPathName(path), files];
  if (isWildcard) return `${name} matches ${file ? formatCount(files.length, 'file') : 'no file'}`;
  if (!file) return `${name} does not exist`;
  return `${name} ${file.kind === 'dir' ? 'is a directory' : `has ${formatCount(file.size, 'byte')}`}`;
}

/** Formats a list for a notice's body. Names that a wildcard matched are untrusted text, so no title may have them. */
export function listFileLines(files: FileInfo[], describeFile: (file: FileInfo) => string): string[] {
  const lines = files
    .slice(0, MAX_LISTED_FILES)
    .map((file) => `${truncateText(getFileName(file.path), 100)}: ${describeFile(file)}`);
  return files.length > lines.length ? [...lines, `and ${files.length - lines.length} more`] : lines;
}

export const listFilePaths = (files: FileInfo[]): string[] =>
  files
    .slice(0, MAX_LISTED_FILES)
    .map((file) => file.path)
    // An item's data is limited to 8 KiB.
    .filter((_path, index, paths) => paths.slice(0, index + 1).join('').length <= 1500);
