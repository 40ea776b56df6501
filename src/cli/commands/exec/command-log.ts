import {
  appendFileSync,
  closeSync,
  existsSync,
  fstatSync,
  ftruncateSync,
  linkSync,
  openSync,
  rmSync,
  truncateSync,
} from 'node:fs';
import { getRotatedLogPath, MAX_LOG_FILE_BYTES } from '../../../core/command-logs.ts';
import { replaceFile } from '../../../core/write-file.ts';
import { readByteRange } from '../../../fs/file-chunks.ts';

/** How much of the start and of the end of the output a rotation can carry into the new file. */
const CARRIED_BYTES = 1024 * 1024;
// The file template looks for these markers. They have no letters or digits, which a watch could match.
/** Marks omitted output that a live watch may not have searched. */
const GAP_MARKER = '[…]';
/** Marks omitted output that every live watch has searched. */
const ROTATION_MARKER = '[↻]';

/** The length of the complete lines in `bytes`. A progress bar ends its lines with a carriage return. */
const getCompleteLength = (bytes: Buffer): number => Math.max(bytes.lastIndexOf('\n'), bytes.lastIndexOf('\r')) + 1;

/** A full disk or a deleted file may lose output, but must not stop the command or lose its result. */
function tryFileOperation(operation: () => void): boolean {
  try {
    operation();
    return true;
  } catch {
    return false;
  }
}

/** The log file of one `heed exec` command. It is rotated at `MAX_LOG_FILE_BYTES`, and one earlier file is kept. */
export class CommandLog {
  readonly #path: string;
  readonly #flushWatches: () => Promise<boolean>;
  #fd: number;
  #byteCount: number;
  #head: Buffer | undefined;
  /** Stays set, so that later rotations repeat the marker. */
  #hasGap: boolean;
  #hasLastWriteFailed = false;

  /** `flushWatches` resolves to true if the file has a live watch, and every open watch has read all of it. */
  constructor(path: string, flushWatches: () => Promise<boolean>) {
    this.#path = path;
    this.#flushWatches = flushWatches;
    this.#fd = openSync(path, 'a+', 0o600);
    this.#byteCount = fstatSync(this.#fd).size;
    // A supervisor that takes over a rotated log cannot tell whether its watches have searched all of it.
    this.#hasGap = existsSync(getRotatedLogPath(path));
  }

  async append(chunk: Buffer): Promise<void> {
    if (this.#byteCount + chunk.length > MAX_LOG_FILE_BYTES) this.#rotate(await this.#flushWatches());
    const bytes = this.#hasLastWriteFailed ? Buffer.concat([Buffer.from(`\n${GAP_MARKER}\n`), chunk]) : chunk;
    this.#byteCount += bytes.length;
    this.#hasLastWriteFailed = !tryFileOperation(() => appendFileSync(this.#fd, bytes));
    this.#hasGap ||= this.#hasLastWriteFailed;
  }

  #rotate(isWatched: boolean): void {
    const rotatedPath = getRotatedLogPath(this.#path);
    this.#hasGap ||= !isWatched;
    const carried = this.#readCarriedOutput(isWatched);
    // The supervisor's stderr keeps the first file open, so unlinking alone would not free its space.
    tryFileOperation(() => truncateSync(rotatedPath));
    tryFileOperation(() => {
      rmSync(rotatedPath, { force: true });
      // With a rename, a watch could find the log missing.
      linkSync(this.#path, rotatedPath);
    });
    const isReplaced = tryFileOperation(() => {
      replaceFile(this.#path, carried, { mode: 0o600 });
      const previousFd = this.#fd;
      this.#fd = openSync(this.#path, 'a+', 0o600);
      closeSync(previousFd);
    });
    if (!isReplaced) {
      tryFileOperation(() => ftruncateSync(this.#fd));
      this.#hasLastWriteFailed = true;
    }
    this.#byteCount = carried.length;
  }

  /**
   * A live watch would report carried lines twice, so it gets only the incomplete last line. Otherwise the first and
   * the latest lines are carried too, for a watch that is set later. No line is split, since half of one could match.
   */
  #readCarriedOutput(isWatched: boolean): Buffer {
    this.#head ??= readByteRange(this.#fd, 0, CARRIED_BYTES);
    const recent = readByteRange(this.#fd, this.#byteCount - CARRIED_BYTES, CARRIED_BYTES);
    const completeLength = getCompleteLength(recent);
    const marker = this.#hasGap ? GAP_MARKER : ROTATION_MARKER;
    const incompleteLine = [Buffer.from(completeLength === 0 ? marker : ''), recent.subarray(completeLength)];
    if (isWatched) return Buffer.concat([Buffer.from(`${marker}\n`), ...incompleteLine]);
    return Buffer.concat([
      this.#head.subarray(0, getCompleteLength(this.#head)),
      Buffer.from(`${GAP_MARKER}\n`),
      recent.subarray(recent.indexOf('\n') + 1 || completeLength, completeLength),
      ...incompleteLine,
    ]);
  }
}
