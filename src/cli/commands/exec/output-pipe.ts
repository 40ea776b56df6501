import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { closeSync, openSync, read, rmSync, write } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { generateId } from '../../../core/digest.ts';

/** At least a pipe's capacity, so that a read never splits a short write. */
const READ_BYTES = 1024 * 1024;

/** The command can make its own descriptor non-blocking, so markers are written to another. */
export type PipeDescriptors = [readFd: number, markerFd: number, commandFd: number];

/**
 * Node's own "pipes" are sockets, on which `echo > /dev/stderr` fails, and to which a Node child writes nothing in a
 * sandbox that denies sockets. The FIFO is unlinked as soon as it is open.
 */
export function openFifo(directory: string): PipeDescriptors {
  const path = join(directory, generateId('.heed', 16));
  // A synchronous spawn with pipes fails with EPERM in a sandbox that denies sockets.
  execFileSync('mkfifo', ['-m', '600', path], {
    stdio: 'ignore',
    env: { PATH: `/usr/bin:/bin:${process.env['PATH']}` },
  });
  // Opening one end blocks until the other is open, unless it is opened for both.
  const bothEnds = openSync(path, 'r+');
  try {
    return [openSync(path, 'r'), openSync(path, 'w'), openSync(path, 'w')];
  } finally {
    closeSync(bothEnds);
    rmSync(path);
  }
}

/** Passes a command's output to `consume`, in order. A chunk is valid until `consume` resolves. */
export class OutputPipe {
  /** Resolves when no process has the pipe open for writing. Closing it earlier would send those SIGPIPE. */
  readonly closed: Promise<void>;
  readonly #descriptors: PipeDescriptors;
  readonly #marker = randomBytes(32);
  #markerSeen = Promise.withResolvers<void>();
  #stopsAtMarker = false;

  constructor(descriptors: PipeDescriptors, consume: (chunk: Buffer) => Promise<void>) {
    this.#descriptors = descriptors;
    this.closed = this.#consumeAll(consume);
  }

  /** For the command's stdout and stderr. */
  get commandFd(): number {
    return this.#descriptors[2];
  }

  /** Adds a line of Heed's own to the output. */
  async writeLine(text: string): Promise<void> {
    await promisify(write)(this.#descriptors[1], `heed: ${text}\n`);
  }

  /** Resolves once everything written so far has been consumed. A background child can keep the pipe itself open. */
  async drain(): Promise<void> {
    this.#markerSeen = Promise.withResolvers();
    await promisify(write)(this.#descriptors[1], this.#marker);
    await Promise.race([this.#markerSeen.promise, this.closed]);
  }

  closeWriters(): void {
    for (const fd of this.#descriptors.slice(1)) closeSync(fd);
  }

  /** Drains the pipe and closes it, even if a background child still has it open. */
  async close(): Promise<void> {
    this.#stopsAtMarker = true;
    await this.drain();
    this.closeWriters();
    await this.closed;
  }

  async #consumeAll(consume: (chunk: Buffer) => Promise<void>): Promise<void> {
    const [readFd] = this.#descriptors;
    for (const buffer = Buffer.allocUnsafe(READ_BYTES); ;) {
      const { bytesRead } = await promisify(read)(readFd, buffer, 0, READ_BYTES, null);
      if (bytesRead === 0) return closeSync(readFd);
      const chunk = buffer.subarray(0, bytesRead);
      const markerIndex = chunk.indexOf(this.#marker);
      await consume(markerIndex < 0 ? chunk : chunk.subarray(0, markerIndex));
      if (markerIndex < 0) continue;
      this.#markerSeen.resolve();
      if (this.#stopsAtMarker) return closeSync(readFd);
      await consume(chunk.subarray(markerIndex + this.#marker.length));
    }
  }
}
