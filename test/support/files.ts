import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inject, onTestFinished } from 'vitest';

export function createTempDirectory() {
  const baseDirectory = realpathSync(mkdtempSync(join(tmpdir(), 'heed-test-')));
  onTestFinished(() => rmSync(baseDirectory, { recursive: true, force: true, maxRetries: 5 }));
  return baseDirectory;
}

export function writeTestFile(path, content = '') {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

export function writeShellScript(path, script) {
  chmodSync(writeTestFile(path, `#!/bin/sh\n${script}`), 0o755);
  return path;
}

export function createDirectory(...segments) {
  mkdirSync(join(...segments), { recursive: true });
  return join(...segments);
}

export const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  // Otherwise each commit starts `git maintenance`, which a recent git detaches, so that it can outlive the test.
  GIT_CONFIG_COUNT: '1',
  GIT_CONFIG_KEY_0: 'maintenance.auto',
  GIT_CONFIG_VALUE_0: 'false',
  GIT_AUTHOR_NAME: 'test',
  GIT_AUTHOR_EMAIL: 'test@example.invalid',
  GIT_COMMITTER_NAME: 'test',
  GIT_COMMITTER_EMAIL: 'test@example.invalid',
};

function createGitHelpers(path) {
  const git = (...args) =>
    execFileSync('git', args, { cwd: path, env: GIT_ENV, encoding: 'utf8', stdio: 'pipe' }).trim();
  /** Returns the new commit's id, from the summary line `[BRANCH ID] SUBJECT`. */
  const commit = (message, ...flags) =>
    / ([0-9a-f]{40,})\]/.exec(git('-c', 'core.abbrev=no', 'commit', '--allow-empty', '-m', message, ...flags))[1];
  return { path, git, commit };
}

function initRepo(path, initFlags) {
  const repo = createGitHelpers(createDirectory(path));
  repo.git('init', '-b', 'main', ...initFlags);
  return { ...repo, first: repo.commit('first') };
}

/** Each worker creates it once. A copy costs far less than three git processes. */
let templateRepo;

/** A real repository with one commit on `main`. */
export function createTestRepo(path, ...initFlags) {
  const gitDirectory = join(path, '.git');
  if (initFlags.length > 0 || existsSync(gitDirectory)) return initRepo(path, initFlags);
  templateRepo ??= initRepo(mkdtempSync(join(inject('cacheDirectory'), 'repo-')), []);
  cpSync(join(templateRepo.path, '.git'), gitDirectory, { recursive: true });
  return { ...createGitHelpers(path), first: templateRepo.first };
}

/** Maps each relative path to the file's text, or to false for a directory. */
export const readDirectoryTree = (baseDirectory) =>
  Object.fromEntries(
    readdirSync(baseDirectory, { recursive: true }).map((name) => [
      name,
      statSync(join(baseDirectory, name)).isFile() && readFileSync(join(baseDirectory, name), 'utf8'),
    ]),
  );

/** Heed caches nothing about a file or directory that was written in the last 50 ms. */
export const waitUntilCacheable = () => sleep(60);
