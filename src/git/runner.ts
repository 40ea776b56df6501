import { execFile } from 'node:child_process';
import pLimit from 'p-limit';
import { SECOND } from '../core/duration.ts';
import { IoError } from '../core/io-error.ts';
import { CommitLookupBatcher, MAX_BATCH_OUTPUT_BYTES, parseBatchableRefName } from './commit-lookups.ts';
import type { GitOutput } from './output.ts';

const TIMEOUT_MS = 30 * SECOND;
const MAX_OUTPUT_BYTES = 1024 * 1024;
const MAX_CONCURRENT_PROCESSES = 8;

/** Prevents git from taking locks, running other programs or using the network, whatever the repository's config. */
const GIT_ENVIRONMENT = {
  LC_ALL: 'C',
  GIT_GRAFT_FILE: '/dev/null',
  GIT_OPTIONAL_LOCKS: '0',
  GIT_NO_LAZY_FETCH: '1',
  GIT_ALLOW_PROTOCOL: 'none',
  GIT_TERMINAL_PROMPT: '0',
  GIT_LITERAL_PATHSPECS: '1',
};
const NO_CONFIG_ENVIRONMENT = { GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' };
const USER_CONFIG_VARIABLES = [
  'HOME',
  'XDG_CONFIG_HOME',
  'GIT_CONFIG_GLOBAL',
  'GIT_CONFIG_SYSTEM',
  'GIT_CONFIG_NOSYSTEM',
];
const GIT_GLOBAL_ARGS = [
  '--no-pager',
  '-c',
  'core.fsmonitor=false',
  '-c',
  'core.hooksPath=/dev/null',
  '-c',
  'advice.graftFileDeprecated=false',
];

function runGit(
  gitDir: string,
  args: string[],
  signal: AbortSignal,
  maxBuffer: number,
  input?: string,
  usesUserConfig = false,
): Promise<GitOutput> {
  signal.throwIfAborted();
  const configEnvironment = usesUserConfig
    ? Object.fromEntries(USER_CONFIG_VARIABLES.map((name) => [name, process.env[name]]))
    : NO_CONFIG_ENVIRONMENT;
  const options = {
    cwd: '/',
    env: { PATH: process.env['PATH'], ...configEnvironment, ...GIT_ENVIRONMENT },
    encoding: 'buffer',
    maxBuffer,
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
    signal,
  } as const;
  return new Promise((resolve, reject) => {
    const { stdin } = execFile(
      'git',
      [`--git-dir=${gitDir}`, ...GIT_GLOBAL_ARGS, ...args],
      options,
      (error, stdout, stderr) => {
        const status = error ? error.code : 0;
        if (typeof status === 'number') resolve({ status, stdout, stderr: stderr.toString() });
        else if (status === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
          reject(new IoError('too_large', `git printed more than ${maxBuffer / MAX_OUTPUT_BYTES} MiB`));
        else if (status === 'ENOENT') reject(new IoError('git_failed', "git is not on the daemon's PATH"));
        else if (error?.killed) reject(new IoError('timeout', 'git timed out after 30s'));
        else reject(new IoError('git_failed', `git terminated with ${status ?? error?.signal}`));
      },
    );
    // If git exits without reading stdin, its exit status reports the cause.
    stdin?.on('error', () => {}).end(input);
  });
}

/** Runs git for scripts, with limited concurrency. */
export class GitRunner {
  readonly #limit = pLimit(MAX_CONCURRENT_PROCESSES);
  readonly #lookupBatcher = new CommitLookupBatcher((gitDir, args, signal, getInput) =>
    this.#limit(() => runGit(gitDir, args, signal, MAX_BATCH_OUTPUT_BYTES, getInput())),
  );
  readonly #usesUserConfig: boolean;

  /** `usesUserConfig` applies the global and system config, as for the user's ignore rules. Never set it for scripts. */
  constructor({ usesUserConfig = false } = {}) {
    this.#usesUserConfig = usesUserConfig;
  }

  async run(
    gitDir: string,
    args: string[],
    signal: AbortSignal,
    maxBytes = MAX_OUTPUT_BYTES,
    input?: string,
  ): Promise<GitOutput> {
    const refName = parseBatchableRefName(args);
    const batchedOutput =
      refName === undefined ? undefined : await this.#lookupBatcher.resolveCommit(gitDir, refName, signal);
    return batchedOutput ?? this.#limit(() => runGit(gitDir, args, signal, maxBytes, input, this.#usesUserConfig));
  }
}
