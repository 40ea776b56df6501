import { closeSync, openSync, readSync } from 'node:fs';

const COUNT_PATTERN = /^TCP6?: inuse (\d+)/m;

function tryOpen(path: string): number[] {
  try {
    return [openSync(path, 'r')];
  } catch {
    return [];
  }
}

/** Reads the number of TCP sockets in use, which changes when a port opens, at a fraction of a connection's cost. */
export class SocketCounter implements Disposable {
  readonly #descriptors = ['/proc/net/sockstat', '/proc/net/sockstat6'].flatMap(tryOpen);
  readonly #buffer = Buffer.alloc(128);

  /** Returns the counts for IPv4 and IPv6, or undefined on a system that has none. */
  readCounts(): number[] | undefined {
    const counts = this.#descriptors.map((descriptor) => {
      const byteCount = readSync(descriptor, this.#buffer, 0, this.#buffer.length, 0);
      return Number(COUNT_PATTERN.exec(this.#buffer.toString('latin1', 0, byteCount))?.[1]);
    });
    // A kernel that only emulates the file reports no sockets, although the daemon has one.
    return counts.some((count) => count > 0) ? counts : undefined;
  }

  [Symbol.dispose](): void {
    for (const descriptor of this.#descriptors) closeSync(descriptor);
  }
}
