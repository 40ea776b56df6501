import { lstatSync, readdirSync, type Dirent, type Stats } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { filePath as path, text } from '../contract/fields.ts';
import { skipIfFileMissing } from '../core/errors.ts';
import { compareBytes } from '../core/json.ts';
import { expandHome, isInside } from '../core/paths.ts';
import { hasWildcard } from '../core/wildcards.ts';
import { replaceFile } from '../core/write-file.ts';
import { CallError, createDeniedError } from './call-error.ts';
import { readByteRange, hashFile, withOpenFile } from '../fs/file-chunks.ts';
import { defineDeferredCall, defineInlineCall, createOptionsSchema, type HostCalls } from './host-call.ts';
import { findRenamedFile, getBirthTime, getFileId } from '../fs/file-identity.ts';
import { listWildcardMatches, WildcardLimitError } from '../fs/wildcard-matches.ts';
import { createEndCursor, searchLines } from './line-search.ts';
import { withOpenDirectory, openRegularFile, statWithoutSymlinks } from '../fs/safe-open.ts';
import { isWithinLimits, resolveGrantedPath, resolveGrantedEntry, type GrantedPath } from './path-grants.ts';
import { compilePatternArgument, patternSchema } from './patterns.ts';
import type { CheckScope } from './scope.ts';
import { searchCursor } from './search-cursor.ts';
import { decodeStrictUtf8 } from './utf8.ts';

const MAX_TEXT_BYTES = 1024 * 1024;
const MAX_DIRECTORY_ENTRIES = 10_000;
const MAX_SEARCH_PATTERNS = 32;
/** Where the directory is polled, a write to a wildcard's match is noticed only if that file is observed too. */
const MAX_OBSERVED_MATCHES = 100;

function observeGrantedPath(
  scope: CheckScope,
  requestedPath: string,
  resolveGranted = resolveGrantedPath,
): GrantedPath {
  const granted = resolveGranted(scope.plan.grants.fsRead, scope, requestedPath);
  scope.observe({ kind: 'path', path: granted.path, top: granted.watchRoot });
  if (requestedPath === granted.path) return granted;
  // A symlink in the requested path may be retargeted, so the unresolved path is observed too.
  const unresolvedPath = resolve(expandHome(requestedPath));
  if (unresolvedPath !== granted.path && isInside(unresolvedPath, granted.watchRoot))
    scope.observe({ kind: 'path', path: unresolvedPath, top: granted.watchRoot });
  return granted;
}

const resolveReadablePath = (...args: Parameters<typeof observeGrantedPath>): string =>
  observeGrantedPath(...args).path;

/** The name of a log contains its command line. */
const isForeignLog = ({ policy }: CheckScope, directory: string, name: string): boolean =>
  directory === policy?.bounds.logsRoot && policy.classifyPath(join(directory, name)).kind === 'foreign';

function getEntryKind(entry: Stats | Dirent): string {
  if (entry.isFile()) return 'file';
  if (entry.isDirectory()) return 'dir';
  return entry.isSymbolicLink() ? 'symlink' : 'other';
}

function readFileInfo(path: string) {
  const stats = skipIfFileMissing(() => statWithoutSymlinks(path));
  return (
    stats && {
      file_id: getFileId(stats),
      path,
      kind: getEntryKind(stats),
      size: stats.size,
      mtime_ms: Math.floor(stats.mtimeMs),
      ctime_ms: Math.floor(stats.ctimeMs),
      birthtime_ms: getBirthTime(stats),
    }
  );
}

function listMatchingPaths(scope: CheckScope, { path: pattern, watchRoot }: GrantedPath): string[] {
  const directory = dirname(pattern);
  try {
    const paths = listWildcardMatches(pattern)
      .filter((name) => !isForeignLog(scope, directory, name))
      .toSorted(compareBytes)
      .map((name) => join(directory, name));
    for (const observedPath of [directory, ...paths.slice(0, MAX_OBSERVED_MATCHES)])
      scope.observe({ kind: 'path', path: observedPath, top: watchRoot });
    return paths;
  } catch (error) {
    throw error instanceof WildcardLimitError ? new CallError('too_large', error.message) : error;
  }
}

/** Returns the present path of the file `fileId`, which was `formerName` in the directory of `granted`. */
function followRename(scope: CheckScope, granted: GrantedPath, formerName: string, fileId = ''): string {
  const file = findRenamedFile(join(dirname(granted.path), basename(formerName)), fileId);
  if (!file || !isWithinLimits(scope, file, true))
    throw new CallError('not_found', 'the renamed file is no longer in its directory');
  scope.observe({ kind: 'path', path: file, top: granted.watchRoot });
  return file;
}

function readText(path: string, maxBytes: number): string {
  using file = openRegularFile(path);
  const { size } = file.stats;
  if (size > maxBytes) throw new CallError('too_large', `the file has ${size} bytes; the limit is ${maxBytes}`);
  return decodeStrictUtf8(readByteRange(file.fd, 0, size));
}

function writeText(file: string, content: string): void {
  withOpenDirectory(dirname(file), (directory) => {
    const target = `${directory}/${basename(file)}`;
    const existing = lstatSync(target, { throwIfNoEntry: false });
    if (existing && !existing.isFile()) throw new CallError('io_error', 'the path is not a regular file');
    replaceFile(target, content, { flush: true });
  });
}

export const fsCalls: HostCalls = {
  'fs.stat': defineInlineCall('external', { path }, (scope, args) => {
    const file = resolveReadablePath(scope, args.path, resolveGrantedEntry);
    return () => {
      const stats = skipIfFileMissing(() => statWithoutSymlinks(file));
      if (!stats) return { exists: false };
      return { exists: true, kind: getEntryKind(stats), size: stats.size, mtime_ms: Math.floor(stats.mtimeMs) };
    };
  }),

  'fs.read': defineInlineCall(
    'external',
    { path, options: createOptionsSchema({ maxBytes: z.int().min(0).max(MAX_TEXT_BYTES) }) },
    (scope, args) => {
      const file = resolveReadablePath(scope, args.path);
      return () => ({ text: readText(file, args.options.maxBytes ?? MAX_TEXT_BYTES) });
    },
  ),

  'fs.list': defineInlineCall('external', { path }, (scope, args) => {
    const directory = resolveReadablePath(scope, args.path);
    return () => {
      const entries = withOpenDirectory(directory, (name) => readdirSync(name, { withFileTypes: true }));
      if (entries.length > MAX_DIRECTORY_ENTRIES)
        throw new CallError('too_large', 'the directory has more than 10,000 entries');
      return entries
        .filter((entry) => !isForeignLog(scope, directory, entry.name))
        .map((entry) => ({ name: entry.name, kind: getEntryKind(entry) }))
        .toSorted((a, b) => compareBytes(a.name, b.name));
    };
  }),

  'fs.glob': defineInlineCall('external', { pattern: path }, (scope, args) => {
    const granted = observeGrantedPath(scope, args.pattern);
    const coversMatches =
      granted.root.path === granted.path ? granted.isWildcard : isInside(granted.path, granted.root.path);
    const isLiteral = granted.exists || !coversMatches || !hasWildcard(basename(granted.path));
    return () =>
      (isLiteral ? [granted.path] : listMatchingPaths(scope, granted)).flatMap((file) => readFileInfo(file) ?? []);
  }),

  'fs.seekEnd': defineInlineCall('external', { path }, (scope, args) => {
    const filePath = resolveReadablePath(scope, args.path);
    return () => {
      using file = openRegularFile(filePath);
      return createEndCursor(file.fd, file.stats);
    };
  }),

  'fs.hash': defineDeferredCall('external', { path }, (scope, args) => {
    const file = resolveReadablePath(scope, args.path);
    return () => hashFile(file, (work) => scope.runStep(work));
  }),

  'fs.search': defineDeferredCall(
    'external',
    {
      path,
      patterns: z.array(patternSchema).min(1).max(MAX_SEARCH_PATTERNS),
      options: createOptionsSchema({
        cursor: searchCursor.nullable(),
        all: z.boolean(),
        numbered: z.boolean(),
        formerName: path,
      }),
    },
    (scope, args) => {
      const { cursor, all, numbered, formerName } = args.options;
      const granted = observeGrantedPath(scope, args.path);
      // A script can forge a cursor, so a custom template could otherwise read any file beside its granted path.
      if (formerName && !granted.confined) throw createDeniedError('a renamed file');
      const query = {
        matchers: args.patterns.map((pattern) => compilePatternArgument(pattern)),
        cursor,
        all,
        numbered,
      };
      return async () => {
        const file = formerName ? followRename(scope, granted, formerName, cursor?.file_id) : granted.path;
        const result = await withOpenFile(file, (fd, stats) => searchLines(scope, fd, stats, query));
        return { ...result, name: basename(file) };
      };
    },
  ),

  'fs.write': defineDeferredCall('external', { path, text }, (scope, args) => {
    const resolveWritablePath = () => resolveGrantedPath(scope.plan.grants.fsWrite, scope, args.path);
    const size = Buffer.byteLength(args.text);
    if (!resolveWritablePath().root.exists) throw new CallError('not_found', 'the granted path does not exist');
    if (size > MAX_TEXT_BYTES) throw new CallError('too_large', 'the text is larger than 1 MiB');
    return async () => {
      await scope.io.checkpoint();
      writeText(resolveWritablePath().path, args.text);
      return { bytes: size };
    };
  }),
};
