import { isInside } from '../../core/paths.ts';

/** Explains why no grant reaches the resolved `path`, which is one of the forbidden directories or inside one. */
export function describeForbiddenPath(path: string): string {
  if (isInside(path, '/dev/fd')) return "No watch may reach /dev/fd, which holds the daemon's own open files.";
  if (!isInside(path, '/proc')) return "No watch may reach Heed's home directory.";
  const pid = /^\/proc\/(\d+)(\/|$)/.exec(path)?.[1] ?? 'PID';
  return `No watch may reach /proc, which exposes every process's environment. To wait for a process to exit, run: heed watch process ${pid === '1' ? 'PID' : pid}`;
}
