import { Lexer, Parser } from 'yaml';

/** Building a document allocates at least a kilobyte per token and per invalid escape. */
const MAX_TOKEN_COUNT = 100_000;
const UNUSUAL_ESCAPE = /\\(?!u[\da-fA-F]{4}|[nrt"\\])/g;
/** Resolving each alias scans the whole document. */
const MAX_ALIAS_COUNT = 1000;
/** Building a document recurses, and V8 aborts the process on a stack overflow while compiling a regular expression. */
const MAX_DEPTH = 64;

/** Returns a description of the first resource limit that `text` exceeds, if any. Lexing stops at that limit. */
export function findYamlLimitViolation(text: string): string | undefined {
  const parser = new Parser();
  let [tokenCount, aliasCount] = [0, 0];
  for (const token of new Lexer().lex(text)) {
    if (token.trim()) tokenCount += 1 + (token.match(UNUSUAL_ESCAPE)?.length ?? 0);
    if (tokenCount > MAX_TOKEN_COUNT) return 'it has more than 100,000 tokens';
    if (token.startsWith('*') && ++aliasCount > MAX_ALIAS_COUNT) return 'it has more than 1,000 aliases';
    Array.from(parser.next(token));
    if (parser.stack.length > MAX_DEPTH) return `it exceeds the maximum nesting depth of ${MAX_DEPTH}`;
  }
  return undefined;
}
