import { execFile } from 'node:child_process';
import { SECOND } from '../core/duration.ts';

/** Runs git with the user's environment and config. Resolves to stdout, or undefined on failure or empty output. */
export type GitQuery = (...args: string[]) => Promise<string | undefined>;

export const createGitQuery =
  (directory: string): GitQuery =>
  (...args) =>
    new Promise((resolve) =>
      execFile('git', args, { cwd: directory, timeout: 30 * SECOND }, (error, stdout) =>
        resolve(error ? undefined : stdout.trim() || undefined),
      ),
    );
