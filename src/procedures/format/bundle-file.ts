import { isNode, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import { Refusal } from '../../contract/refusal.ts';
import { getErrorMessage } from '../../core/errors.ts';
import { findYamlLimitViolation } from './yaml-limits.ts';

export interface BundleFile {
  document: unknown;
  /** Returns the line of `path`, such as `steps[0].trigger`, or of its nearest existing ancestor. */
  findLineNumber(path: string): number;
}

/** Uses the YAML parser for JSON too, which gives line numbers and duplicate key detection for both formats. */
export function parseBundleFile(text: string, name: string): BundleFile {
  const createParseError = (reason: string, line?: number) =>
    new Refusal('flow_invalid', `${name} cannot be read as JSON or YAML: ${reason}.`, line ? { line } : undefined);
  const limitViolation = findYamlLimitViolation(text);
  if (limitViolation) throw createParseError(limitViolation);
  const lineCounter = new LineCounter();
  const parsed = parseDocument(text, { lineCounter, prettyErrors: false, logLevel: 'silent', uniqueKeys: false });
  const getLineNumber = (offset = 0): number => lineCounter.linePos(offset).line || 1;
  const createSyntaxError = (reason: string, offset?: number) =>
    createParseError(`${reason} (line ${getLineNumber(offset)})`, getLineNumber(offset));
  const [error] = parsed.errors;
  if (error) throw createSyntaxError(error.message, error.pos[0]);
  visit(parsed, {
    // The parser's `uniqueKeys` check takes quadratic time.
    Map(_key, { items }) {
      const seenKeys = new Set<unknown>();
      for (const key of items.map((item) => item.key).filter((node) => isScalar(node))) {
        if (seenKeys.has(key.value)) throw createSyntaxError('Map keys must be unique', key.range?.[0]);
        seenKeys.add(key.value);
      }
    },
    Scalar(_key, { type, comment, range }) {
      // YAML would silently drop the end of `instruction: See issue #12`.
      if (type === 'PLAIN' && /^\S/.test(comment ?? ''))
        throw createParseError(
          `# starts a comment on line ${getLineNumber(range?.[1])}. Put the text in quotes, or a space after #`,
          getLineNumber(range?.[1]),
        );
    },
  });
  const findLineNumber = (path: string): number => {
    const keys = path.split(/[.[\]]+/).filter(Boolean);
    for (; keys.length > 0; keys.pop()) {
      const node = parsed.getIn(keys, true);
      if (isNode(node)) return getLineNumber(node.range?.[0]);
    }
    return 1;
  };
  try {
    return { document: parsed.toJS(), findLineNumber };
  } catch (cause) {
    throw createParseError(getErrorMessage(cause));
  }
}
