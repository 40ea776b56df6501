// Finds the Markdown files that `heed flow import` can take.
import { existsSync, globSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../../contract/refusal.ts';
import { readTextFile } from '../../../core/files.ts';
import { escapeLine, formatCount, quoteShellArgument, truncateText } from '../../../core/text.ts';
import { isHeedSkill } from '../../../harnesses/skill.ts';
import { isGeneratedText } from '../../../procedures/format/import/read-document.ts';

export const SKILL_FILE = 'SKILL.md';

const MAX_DOCUMENTS = 200;
const MAX_VISITED_ENTRIES = 20_000;
const MAX_PREVIEW_BYTES = 1024 * 1024;
const SKIPPED_DIRECTORY_PATTERN = /^(node_modules|\.git|\.heed|\.?venv|vendor|worktrees)$/;

const CONVENTIONAL_PATTERNS = [
  `.{claude,agents,cursor,codex,github}/skills/*/${SKILL_FILE}`,
  '.{claude,cursor}/commands/{,*/}*.md',
  '{,*/,.*/}*.sop.md',
  '{,docs/,doc/}{runbooks,playbooks}/*.md',
  '{,docs/,doc/}{RELEASE,RELEASING,RUNBOOK,releasing,runbook}.md',
];

/** Lists the documents under `root`. A directory that has a SKILL.md is one document. Links are not followed. */
export function listDocuments(root: string): string[] {
  const documents: string[] = [];
  const directories = [root];
  let visitedCount = 0;
  for (const directory of directories) {
    const isSkill = existsSync(join(directory, SKILL_FILE));
    if (isSkill) documents.push(join(directory, SKILL_FILE));
    for (const entry of isSkill ? [] : readdirSync(directory, { withFileTypes: true })) {
      const path = join(directory, entry.name);
      if (entry.isDirectory() && !SKIPPED_DIRECTORY_PATTERN.test(entry.name)) directories.push(path);
      if (entry.isFile() && /\.(md|markdown)$/i.test(entry.name)) documents.push(path);
      if (documents.length > MAX_DOCUMENTS || ++visitedCount > MAX_VISITED_ENTRIES)
        throw new Refusal(
          'too_large',
          `${root} has more than ${MAX_DOCUMENTS} Markdown files or 20,000 entries. Name a subdirectory.`,
        );
    }
  }
  return documents.toSorted();
}

/** Lists the checkout's skills, commands, SOPs and runbooks that are in their usual locations, relative to `root`. */
function listConventionalDocuments(root: string): string[] {
  const isAuthored = (path: string): boolean => {
    try {
      const text = readTextFile(join(root, path), MAX_PREVIEW_BYTES);
      return !isGeneratedText(text) && !isHeedSkill(text);
    } catch {
      return false;
    }
  };
  return globSync(CONVENTIONAL_PATTERNS, { cwd: root, exclude: ['node_modules', '.git'] })
    .filter(isAuthored)
    .toSorted();
}

/** Returns a line for `heed init` that names the documents that could be imported, if there are any. */
export function describeImportableDocuments(root: string): string[] {
  const paths = listConventionalDocuments(root);
  const [firstPath] = paths;
  if (firstPath === undefined) return [];
  const names = truncateText(paths.join(', '), 300);
  const command = `heed flow import ${quoteShellArgument(firstPath)} --dry-run`;
  return [
    escapeLine(`${formatCount(paths.length, 'file')} could be imported as procedures: ${names}. Try: ${command}`),
  ];
}
