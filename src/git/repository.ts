import { IoError } from '../core/io-error.ts';
import type { GitRunner } from './runner.ts';

const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

/** A checkout that is read without running any program that it configures. */
export interface Repository {
  directory: string;
  /** Returns stdout, or undefined if git exits with a nonzero status. */
  runGit(...args: string[]): Promise<string | undefined>;
  /** Returns the bytes of stdout. Throws git's own message if it exits with a nonzero status. */
  readGitOutput(args: string[], input?: string): Promise<Buffer>;
}

/** `throwError` converts each error of git. */
export function createRepository(
  runner: GitRunner,
  { gitDir, directory }: { gitDir: string; directory: string },
  throwError: (error: unknown) => never,
): Repository {
  const run = (args: string[], input?: string) =>
    runner
      .run(
        gitDir,
        ['-C', directory, `--work-tree=${directory}`, '--no-replace-objects', ...args],
        new AbortController().signal,
        MAX_OUTPUT_BYTES,
        input,
      )
      .catch(throwError);
  return {
    directory,
    async runGit(...args) {
      const { status, stdout } = await run(args);
      return status === 0 ? Buffer.from(stdout).toString().replace(/\n$/, '') : undefined;
    },
    async readGitOutput(args, input) {
      const { status, stdout, stderr } = await run(args, input);
      return status === 0
        ? Buffer.from(stdout.buffer, stdout.byteOffset, stdout.length)
        : throwError(new IoError('git_failed', stderr.trim()));
    },
  };
}

export const resolveCommit = (repository: Repository, revision: string): Promise<string | undefined> =>
  repository.runGit('rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`);

export const isAncestor = async (repository: Repository, ancestor: string, descendant: string): Promise<boolean> =>
  (await repository.runGit('merge-base', '--is-ancestor', ancestor, descendant)) !== undefined;
