// Reconstructs the bytes that Heed wrote from a formatted file whose marker has no content hash.
import { isRecord, type Json } from '../../../core/json.ts';
import { splitFrontmatter } from '../markdown/blocks.ts';
import { projectionParser } from '../markdown/parsers.ts';
import { parseJsonObject, parseYamlValues } from './content-digest.ts';
import { toUnicodeEscapedJson } from './escape-markdown.ts';
import { restoreSimpleMarkdown } from './simple-markdown.ts';

function restoreFrontmatter(frontmatter: string): string {
  const [fields] = parseYamlValues(frontmatter) ?? [];
  const description: Json | undefined = isRecord(fields) ? fields['description'] : undefined;
  if (description === undefined) return '';
  const lines = frontmatter
    .replaceAll("'", '"')
    .replace(/^[ \t]+/gm, '  ')
    .replace(/(?<=^  flow_version: )[\d.]+$/m, '"$&"')
    .replace(/^description:.*(\n .*)*/m, () => `description: ${JSON.stringify(description)}`);
  return `---\n${lines}---\n`;
}

function unwrapParagraphs(body: string): string {
  const lines = body.split('\n');
  for (const { type, map } of projectionParser.parse(body, {}).toReversed()) {
    if (type !== 'paragraph_open' || !map) continue;
    const [start, end] = map;
    lines.splice(start, end - start, lines.slice(start, end).join('\n').replace(/\n\s*/g, ' '));
  }
  return lines.join('\n');
}

const restoreBullets = (body: string): string =>
  body.replace(/^([ \t]*)[-*+] +/gm, (_bullet, indent: string) => (indent ? '  - ' : '- '));

/** For the files of 0.1.0. Each may undo a formatter's change or the author's own text, so every combination is a candidate. */
const TRANSFORMS: ((body: string) => string)[] = [
  unwrapParagraphs,
  restoreBullets,
  (body) => body.replace(/\\(?=[*_[\]#+$<-])/g, ''),
  (body) => body.replace(/\b_([^_\n]+)_\b/g, '*$1*'),
];

export function listUnformattedCandidates(text: string): string[] {
  const document = parseJsonObject(text);
  if (document) return [toUnicodeEscapedJson(document)];
  const { frontmatter, bodyLines } = splitFrontmatter(text.split('\n'));
  const header = frontmatter ? restoreFrontmatter(`${frontmatter.join('\n')}\n`) : '';
  const body = bodyLines.slice(frontmatter ? frontmatter.length + 2 : 0).join('\n');
  const legacyBodies = TRANSFORMS.reduce((bodies, transform) => [...bodies, ...bodies.map(transform)], [body]);
  return [`${header && '\n'}${restoreSimpleMarkdown(body)}`, ...legacyBodies].map((candidate) => header + candidate);
}
