import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createTempDirectory } from '../../../../test/support/files.ts';
import { TargetDirectory } from './target-directory.ts';

it.for([
  ['skills/link', 'link/SKILL.md', 'inside/SKILL.md'],
  ['skills/release/SKILL.md', 'release/SKILL.md', 'inside'],
])('follows a symlink at %s only within the project', ([linkPath, file, expectedPath]) => {
  function planThroughSymlink(target) {
    const root = join(createTempDirectory(), 'project');
    mkdirSync(join(root, 'skills/release'), { recursive: true });
    symlinkSync(join(root, target), join(root, linkPath));
    return new TargetDirectory(root, 'skills').planFile(file, (path) => ({
      path: path.slice(root.length + 1),
      state: 'missing',
    }));
  }
  expect(planThroughSymlink('inside')).toEqual({ path: expectedPath, state: 'missing' });
  expect(planThroughSymlink('../outside').state).toBe('foreign');
  expect(planThroughSymlink('.git/config').state).toBe('foreign');
});
