import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cachedDataVersionTag } from 'node:v8';
import { replaceFile } from './write-file.ts';

/**
 * Stores the V8 bytecode of one build's files. V8 matches bytecode to its source only by length, so each build has its
 * own directory. The cache is optional: an entry that cannot be read or written is skipped.
 */
export class CodeCache {
  readonly #rootDirectory: string;
  readonly #buildId: string;
  readonly #shouldRemoveOtherBuilds: boolean;

  constructor(rootDirectory: string, buildId: string, { shouldRemoveOtherBuilds = false } = {}) {
    this.#rootDirectory = rootDirectory;
    this.#buildId = buildId;
    this.#shouldRemoveOtherBuilds = shouldRemoveOtherBuilds;
  }

  read(name: string): Buffer | undefined {
    try {
      return readFileSync(this.#getEntryPath(name));
    } catch {
      return undefined;
    }
  }

  /** Does nothing if the parent of the root directory is missing, so that the cache never creates a home. */
  write(name: string, createBytecode: () => Uint8Array): void {
    if (!existsSync(dirname(this.#rootDirectory))) return;
    const path = this.#getEntryPath(name);
    try {
      const isFirstEntry = mkdirSync(dirname(path), { recursive: true, mode: 0o700 }) !== undefined;
      if (isFirstEntry && this.#shouldRemoveOtherBuilds) this.#removeOtherBuilds();
      // V8 does not verify a checksum, so a power failure must not leave a partly written entry.
      replaceFile(path, createBytecode(), { mode: 0o600, flush: true });
    } catch {
      // The directory is read-only or the disk is full.
    }
  }

  /** The tag identifies the version and current flags of V8, which rejects bytecode from any other. */
  #getEntryPath(name: string): string {
    return join(this.#rootDirectory, this.#buildId, `${name}.${cachedDataVersionTag()}`);
  }

  #removeOtherBuilds(): void {
    for (const name of readdirSync(this.#rootDirectory))
      if (name !== this.#buildId) rmSync(join(this.#rootDirectory, name), { recursive: true, force: true });
  }
}
