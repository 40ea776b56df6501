import { catchNotFound } from '../shared/errors.ts';
import { isCommandLog } from './dropped-output.ts';
import { getFileName, type Target } from './target.ts';

/** A writer may keep a renamed file open, so this many of the most recently renamed files are still searched. */
const MAX_RENAMED_FILES = 3;

/** Where the next search of one file starts. */
export interface Position {
  name: string;
  cursor: SearchCursor;
}

export interface FileSearch extends SearchResult {
  cursor: SearchCursor;
  /** Undefined for a file that was renamed, and that `path` no longer refers to. */
  file: FileInfo | undefined;
}

interface Options {
  all?: boolean;
  /** The files whose matches need line numbers. */
  numberedIds?: string[] | undefined;
}

export const findCursor = (positions: Position[], { file_id }: FileInfo): SearchCursor | null =>
  positions.find(({ cursor }) => (cursor.file_id ?? file_id) === file_id)?.cursor ?? null;

export const listPositions = (searches: FileSearch[]): Position[] =>
  searches.map(({ name, cursor }) => ({ name, cursor }));

/** Searches each file of `target` from its position, after the renamed files that `positions` still refers to. */
export async function searchFiles(
  target: Target,
  patterns: Pattern[],
  positions: Position[],
  { all = false, numberedIds = [] }: Options = {},
): Promise<FileSearch[]> {
  const searches: FileSearch[] = [];
  for (const file of target.files) {
    const options = { cursor: findCursor(positions, file), all, numbered: numberedIds.includes(file.file_id) };
    const result = await catchNotFound(fs.search(file.path, patterns, options));
    const search = result && ({ ...result, name: getFileName(file.path), file } as FileSearch);
    // If the file was replaced after it was listed, the cursor did not apply. That change triggers another check.
    if (search?.cursor.file_id === file.file_id) searches.push(search);
  }

  const renamedPositions = positions.filter(
    ({ name, cursor: { file_id } }) =>
      // `heed exec` has its logs searched before it rotates them, and may copy their lines to the new log.
      file_id && !isCommandLog(name) && !searches.some(({ cursor }) => cursor.file_id === file_id),
  );
  const renamedSearches: FileSearch[] = [];
  for (const { name, cursor } of renamedPositions.slice(-MAX_RENAMED_FILES)) {
    const result = await catchNotFound(fs.search(target.path, patterns, { cursor, all, formerName: name }));
    if (result && !result.rewritten) renamedSearches.push({ ...result, file: undefined });
  }
  return [...renamedSearches, ...searches];
}

/** Returns null if the file no longer exists. */
export async function findEndPosition({ path }: FileInfo): Promise<Position | null> {
  const cursor = await catchNotFound(fs.seekEnd(path));
  return cursor && { name: getFileName(path), cursor };
}
