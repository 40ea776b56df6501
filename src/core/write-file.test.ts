import { chmodSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createDirectory, writeTestFile, createTempDirectory } from '../../test/support/files.ts';
import { replaceFile } from './write-file.ts';

describe('replaceFile', () => {
  it('replaces the content and preserves the mode regardless of the umask', () => {
    const path = writeTestFile(join(createTempDirectory(), 'file'), 'old');
    chmodSync(path, 0o777);
    replaceFile(path, 'new');
    expect(readFileSync(path, 'utf8')).toBe('new');
    expect(statSync(path).mode & 0o777).toBe(0o777);
  });

  it('leaves no temporary file after a success or a failure', () => {
    const baseDirectory = createTempDirectory();
    replaceFile(writeTestFile(join(baseDirectory, 'file'), 'old'), 'new');
    expect(() => replaceFile(createDirectory(baseDirectory, 'directory'), 'x')).toThrow('EISDIR');
    expect(readdirSync(baseDirectory)).toEqual(['directory', 'file']);
  });
});
