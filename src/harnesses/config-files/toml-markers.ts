// A program that saves config.toml may drop or move Heed's markers, and write Heed's table in any form.
import { stringify, TomlError, type TomlTable } from 'smol-toml';
import { getValueAtPath, isRecord } from '../../core/json.ts';
import { matchLineEndings } from '../../core/files.ts';
import { splitStatements } from './merge-block.ts';
import { getStatementPath, isTableHeader, isValidToml, parseToml } from './toml-statements.ts';

const SERVERS_KEY = 'mcp_servers';
const SERVER_PATH = [SERVERS_KEY, 'heed'];

interface Statement {
  text: string;
  kind: 'begin' | 'end' | 'comment' | 'server' | 'other';
  /** The full path of the key or table. */
  path: string[];
}

function classifyStatements(text: string): Statement[] {
  let header = '';
  return splitStatements(text, { isCompleteStatement: isValidToml }).map((statement): Statement => {
    const marker = /^\s*# heed:(begin|end)\s*$/.exec(statement)?.[1];
    if (marker === 'begin' || marker === 'end') return { text: statement, kind: marker, path: [] };
    if (/^\s*(#|$)/.test(statement)) return { text: statement, kind: 'comment', path: [] };
    if (isTableHeader(statement)) header = statement;
    const source = isTableHeader(statement) ? statement : header + statement;
    const isServer = getValueAtPath(parseToml(source), SERVER_PATH) !== undefined;
    const path = [...getStatementPath(header), ...(isTableHeader(statement) ? [] : getStatementPath(statement))];
    return { text: statement, kind: isServer ? 'server' : 'other', path };
  });
}

/** Includes each comment that is followed by another statement of the server, or by the end marker. */
function listServerStatements(statements: Statement[]): Statement[] {
  const serverStatements: Statement[] = [];
  let comments: Statement[] | undefined;
  for (const statement of statements) {
    const { kind } = statement;
    if (kind === 'comment') comments?.push(statement);
    else if (kind === 'server') serverStatements.push(...(comments ?? []), statement);
    else if (kind === 'end') serverStatements.push(...(comments ?? []));
    if (kind !== 'comment') comments = kind === 'server' || kind === 'begin' ? [] : undefined;
  }
  return serverStatements;
}

const joinStatements = (statements: Statement[]): string => statements.map(({ text }) => text).join('');
const endLine = (text: string): string => (text === '' || text.endsWith('\n') ? text : `${text}\n`);

/** Returns `text` with Heed's server, and nothing else, between one pair of markers. The values do not change. */
export function restoreMarkers(text: string): string {
  const document = parseToml(text);
  if (document instanceof TomlError) return text;
  const server = getValueAtPath(document, SERVER_PATH);
  if (!isRecord(server)) return text;
  const statements = classifyStatements(text);
  const hasMarker = statements.some(({ kind }) => kind === 'begin' || kind === 'end');
  if (!hasMarker && !String(server['command']).endsWith('/bin/heed')) return text;

  const { heed: _heed, ...otherServers } = document[SERVERS_KEY] as TomlTable;
  const hasOtherServers = Object.keys(otherServers).length > 0;
  const serverStatements = listServerStatements(statements);
  // A serializer may write the parent's header, which is Heed's as well if no other server needs it.
  const isRetained = (statement: Statement): boolean =>
    !serverStatements.includes(statement) &&
    (statement.kind === 'comment' ||
      (statement.kind === 'other' && (hasOtherServers || statement.path[0] !== SERVERS_KEY)));
  const joinRetained = (range: Statement[]): string => joinStatements(range.filter(isRetained));
  const formatBlock = (content: string): string =>
    matchLineEndings(text, `# heed:begin\n${endLine(content.replaceAll('\r\n', '\n'))}# heed:end\n`);

  const firstIndex = statements.findIndex(({ kind }) => kind === 'server');
  const { text: firstText = '', path: firstPath = [] } = statements[firstIndex] ?? {};
  if (isTableHeader(firstText) && firstPath.length === SERVER_PATH.length) {
    const block = formatBlock(joinStatements(serverStatements));
    return joinRetained(statements.slice(0, firstIndex)) + block + joinRetained(statements.slice(firstIndex));
  }
  // Dotted keys and inline tables are rewritten as tables. An inline `mcp_servers` also holds the other servers.
  const isInlineParent = firstPath.length === 1 && hasOtherServers;
  const otherTables = isInlineParent
    ? matchLineEndings(text, `${endLine(stringify({ [SERVERS_KEY]: otherServers }))}\n`)
    : '';
  const comments = joinStatements(serverStatements.filter(({ kind }) => kind === 'comment')).trim();
  return (
    endLine(joinRetained(statements)) +
    otherTables +
    formatBlock(endLine(comments) + stringify({ [SERVERS_KEY]: { heed: server } }))
  );
}
