import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createTempDirectory, writeTestFile } from '../../../test/support/files.ts';
import { readBundleSources } from './shared-directory.ts';

it('reads a bundle whose extension is in upper case', () => {
  const directory = createTempDirectory();
  writeTestFile(join(directory, 'proc.YAML'), 'flow: {}');
  expect(readBundleSources(directory)).toEqual([{ name: 'proc.YAML', text: 'flow: {}' }]);
});
