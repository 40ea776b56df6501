// Reads the README and docs/, so that tests can run their examples.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { getBuiltFilePath } from '../../src/core/installation.ts';
import { writeShellScript } from './files.ts';

export const REPOSITORY_ROOT = join(import.meta.dirname, '../..');
export const MANUAL_PAGES = [
  'README.md',
  ...readdirSync(join(REPOSITORY_ROOT, 'docs')).map((name) => `docs/${name}`),
].filter((name) => name.endsWith('.md'));

export const readPage = (page) => readFileSync(join(REPOSITORY_ROOT, page), 'utf8');

export const extractCodeBlocks = (page, language) =>
  [...readPage(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, text]) => text);

/** Every `heed …` command on a page, in a block or in a sentence, without its comment. */
export function extractCommands(page) {
  const inline = [...readPage(page).matchAll(/(?<!`)`([^`\n]+)`/g)].map(([, code]) => code);
  return [...extractCodeBlocks(page, 'sh').flatMap((block) => block.split('\n')), ...inline]
    .filter((line) => line.startsWith('heed '))
    .map((line) => line.replace(/\s+# .*/, ''));
}

/**
 * Returns a function that runs a shell line in the fixture's project, with `heed` on PATH. It throws if the line fails.
 */
export function createShell({ baseDirectory, project, env }) {
  writeShellScript(
    join(baseDirectory, 'bin/heed'),
    `exec '${process.execPath}' '${getBuiltFilePath('heed.cjs')}' "$@"`,
  );
  return async (line, input = '') => {
    const options = { cwd: project, env: { ...env, PATH: `${join(baseDirectory, 'bin')}:${env.PATH}` } };
    const execution = promisify(execFile)('sh', ['-c', line], options);
    execution.child.stdin.on('error', () => {}).end(input);
    return (await execution).stdout;
  };
}

/**
 * Runs each line of a page's code block. `lineHandlers` maps a line prefix to a function that replaces `shell` for that
 * line, and that receives the line without its comment.
 */
export async function runCodeBlock(shell, page, blockIndex, lineHandlers = {}) {
  const outputs = [];
  for (const rawLine of extractCodeBlocks(page, 'sh')[blockIndex].split('\n').filter(Boolean)) {
    const line = rawLine.replace(/\s+# .*/, '');
    const prefix = Object.keys(lineHandlers).find((key) => line.startsWith(key));
    outputs.push(await (lineHandlers[prefix] ?? shell)(line));
  }
  return outputs;
}
