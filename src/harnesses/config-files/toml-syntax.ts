import { isDeepStrictEqual } from 'node:util';
import { TomlError } from 'smol-toml';
import { getValueAtPath, isRecord, toJson } from '../../core/json.ts';
import type { BlockSyntax } from './merge-block.ts';
import { restoreMarkers } from './toml-markers.ts';
import { getStatementPath, isTableHeader, isValidToml, parseToml } from './toml-statements.ts';

/** True for a table and for an array of tables. */
const isTable = (value: unknown): boolean => [value].flat().some(isRecord);

/** The one key of Heed's server entry whose array also has elements of the user's. */
const SHARED_ARRAY_KEY = 'env_vars';

/** An element is a variable's name, or a table that has it as `name`. */
function listSharedArrayNames(statement: string): unknown[] | undefined {
  const document = parseToml(statement);
  const elements: unknown = document instanceof TomlError ? undefined : document[SHARED_ARRAY_KEY];
  if (!Array.isArray(elements)) return undefined;
  return elements.map((element: unknown) => (isRecord(element) ? element['name'] : element));
}

const isEquivalent = (text: string, otherText: string): boolean =>
  isDeepStrictEqual(parseToml(text), parseToml(otherText));

/** Inserts Heed's elements at the start of the user's array, which preserves its comments and formatting. */
function mergeStatement(managed: string, existing: string): string {
  const [managedNames, existingNames] = [managed, existing].map(listSharedArrayNames);
  if (!managedNames || !existingNames) return managed;
  const missingNames = managedNames.filter((name) => !existingNames.includes(name));
  return existing.replace('[', () => `[${missingNames.map((name) => `${toJson(name)},`).join('')}`);
}

export const TOML_SYNTAX: BlockSyntax = {
  assertRemovable(blockContent) {
    const document = parseToml(blockContent);
    if (document instanceof TomlError)
      throw new Error('the text between "# heed:begin" and "# heed:end" is not valid TOML');
    const { mcp_servers: servers = {}, ...otherValues } = document;
    if (Object.values(otherValues).some(isTable) || Object.keys(servers).some((name) => name !== 'heed'))
      throw new Error('a table of your own is between "# heed:begin" and "# heed:end", so move it below "# heed:end"');
  },

  assertMerged(mergedText, otherText) {
    if (isValidToml(mergedText)) return;
    const otherDocument = parseToml(otherText);
    // The parser's message quotes the file, which may contain secrets, so report only the position.
    if (otherDocument instanceof TomlError)
      throw new Error(`it is not valid TOML (line ${otherDocument.line}, not counting Heed's block)`);
    if (getValueAtPath(otherDocument, ['mcp_servers', 'heed']) !== undefined)
      throw new Error('it has an mcp_servers.heed entry that Heed did not write, so remove or rename that entry');
    throw new Error("it defines mcp_servers in a way that Heed's entry cannot be added to");
  },

  isCompleteStatement: isValidToml,
  isTableHeader,
  getStatementKey: (statement) => toJson([isTableHeader(statement), getStatementPath(statement)]),
  isEquivalent,
  restoreMarkers,
  mergeStatement,
};
