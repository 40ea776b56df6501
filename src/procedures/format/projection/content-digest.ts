// Hashes what a generated file means, so that a formatter does not change the hash and an edit does.
import type { Env, Token } from 'markdown-it';
import { parseAllDocuments } from 'yaml';
import { sha256 } from '../../../core/digest.ts';
import { toCanonicalJson, toJson, type Json } from '../../../core/json.ts';
import { findYamlLimitViolation } from '../yaml-limits.ts';
import { splitFrontmatter } from '../markdown/blocks.ts';
import { projectionParser } from '../markdown/parsers.ts';

/** The languages that Prettier formats inside a fence, apart from Markdown. Other code is compared exactly. */
const FORMATTED_LANGUAGE_PATTERN =
  /^(?:[cm]?[jt]sx?|javascript|typescript|flow|es6?|json[5c]?|geojson|ya?ml|(?:p|post|s)?css|less|graphql|gql|x?html?|vue|angular|lwc|mjml|handlebars|hbs|mdx)$/;

/** Deeper Markdown fences are compared exactly, which bounds the recursion. */
const MAX_FENCE_DEPTH = 4;

/** A formatter may break a line next to a character of these scripts, where there was no space. */
const CJK_SPACE_PATTERN = / (?=[\u2e80-\u9fff\uff00-\uffef])|(?<=[\u2e80-\u9fff\uff00-\uffef]) /g;

const collapseWhitespace = (text: string): string => text.replace(/\s+/g, ' ').replace(CJK_SPACE_PATTERN, '').trim();

/** Returns undefined if `text` is not valid YAML. */
export function parseYamlValues(text: string): Json[] | undefined {
  if (findYamlLimitViolation(text)) return undefined;
  try {
    const documents = parseAllDocuments(text, { logLevel: 'silent' });
    if (documents.some(({ errors }) => errors.length > 0)) return undefined;
    return JSON.parse(JSON.stringify(documents.map((document) => document.toJS() as unknown))) as Json[];
  } catch {
    return undefined;
  }
}

/** Removes the layout, quotes, optional punctuation and number padding that a code formatter chooses. */
const stripCodeStyle = (code: string): string =>
  code
    .replace(/\{["'] ["']\}|\|(?<=[=:(<,[]\s*\|)(?=\s)|\/(?=>)/g, '')
    .replace(/#[\da-f]{3,8}\b|\b\d[\w.]*|<!doctype/gi, (literal) => literal.toLowerCase())
    .replace(/(?<![\w.])\d*\.\d+(?![\d.])/g, (literal) => String(Number(literal)))
    .replace(/[\s"'\\;,()]/g, '');

/** Includes the text, for its comments, and the parsed values, because indentation is significant. */
const normalizeYaml = (text: string): Json => [
  stripCodeStyle(text.replace(/^---$/gm, '')),
  collapseWhitespace(toCanonicalJson(parseYamlValues(text) ?? null)),
];

function normalizeCode({ info, content }: Token, depth: number): Json {
  const language = /^[\w-]*/.exec(info.trim().toLowerCase())?.[0] ?? '';
  if (/^(md|markdown)$/.test(language) && depth < MAX_FENCE_DEPTH) return normalizeMarkdown(content, depth + 1);
  if (/^ya?ml$/.test(language)) return normalizeYaml(content);
  return FORMATTED_LANGUAGE_PATTERN.test(language)
    ? stripCodeStyle(content)
    : content.replace(/(?<![ \t])[ \t]+$/gm, '').trimEnd();
}

function normalizeInline(tokens: Token[]): string {
  const parts = tokens.map(({ type, content, attrs }) => {
    if (type === 'softbreak') return ' ';
    return type === 'text' ? content : `\0${type}${JSON.stringify(attrs)}${content}\0`;
  });
  return collapseWhitespace(parts.join(''));
}

function normalizeMarkdown(text: string, depth = 0): Json {
  const { frontmatter, bodyLines } = splitFrontmatter(text.split('\n'));
  const env: Env = {};
  const blocks = projectionParser.parse(bodyLines.join('\n'), env).map((token): Json => {
    if (token.type === 'inline') return normalizeInline(token.children ?? []);
    if (token.type === 'fence' || token.type === 'code_block') return [token.info.trim(), normalizeCode(token, depth)];
    return `${token.nesting}${token.tag}`;
  });
  return [frontmatter ? normalizeYaml(frontmatter.join('\n')) : '', blocks, JSON.stringify(env.references ?? {})];
}

/** Returns undefined unless `text` is a JSON object. */
export function parseJsonObject(text: string): Json | undefined {
  try {
    return text.startsWith('{') ? (JSON.parse(text) as Json) : undefined;
  } catch {
    return undefined;
  }
}

/** `text` is Markdown or a JSON object, with LF line endings. */
export function computeContentDigest(text: string): string {
  const document = parseJsonObject(text);
  // Normalized Markdown has only arrays and strings, so it has no keys to sort.
  return sha256(document ? toCanonicalJson(document) : toJson(normalizeMarkdown(text)));
}
