import { existsSync } from 'node:fs';
import { lstat, readdir, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { getLogLockPath, getRotatedLogPath, isCommandLogName } from './command-logs.ts';
import { DAY } from './duration.ts';
import { tryAcquireLock } from './file-lock.ts';

const LOG_RETENTION_MS = 14 * DAY;
const MAX_TOTAL_LOG_BYTES = 1024 * 1024 * 1024;

interface LogFile {
  path: string;
  /** Includes the rotated file. */
  byteCount: number;
  modifiedAt: number;
}

/** Follows no symbolic link below `directory`, and skips what cannot be read. */
async function listLogFiles(directory: string, subdirectoryDepth: number): Promise<LogFile[]> {
  const logs: LogFile[] = [];
  for (const entry of await readdir(directory, { withFileTypes: true }).catch(() => [])) {
    const path = join(directory, entry.name);
    if (entry.isDirectory() && subdirectoryDepth > 0)
      for (const log of await listLogFiles(path, subdirectoryDepth - 1)) logs.push(log);
    if (!entry.isFile() || !isCommandLogName(entry.name)) continue;
    const [current, rotated] = await Promise.all(
      [path, getRotatedLogPath(path)].map((file) => lstat(file).catch(() => undefined)),
    );
    if (current) logs.push({ path, byteCount: current.size + (rotated?.size ?? 0), modifiedAt: current.mtimeMs });
  }
  return logs;
}

/** The store does not list a command that was replaced, or a background child that outlives its command. */
function hasSupervisor(logPath: string): boolean {
  const lockPath = getLogLockPath(logPath);
  if (!existsSync(lockPath)) return false;
  using lock = tryAcquireLock(lockPath);
  return !lock;
}

async function deleteUnusedLog(logPath: string): Promise<void> {
  if (hasSupervisor(logPath)) return;
  for (const path of [getLogLockPath(logPath), getRotatedLogPath(logPath), logPath]) await rm(path, { force: true });
}

export interface PruneOptions {
  now: number;
  /** Returns the paths of logs to keep, in addition to those whose supervisor holds their lock. */
  listRunningLogs?: () => Promise<string[]>;
  onError?: (error: unknown, path: string) => void;
}

/** Deletes the `heed exec` logs in `directory` and its direct subdirectories that exceed the age or size limit. */
export async function pruneLogs(directory: string, { now, listRunningLogs, onError }: PruneOptions): Promise<void> {
  const logs = await listLogFiles(directory, 1);
  // Read after the listing, since a command is stored before its log is created.
  const runningNames = new Set((await listRunningLogs?.())?.map((path) => basename(path)));
  let totalBytes = 0;
  for (const { path, byteCount, modifiedAt } of logs.toSorted((a, b) => b.modifiedAt - a.modifiedAt)) {
    if (runningNames.has(basename(path))) continue;
    totalBytes += byteCount;
    if (totalBytes <= MAX_TOTAL_LOG_BYTES && modifiedAt >= now - LOG_RETENTION_MS) continue;
    await deleteUnusedLog(path).catch((error: unknown) => onError?.(error, path));
  }
}
