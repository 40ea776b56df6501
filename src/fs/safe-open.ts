import { closeSync, constants, fstatSync, lstatSync, openSync, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { LRUCache } from 'lru-cache';
import { getErrorCode } from '../core/errors.ts';
import { FileDescriptor } from '../core/file-descriptor.ts';
import { IoError } from '../core/io-error.ts';

const IS_LINUX = process.platform === 'linux';

// `fs.constants` has neither of these flags.
const LINUX_O_PATH = 0o10000000;
const MACOS_O_NOFOLLOW_ANY = 0x20000000;

/** A rename that races with the open looks like a symlink swap, but does not recur on a retry. */
const MAX_OPEN_ATTEMPTS = 3;

const createPathChangedError = () => new IoError('denied', 'the path changed while it was being opened');

/** Opens a resolved `path`, and verifies that no segment has been replaced by a symlink since it was authorized. */
function openWithoutSymlinks(path: string, flags: number = constants.O_RDONLY): number {
  const noFollowFlag = IS_LINUX ? constants.O_NOFOLLOW : MACOS_O_NOFOLLOW_ANY;
  for (let attempt = 1; attempt <= MAX_OPEN_ATTEMPTS; attempt++) {
    let fd: number;
    try {
      fd = openSync(path, flags | noFollowFlag | constants.O_NONBLOCK | constants.O_NOCTTY);
    } catch (error) {
      throw getErrorCode(error) === 'ELOOP' ? createPathChangedError() : error;
    }
    if (!IS_LINUX || [path, `${path} (deleted)`].includes(readlinkSync(`/proc/self/fd/${fd}`))) return fd;
    closeSync(fd);
  }
  throw createPathChangedError();
}

const COMPARED_STAT_FIELDS = ['dev', 'ino', 'ctimeMs', 'mtimeMs', 'size', 'mode'] as const;
const verifiedStatsCache = new LRUCache<string, Stats>({ max: 1000 });

/**
 * Does not follow a final symlink. Verifying the parent directories costs five times an `lstat`, so it is skipped when
 * `COMPARED_STAT_FIELDS` match the cached stats: a swapped symlink then reveals nothing new.
 */
export function statWithoutSymlinks(path: string): Stats {
  const cachedStats = verifiedStatsCache.get(path);
  const unverifiedStats = cachedStats && lstatSync(path, { throwIfNoEntry: false });
  if (unverifiedStats && COMPARED_STAT_FIELDS.every((field) => unverifiedStats[field] === cachedStats[field]))
    return cachedStats;
  const stats = statUncached(path);
  verifiedStatsCache.set(path, stats);
  return stats;
}

function statUncached(path: string): Stats {
  if (IS_LINUX) {
    using file = new FileDescriptor(openWithoutSymlinks(path, LINUX_O_PATH));
    return fstatSync(file.fd);
  }
  const stats = lstatSync(path);
  if (realpathSync.native(dirname(path)) !== dirname(path)) throw createPathChangedError();
  return stats;
}

/** Calls `callback` with a path that, on Linux, refers to the opened directory even if `path` is replaced. */
export function withOpenDirectory<T>(path: string, callback: (stablePath: string) => T): T {
  using directory = new FileDescriptor(openWithoutSymlinks(path, constants.O_RDONLY | constants.O_DIRECTORY));
  return callback(IS_LINUX ? `/proc/self/fd/${directory.fd}` : path);
}

/** Leaves the atime unchanged where possible, because a search compares it with the mtime to recognize `touch`. */
function openForReading(path: string): number {
  try {
    return openWithoutSymlinks(path, constants.O_RDONLY | (IS_LINUX ? constants.O_NOATIME : 0));
  } catch (error) {
    // Only the file's owner may use O_NOATIME.
    if (getErrorCode(error) !== 'EPERM') throw error;
    return openWithoutSymlinks(path);
  }
}

/** Throws `IoError` unless `path` is a regular file. The caller disposes the result. */
export function openRegularFile(path: string): FileDescriptor & { stats: Stats } {
  const file = new FileDescriptor(openForReading(path));
  const stats = fstatSync(file.fd);
  if (stats.isFile()) return Object.assign(file, { stats });
  file[Symbol.dispose]();
  throw new IoError('io_error', stats.isDirectory() ? 'it is a directory, not a file' : 'it is not a regular file');
}
