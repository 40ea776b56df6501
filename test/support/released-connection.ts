// test/homes/0.1.0-connected.json holds the launcher and the files that 0.1.0 wrote when it connected all three
// harnesses, each with the user's content that it had before. Its paths are replaced by {{home}}, {{node}} and {{entry}}.
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../src/core/digest.ts';
import { getBuiltFilePath } from '../../src/core/installation.ts';
import { quoteShellArgument } from '../../src/core/text.ts';
import { writeTestFile } from './files.ts';

const { launcher, files } = JSON.parse(
  readFileSync(join(import.meta.dirname, '../homes/0.1.0-connected.json'), 'utf8'),
);

/** Writes the user's files as they were before 0.1.0 connected `project`. */
export function writeOriginalFiles(project) {
  for (const [name, { original }] of Object.entries(files)) if (original) writeTestFile(join(project, name), original);
}

/** Writes what 0.1.0 left in `project` and `home`. The path `home` must need no quoting in a shell. */
export function writeReleasedFiles(home, project) {
  for (const [name, file] of Object.entries(files)) {
    const written = file.written.replaceAll('{{home}}', home);
    const path = writeTestFile(join(project, name), written);
    writeTestFile(join(home, `connected/${sha256(path).slice(0, 32)}.json`), JSON.stringify({ ...file, written }));
  }
  const paths = { home, node: process.execPath, entry: getBuiltFilePath('heed.cjs') };
  const script = launcher.replace(/\{\{(\w+)\}\}/g, (_placeholder, name) => quoteShellArgument(paths[name]));
  chmodSync(writeTestFile(join(home, 'bin/heed'), script), 0o700);
}
