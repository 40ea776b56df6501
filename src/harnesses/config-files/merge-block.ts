// Edits Heed's managed block in a file that supports `#` comments.
import { matchLineEndings } from '../../core/files.ts';

const BLOCK_PATTERN = /(?:(?<=\n)\r?\n)?^# heed:begin\r?\n([^]*?)^# heed:end(?:\r?\n|$)/dm;

/** What depends on the file's format. Each `assert` method throws an Error that describes what to correct. */
export interface BlockSyntax {
  /** Asserts that `blockContent`, the text between the markers, defines nothing but Heed's entry. */
  assertRemovable(blockContent: string): void;
  /** Asserts that `mergedText`, which is `otherText` with Heed's block, is valid. */
  assertMerged(mergedText: string, otherText: string): void;
  /** Whether `text` is a whole statement, rather than the start of a multi-line value. */
  isCompleteStatement: (text: string) => boolean;
  /** Whether `statement` starts a table, whose keys are distinct from those before it. */
  isTableHeader(statement: string): boolean;
  /** Statements with the same key define the same setting or table. */
  getStatementKey(statement: string): string;
  /** Whether two texts define the same values. */
  isEquivalent(text: string, otherText: string): boolean;
  /** Puts the markers back around Heed's entry, after another program has rewritten the file. */
  restoreMarkers(text: string): string;
  /** Returns the statement that replaces `existing`, which has the same key as Heed's statement `managed`. */
  mergeStatement(managed: string, existing: string): string;
}

/** The format of a file such as `.git/info/exclude`, in which each line stands alone. */
export const LINE_SYNTAX: BlockSyntax = {
  assertRemovable: () => undefined,
  assertMerged: () => undefined,
  isCompleteStatement: () => true,
  isTableHeader: () => false,
  getStatementKey: (statement) => statement.trim(),
  isEquivalent: (text, otherText) => text === otherText,
  restoreMarkers: (text) => text,
  mergeStatement: (managed) => managed,
};

/** A file that has a block. Each of `statements` ends with a line feed. */
interface ParsedFile {
  statements: string[];
  /** Returns the file with `content` between the markers. */
  replaceContent(content: string): string;
  otherText: string;
}

const toLineFeeds = (text: string): string => text.replaceAll('\r\n', '\n');

/** The statements retain their line endings, so joining them gives `text`. */
export function splitStatements(
  text: string,
  { isCompleteStatement }: Pick<BlockSyntax, 'isCompleteStatement'>,
): string[] {
  const statements: string[] = [];
  let pending = '';
  for (const line of text.split(/(?<=\n)/)) {
    pending += line;
    if (!isCompleteStatement(pending)) continue;
    statements.push(pending);
    pending = '';
  }
  return [...statements, pending].filter(Boolean);
}

/** Returns the index of the statement with the key of `managed`, or -1. A table of the user's ends the search. */
function findStatementIndex(statements: string[], managed: string, block: string, syntax: BlockSyntax): number {
  const headerKey = syntax.getStatementKey(block.split('\n')[0] ?? '');
  for (const [index, statement] of statements.entries()) {
    const key = syntax.getStatementKey(statement);
    if (key === syntax.getStatementKey(managed)) return index;
    if (syntax.isTableHeader(statement) && key !== headerKey) break;
  }
  return -1;
}

function parseFile(fileText: string, syntax: BlockSyntax): ParsedFile | undefined {
  const text = syntax.restoreMarkers(fileText);
  const match = BLOCK_PATTERN.exec(text);
  const [contentStart, contentEnd] = match?.indices?.[1] ?? [];
  if (!match) return undefined;
  const content = text.slice(contentStart, contentEnd);
  syntax.assertRemovable(content);
  const blockEnd = match.index + match[0].length;
  const statements = splitStatements(toLineFeeds(content), syntax);
  const suffix = text.slice(blockEnd);
  return {
    statements,
    otherText: text.slice(0, match.index) + suffix,
    replaceContent: (newContent) =>
      text.slice(0, contentStart) + matchLineEndings(content, newContent) + text.slice(contentEnd, blockEnd) + suffix,
  };
}

/** Updates Heed's statements in place, and inserts each missing one after its predecessor in `block`. */
function mergeStatements(existing: string[], block: string, syntax: BlockSyntax): string {
  const statements = [...existing];
  let previousIndex = -1;
  for (const managed of splitStatements(`${block}\n`, syntax)) {
    const index = findStatementIndex(statements, managed, block, syntax);
    const statement = statements[index];
    if (statement === undefined) statements.splice(previousIndex + 1, 0, managed);
    else statements[index] = syntax.mergeStatement(managed, statement);
    previousIndex = statement === undefined ? previousIndex + 1 : index;
  }
  return statements.join('');
}

export function removeManagedBlock(text: string, syntax: BlockSyntax): string {
  return parseFile(text, syntax)?.otherText ?? text;
}

/** Returns the statements that the user has added to the block or extended. Undefined if there are none. */
export function findUserAddedLines(text: string, block: string, syntax: BlockSyntax): string | undefined {
  const statements = parseFile(text, syntax)?.statements ?? [];
  for (const managed of splitStatements(`${block}\n`, syntax)) {
    const index = findStatementIndex(statements, managed, block, syntax);
    const statement = statements[index];
    if (statement === undefined) continue;
    const merged = syntax.mergeStatement(managed, statement);
    const hasComment = merged !== managed && merged.includes('#');
    if (syntax.isEquivalent(merged, managed) && !hasComment) statements.splice(index, 1);
  }
  return statements.join('').trimEnd() || undefined;
}

/** `userAdditions` is the result of `findUserAddedLines` at the last disconnect. */
export function upsertManagedBlock(text: string, block: string, syntax: BlockSyntax, userAdditions?: string): string {
  const file = parseFile(text, syntax);
  const statements = file?.statements ?? splitStatements(userAdditions ? `${userAdditions}\n` : '', syntax);
  const content = mergeStatements(statements, block, syntax);
  const separator = text === '' ? '' : text.endsWith('\n') ? '\n' : '\n\n';
  const mergedText =
    file?.replaceContent(content) ?? text + matchLineEndings(text, `${separator}# heed:begin\n${content}# heed:end\n`);
  syntax.assertMerged(mergedText, file?.otherText ?? text);
  return syntax.isEquivalent(mergedText, text) ? text : mergedText;
}
