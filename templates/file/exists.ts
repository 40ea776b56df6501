import { computeShortHash } from '../shared/hash.ts';
import { formatCount, resolveWatch } from '../shared/report.ts';
import { loadState, saveState } from '../shared/state.ts';
import { failUnlessRewritten } from './ambiguity.ts';
import { describeFileAge, formatLeftoverSuffix, isRecentFile } from './file-age.ts';
import type { Params } from './params.ts';
import { formatPathName, describeTarget, getFileVersion, listFileLines, listFilePaths, type Target } from './target.ts';

/** Unlike the state, this key is still read after the watch is reopened. */
const REPORTED_FILES_KEY = 'reported_files';

/** A larger file may be preallocated, so a write that keeps its size counts. A smaller one may be a heartbeat. */
const MAX_HEARTBEAT_BYTES = 64 * 1024;

interface State {
  /** The hashes of the file versions that were present when the watch was set, and do not count. */
  ignored?: string[];
  /** The hashes of those that do count. */
  preexisting?: string[];
  /** Set while the only matches are ambiguous, in Unix milliseconds. */
  ambiguousAt?: number;
  /** The fingerprint of the files that count, and the time since which it has been unchanged. */
  reading?: string;
  since?: number;
}

const hashFile = (file: FileInfo): string => computeShortHash(getFileVersion(file));

const loadReportedHashes = async (): Promise<Set<string>> => new Set(await kv.get<string[]>(REPORTED_FILES_KEY));

async function createInitialState(params: Params, { isWildcard, files }: Target): Promise<State> {
  const { from, since } = params;
  if (from === 'end') return { ignored: files.map(hashFile) };
  if ((from === 'start' && since === 0) || !isWildcard) return { preexisting: files.map(hashFile) };
  const reportedHashes = await loadReportedHashes();
  const isCounted = (file: FileInfo): boolean => isRecentFile(file, params) && !reportedHashes.has(hashFile(file));
  return {
    ignored: files.filter((file) => !isCounted(file)).map(hashFile),
    preexisting: files.filter(isCounted).map(hashFile),
    ambiguousAt: Date.now(),
  };
}

async function failForOldFiles({ path, files }: Target, foundAt: number): Promise<string> {
  const reportedHashes = await loadReportedHashes();
  const lines = listFileLines(
    files,
    (file) => `${describeFileAge(file)}${reportedHashes.has(hashFile(file)) ? ', already reported' : ''}`,
  );
  return failUnlessRewritten({ subject: `what matches ${formatPathName(path)}`, lines, path }, foundAt);
}

async function resolveExists(target: Target, files: FileInfo[], state: State): Promise<string> {
  const { path } = target;
  const [file] = files;
  if (file && !target.isWildcard) {
    const { kind, size, mtime_ms } = file;
    const title = `${formatPathName(path)} exists${formatLeftoverSuffix(file)}`;
    return resolveWatch('met', { title, data: { path, exists: true, kind, size, mtime_ms } });
  }
  const preexistingHashes = new Set(state.preexisting);
  const isPreexisting = (match: FileInfo): boolean => preexistingHashes.has(hashFile(match));
  const title = await resolveWatch('met', {
    title: `${describeTarget({ ...target, files })}${files.every(isPreexisting) ? ' (already there)' : ''}`,
    lines: listFileLines(
      files,
      (match) => `${formatCount(match.size, 'byte')}${isPreexisting(match) ? `, ${describeFileAge(match)}` : ''}`,
    ),
    data: { path, count: files.length, paths: listFilePaths(files) },
  });
  await kv.set(REPORTED_FILES_KEY, target.files.map(hashFile));
  return title;
}

export async function checkExists(params: Params, target: Target): Promise<string> {
  const state = trigger.first ? await createInitialState(params, target) : ((await loadState<State>()) ?? {});
  const { ignored, preexisting } = state;
  const ignoredHashes = new Set(ignored);
  const files = target.files.filter((file) => ignoredHashes.size === 0 || !ignoredHashes.has(hashFile(file)));
  if (files.length === 0) {
    const ambiguousAt = target.files.length > 0 ? state.ambiguousAt : undefined;
    await saveState({ ignored, ambiguousAt });
    if (ambiguousAt !== undefined) return failForOldFiles(target, ambiguousAt);
    return `${describeTarget(target)}${target.files.length > 0 ? '; waiting for a new or rewritten file' : ''}`;
  }

  const regularFiles = files.filter((file) => file.kind === 'file');
  const reading = computeShortHash(
    regularFiles.map(({ path, size, mtime_ms }) => [path, size, size > MAX_HEARTBEAT_BYTES && mtime_ms]).join(),
  );
  const currentTime = Date.now();
  // After the first sighting the mtime is not trusted, because a copy may set it and a file server has its own clock.
  const lastWriteTime = Math.max(0, ...regularFiles.map((file) => file.mtime_ms));
  const unchangedSince = state.reading === reading ? state.since : state.reading ? currentTime : lastWriteTime;
  const since = Math.min(unchangedSince ?? currentTime, currentTime);
  const remainingMs = since + params.settle_ms - currentTime;
  if (remainingMs <= 0) return resolveExists(target, files, state);
  await again(remainingMs);
  await saveState({ ignored, preexisting, reading, since });
  return `${formatPathName(target.path)} is being written`;
}
