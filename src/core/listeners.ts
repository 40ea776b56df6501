import { closeSync, openSync, readdirSync, readlinkSync, readSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import { skipIfFileMissing } from './errors.ts';
import { runProcessTool } from './process-context.ts';
import { HAS_PROCFS, listPids, skipIfInvisible } from './process-info.ts';
import { SocketCounter } from './socket-counter.ts';

/** The wildcard and loopback addresses of both families, as /proc/net prints them on a little-endian host. */
const LOOPBACK_ADDRESS_PATTERN = /^(0+|0100007F|0{24}01000000|0{16}FFFF00000100007F)$/;
const LISTEN_LINE_PATTERN = /^ *\d+: (\w+):(\w+) \S+ 0A \S+ \S+ \S+ +\d+ +\d+ (\d+) /gm;
const CONNECTION_LINE_PATTERN = /^ *\d+: \S+ \S+ (?!0A)\w\w /m;
const LINE_BYTES = 150;

const ownerPidByInode = new LRUCache<number, number>({ max: 1000 });

/** Listeners come first in the table. Reading the rest would make the kernel scan a large hash table. */
function readListenerLines(path: string): string {
  const descriptor = skipIfFileMissing(() => openSync(path, 'r'));
  if (descriptor === undefined) return '';
  try {
    const buffer = Buffer.alloc(LINE_BYTES);
    let text = '';
    while (!CONNECTION_LINE_PATTERN.test(text.slice(text.lastIndexOf('\n', text.length - LINE_BYTES - 1) + 1))) {
      const byteCount = readSync(descriptor, buffer);
      if (byteCount === 0) break;
      text += buffer.toString('latin1', 0, byteCount);
    }
    return text;
  } finally {
    closeSync(descriptor);
  }
}

/** Reading a table that has no connection makes the kernel scan the whole hash table, which takes milliseconds. */
function listNonEmptyTables(): string[] {
  using socketCounter = new SocketCounter();
  const counts = socketCounter.readCounts();
  return ['/proc/net/tcp', '/proc/net/tcp6'].filter((_path, index) => counts?.[index] !== 0);
}

/** Linux only. Yields the inode of each socket on `port` that a connection to 127.0.0.1 or ::1 can reach. */
function* iterateListeners(port: number): Generator<number> {
  for (const path of listNonEmptyTables()) {
    for (const match of readListenerLines(path).matchAll(LISTEN_LINE_PATTERN)) {
      const [, address = '', hexPort = '', inode] = match;
      if (Number.parseInt(hexPort, 16) === port && LOOPBACK_ADDRESS_PATTERN.test(address)) yield Number(inode);
    }
  }
}

/** Linux only. Returns one of the visible processes that have the socket open. */
function findSocketOwner(inode: number): number | undefined {
  const hasSocketOpen = (pid: number): boolean =>
    (skipIfInvisible(() => readdirSync(`/proc/${pid}/fd`)) ?? []).some(
      (descriptor) => skipIfInvisible(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`)) === `socket:[${inode}]`,
    );
  const cachedPid = ownerPidByInode.get(inode);
  const pid = cachedPid && hasSocketOpen(cachedPid) ? cachedPid : listPids().find(hasSocketOpen);
  ownerPidByInode.set(inode, pid);
  return pid;
}

/** Omits the processes of other users. */
export function listOwnersWithLsof(port: number): number[] {
  const stdout = runProcessTool('lsof', ['-t', '-nP', `-iTCP:${port}`, '-sTCP:LISTEN']);
  return stdout.split('\n').map(Number).filter(Boolean);
}

/** Returns the pid that owns each socket that listens on `port`, or undefined if that process is not visible. */
export const listPortOwners = (port: number): (number | undefined)[] =>
  HAS_PROCFS ? Array.from(iterateListeners(port), findSocketOwner) : listOwnersWithLsof(port);
