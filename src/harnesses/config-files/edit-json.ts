// Edits JSON with comments as text, so that formatting outside the edited value is preserved.
import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  modify,
  parse,
  parseTree,
  printParseErrorCode,
  type JSONPath,
  type Node,
  type ParseError,
} from 'jsonc-parser';
import { getValueAtPath, type Json } from '../../core/json.ts';

/** `modify` reformats the whole line that it edits, in quadratic time. */
const MAX_FORMATTED_LINE_LENGTH = 10_000;

function parseJsonWithComments(text: string): unknown {
  const errors: ParseError[] = [];
  const document: unknown = parse(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (error)
    throw new Error(
      `it is not JSON (${printParseErrorCode(error.error)} on line ${text.slice(0, error.offset).split('\n').length})`,
    );
  return document;
}

export function getJsonValue(text: string, path: JSONPath): unknown {
  try {
    // Most files have no comments, and one edit reads its file dozens of times.
    return getValueAtPath(JSON.parse(text), path);
  } catch {
    return getValueAtPath(parseJsonWithComments(text), path);
  }
}

/** Preserves comments and the file's other entries. */
export function setJsonValue(text: string, path: JSONPath, value: Json): string {
  const indent = /^([ \t]+)\S/m.exec(text)?.[1] ?? '  ';
  const formattingOptions = {
    insertSpaces: !indent.startsWith('\t'),
    tabSize: indent.length,
    eol: text.includes('\r\n') ? '\r\n' : '\n',
  };
  const isMinified = text.split('\n').some((line) => line.length > MAX_FORMATTED_LINE_LENGTH);
  return applyEdits(text, modify(text, path, value, isMinified ? {} : { formattingOptions }));
}

function getNode(text: string, path: JSONPath): Node {
  const root = parseTree(text, [], { allowTrailingComma: true });
  const node = root && findNodeAtLocation(root, path);
  if (!node) throw new Error(`${path.join('.')} is defined more than once`);
  return node;
}

const getEndOffset = ({ offset, length }: Node): number => offset + length;
const getNodeText = (text: string, node: Node): string => text.slice(node.offset, getEndOffset(node));

export const getJsonSource = (text: string, path: JSONPath): string => getNodeText(text, getNode(text, path));

/** Like `setJsonValue`, for a `source` that is already serialized and may contain comments. */
export function setJsonSource(text: string, path: JSONPath, source: string): string {
  const withPlaceholder = setJsonValue(text, path, null);
  const node = getNode(withPlaceholder, path);
  return withPlaceholder.slice(0, node.offset) + source + withPlaceholder.slice(getEndOffset(node));
}

export function listJsonComments(source: string): string[] {
  const scanner = createScanner(source);
  const comments: string[] = [];
  while (scanner.getPosition() < source.length) {
    scanner.scan();
    if (source[scanner.getTokenOffset()] === '/')
      comments.push(source.slice(scanner.getTokenOffset(), scanner.getPosition()));
  }
  return comments;
}

/** Removes the comma that follows `node`, if there is one. */
function removeTrailingComma(text: string, node: Node): string {
  const scanner = createScanner(text, true);
  scanner.setPosition(getEndOffset(node));
  scanner.scan();
  const offset = scanner.getTokenOffset();
  return text[offset] === ',' ? text.slice(0, offset) + text.slice(offset + 1) : text;
}

/** The removal in `jsonc-parser` reformats the whole array, or deletes the comments adjacent to `element`. */
function removeNode(text: string, element: Node): string {
  const siblings = element.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(element) - 1];
  const remainingText = removeTrailingComma(text, element);
  const isLast = remainingText === text;
  const prefix = text.slice(0, element.offset);
  const before = isLast && previous ? removeTrailingComma(prefix, previous) : prefix;
  const after = remainingText.slice(getEndOffset(element));
  const eol = text.includes('\r\n') ? '\r\n' : '\n';
  const comments = listJsonComments(getNodeText(text, element));
  if (comments.length > 0) return before + comments.map((comment) => comment + eol).join('') + after;
  const trimmed = before.replace(/[ \t]+$/, '');
  if (trimmed.endsWith('\n') && /^[ \t]*\r?\n/.test(after)) return trimmed + after.slice(after.indexOf('\n') + 1);
  return isLast ? trimmed + after : before + after.replace(/^[ \t]+/, '');
}

/** Removes the value at `path`, then each ancestor that becomes empty. Preserves every comment. */
export function removeJsonValue(text: string, path: JSONPath): string {
  const node = getNode(text, path);
  const remainingText = removeNode(text, node.parent?.type === 'property' ? node.parent : node);
  const parentPath = path.slice(0, -1);
  return parentPath.length > 0 && /^.\s*.$/.test(getJsonSource(remainingText, parentPath))
    ? removeJsonValue(remainingText, parentPath)
    : remainingText;
}
