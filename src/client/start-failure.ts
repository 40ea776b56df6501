// Records that the daemon could not start, so that hooks and waiters do not slow their harness with more attempts.
import { rmSync, statSync } from 'node:fs';
import { MINUTE } from '../core/duration.ts';
import type { Home } from './home.ts';

const MARKER_FILE = 'daemon.failed';
const RETRY_DELAY_MS = MINUTE;

export function recordStartResult(home: Home, { hasFailed }: { hasFailed: boolean }): void {
  try {
    if (hasFailed) home.write(MARKER_FILE, '');
    else rmSync(home.getPath(MARKER_FILE), { force: true });
  } catch {
    // The home cannot be written, which may be why the start failed.
  }
}

export function hasStartFailedRecently(home: Home): boolean {
  const stats = statSync(home.getPath(MARKER_FILE), { throwIfNoEntry: false });
  return stats !== undefined && Math.abs(Date.now() - stats.mtimeMs) < RETRY_DELAY_MS;
}
