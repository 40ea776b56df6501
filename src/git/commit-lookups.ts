import type { GitOutput } from './output.ts';

const REV_PARSE_ARGS = ['rev-parse', '--verify', '--quiet', '--end-of-options'];
const COMMIT_PEEL_SUFFIX = '^{commit}';
/** `rev-parse` and `cat-file` interpret these names identically, and their output is short. */
const BATCHABLE_REF_PATTERN = /^\w[\w/-]{0,255}(\.[\w/-]{1,255}){0,8}$/;
const MAX_BATCH_SIZE = 2048;
/** Git repeats a name that is missing, and the longest batchable name has 2,304 bytes. */
export const MAX_BATCH_OUTPUT_BYTES = MAX_BATCH_SIZE * 4096;

export const isBatchableRef = (name: string): boolean => BATCHABLE_REF_PATTERN.test(name);

/** Equal for two lookups with the same result. */
export const getLookupFingerprint = ({ status, stdout }: GitOutput): string =>
  `${status} ${Buffer.from(stdout).toString()}`;

/** Returns the git arguments that resolve `name` to a commit. */
export const buildCommitLookupArgs = (name: string): string[] => [...REV_PARSE_ARGS, name + COMMIT_PEEL_SUFFIX];

/** Returns the name that `args` resolve, if `args` are a commit lookup that can be batched. */
export function parseBatchableRefName(args: string[]): string | undefined {
  const name = args.at(-1)?.slice(0, -COMMIT_PEEL_SUFFIX.length) ?? '';
  return isBatchableRef(name) && args.join('\0') === buildCommitLookupArgs(name).join('\0') ? name : undefined;
}

/** Runs git when a concurrency slot is free, and calls `getInput` only then. */
type RunQueuedGit = (gitDir: string, args: string[], signal: AbortSignal, getInput: () => string) => Promise<GitOutput>;

interface Batch {
  names: string[];
  lines: Promise<string[]>;
  /** Called when a caller aborts. The process is killed once every caller has aborted. */
  release(): void;
}

/**
 * Batches queued lookups into one process, because a commit makes every watch on the repository resolve its ref. A
 * lookup never joins a running process, so no result predates its request.
 */
export class CommitLookupBatcher {
  readonly #runGit: RunQueuedGit;
  readonly #pendingBatches = new Map<string, Batch>();
  /**
   * Each batch waits for the previous one. Spawning dominates git's run time, so lookups would rarely overlap
   * otherwise.
   */
  readonly #latestResults = new Map<string, Batch['lines']>();

  constructor(runGit: RunQueuedGit) {
    this.#runGit = runGit;
  }

  /** Returns the output of the equivalent `rev-parse`, or undefined if the caller must run that lookup unbatched. */
  async resolveCommit(gitDir: string, name: string, signal: AbortSignal): Promise<GitOutput | undefined> {
    signal.throwIfAborted();
    const batch = this.#pendingBatches.getOrInsertComputed(gitDir, () => this.#createBatch(gitDir));
    const index = batch.names.length;
    batch.names.push(name + COMMIT_PEEL_SUFFIX);
    if (batch.names.length === MAX_BATCH_SIZE) this.#pendingBatches.delete(gitDir);
    const onAbort = (): void => batch.release();
    signal.addEventListener('abort', onAbort);
    const lines = await batch.lines.finally(() => signal.removeEventListener('abort', onAbort));
    const line = lines[index] ?? '';
    if (line === `${name}${COMMIT_PEEL_SUFFIX} missing`) return { status: 1, stdout: new Uint8Array(), stderr: '' };
    return /^[0-9a-f]+$/.test(line) ? { status: 0, stdout: Buffer.from(`${line}\n`), stderr: '' } : undefined;
  }

  #createBatch(gitDir: string): Batch {
    const names: string[] = [];
    const abortController = new AbortController();
    let abortedCount = 0;
    const closeBatch = (): string => {
      if (this.#pendingBatches.get(gitDir)?.names === names) this.#pendingBatches.delete(gitDir);
      return `${names.join('\n')}\n`;
    };
    const runBatch = () =>
      this.#runGit(gitDir, ['cat-file', '--buffer', '--batch-check=%(objectname)'], abortController.signal, closeBatch);
    const lines: Batch['lines'] = (this.#latestResults.get(gitDir)?.then(runBatch) ?? runBatch())
      .then(({ status, stdout }) => (status === 0 ? new TextDecoder().decode(stdout).split('\n') : []))
      // Each lookup is then retried unbatched, so that only the one that caused the error fails.
      .catch(() => [])
      .finally(() => {
        if (this.#latestResults.get(gitDir) === lines) this.#latestResults.delete(gitDir);
      });
    this.#latestResults.set(gitDir, lines);
    return {
      names,
      lines,
      release() {
        if (++abortedCount < names.length) return;
        closeBatch();
        abortController.abort();
      },
    };
  }
}
