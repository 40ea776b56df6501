import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeTestFile } from './files.ts';
import { createRunFixture } from './runs.ts';

/** Writes each file under `root`, or deletes it if its content is null. */
export function writeFiles(root, files) {
  for (const [name, text] of Object.entries(files)) {
    if (text === null) rmSync(join(root, name));
    else writeTestFile(join(root, name), text);
  }
}

export function commitFiles(repo, files, message = 'work') {
  writeFiles(repo.path, files);
  repo.git('add', '--all');
  return repo.commit(message);
}

export const formatManifest = (fields) => `${JSON.stringify(fields, null, 2)}\n`;

export const NUMBERED_LINES = Array.from({ length: 20 }, (_, index) => `line ${index}\n`).join('');

const BASE_FILES = {
  'package.json': formatManifest({ scripts: { test: 'node --test' } }),
  'src/sum.js': NUMBERED_LINES,
  'test/old.test.js': 'old test\n',
  'CHANGELOG.md': '# Changes\n',
};

/** Starts a run of `steps` on the branch `fix` of a small Node project. `prepare` runs on that branch. */
export async function createChangeFixture(steps, { prepare = (_repo) => {}, ...options } = {}) {
  const fixture = await createRunFixture(steps, {
    ...options,
    async prepare({ repo }) {
      commitFiles(repo, BASE_FILES, 'base');
      repo.git('checkout', '-b', 'fix');
      prepare(repo);
    },
  });
  const { repo, operator } = fixture;
  return {
    ...fixture,
    editFiles: (files) => writeFiles(repo.path, files),
    commit: (files = {}) => commitFiles(repo, files),
    readCard: async () => (await operator('tray.list')).items[0]?.text,

    /** Commits `files` to main in another worktree, and rebases `fix` onto that. */
    rebaseOntoFiles(files) {
      const path = join(fixture.baseDirectory, 'upstream');
      repo.git('worktree', 'add', path, 'main');
      writeFiles(path, files);
      repo.git('-C', path, 'add', '--all');
      repo.git('-C', path, 'commit', '-m', 'upstream');
      repo.git('worktree', 'remove', path);
      repo.git('rebase', 'main');
    },
  };
}
