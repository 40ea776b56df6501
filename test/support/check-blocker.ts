import { execFileSync } from 'node:child_process';
import { constants, openSync, closeSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { createTestRepo } from './files.ts';

/**
 * Blocks a check in flight, with a repository whose config includes a named pipe that git blocks on. Put `pause` in the
 * script and `grant` in the manifest.
 */
export function createCheckBlocker(root) {
  const { path } = createTestRepo(join(root, 'held'));
  const [config, pipe] = [join(path, '.git/config'), join(path, 'pipe')];
  execFileSync('mkfifo', [pipe]);
  writeFileSync(config, `${readFileSync(config, 'utf8')}[include]\npath = ${pipe}\n`);
  let writerFd;
  const tryOpenPipe = () => {
    try {
      return (writerFd = openSync(pipe, constants.O_WRONLY | constants.O_NONBLOCK));
    } catch {
      return undefined;
    }
  };
  return {
    grant: { git: { read: [path] } },
    pause: `await git.revParse(${JSON.stringify(path)}, 'HEAD').catch(() => {});`,
    reached: () => expect.poll(tryOpenPipe).toBeDefined(),
    release() {
      writeFileSync(`${pipe}.plain`, '');
      renameSync(`${pipe}.plain`, pipe);
      closeSync(writerFd);
    },
  };
}
