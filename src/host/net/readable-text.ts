import { stripVTControlCharacters } from 'node:util';
import { CallError } from '../call-error.ts';
import type { CheckScope } from '../scope.ts';
import { formatJsonAtPointer, tryParseJson } from './json-text.ts';
import { extractMarkupText } from './markup-text.ts';

export interface ReadableText {
  /** Null if the selector matches nothing. */
  text: string | null;
  /** Why the absence of a word from `text` proves nothing, or null. */
  caveat: string | null;
}

/** Compressed data has about 10% of control characters. Text has at most a few, apart from spacing and colour codes. */
function isBinary(body: string): boolean {
  const sample = stripVTControlCharacters(body.slice(0, 8192));
  const controlCount = sample.match(/[^\P{Cc}\s\x80-\x9f]/gu)?.length ?? 0;
  return sample.startsWith('%PDF-') || controlCount * 20 > sample.length;
}

async function extractRawText(
  scope: CheckScope,
  body: string,
  contentType: string,
  selector: string,
): Promise<ReadableText> {
  const isJsonType = /json/i.test(contentType);
  const isPointer = selector.startsWith('/');
  if (isJsonType && selector && !isPointer)
    throw new CallError('invalid_arguments', 'the page is JSON, so select must be a JSON pointer, such as /status');
  // Many servers send JSON as text/plain or text/html.
  const startsAsJson = /^\s*[[{]/.test(body);
  if (isJsonType || isPointer || (startsAsJson && !selector)) {
    const text = scope.runStep(() => formatJsonAtPointer(tryParseJson(body), selector));
    if (text !== null || isPointer) return { text, caveat: null };
    const isTruncated = startsAsJson && !/[\]}]$/.test(body.trimEnd());
    if (isJsonType) return { text: body, caveat: isTruncated ? 'its JSON is truncated' : null };
  }
  const isHtml = /html/i.test(contentType) || (!contentType && /^\s*</.test(body));
  if (!selector && !isHtml) return { text: body, caveat: null };
  const { text, isRedirect } = await extractMarkupText(scope, body, selector, !isHtml && /xml/i.test(contentType));
  return { text, caveat: isRedirect ? 'it redirects with a meta refresh, which Heed does not follow' : null };
}

/** Returns the visible text, one line per block, with whitespace and key order normalized. */
export async function extractReadableText(
  scope: CheckScope,
  body: string,
  contentType: string,
  selector: string,
): Promise<ReadableText> {
  const { text, caveat } = await extractRawText(scope, body, contentType, selector);
  const lines = text
    ?.normalize()
    .toWellFormed()
    .split('\n')
    .map((line) => line.replace(/[\s\p{Cc}]+/gu, ' ').trim());
  return {
    text: lines?.filter(Boolean).join('\n') ?? null,
    caveat: isBinary(body) ? 'its body is binary data, not text' : caveat,
  };
}
