import { createUnreadableError } from '../shared/errors.ts';

const CONTEXT_LENGTH = 100;

function findExcerpt(content: string, searchText: string, searchedContent = content): string | null {
  const index = searchedContent.indexOf(searchText);
  if (index < 0) return null;
  return content
    .slice(Math.max(index - CONTEXT_LENGTH, 0), index + searchText.length + CONTEXT_LENGTH)
    .replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, '');
}

/** Removes the whitespace with which `net.text` formats JSON. */
const compactJson = (json: string): string => json.replaceAll('\n', '').replaceAll('": ', '":');

/** Removes soft hyphens, zero-width spaces and direction marks, which a reader does not see. */
const removeInvisibleCharacters = (content: string): string => content.replace(/[\u00ad\u200b\u200e\u200f\u2060]/g, '');

export const normalizeSearchText = (searchText: string): string =>
  removeInvisibleCharacters(searchText).normalize().replace(/\s+/g, ' ').trim();

function findInPageText(pageText: string, searchText: string): string | null {
  const visibleText = removeInvisibleCharacters(pageText);
  return findExcerpt(visibleText, searchText, visibleText.replaceAll('\n', ' '));
}

function assertSuccessStatus(status: number): void {
  if (status >= 300) throw createUnreadableError(`a second request returned HTTP status ${status}`);
}

/** `net.text` sorts the keys of JSON and rewrites its escapes, so only the body has the text as sent. */
async function findInJsonBody(url: string, searchText: string): Promise<string | null> {
  const { status, body } = await net.fetch(url);
  assertSuccessStatus(status);
  if (body === '') throw createUnreadableError('a second request returned an empty body');
  return /^\s*[[{]/.test(body) ? findExcerpt(body, searchText) : null;
}

/** Without a selector, `net.text` returns XML with its markup and entities. */
async function findInXmlText(url: string, searchText: string): Promise<string | null> {
  const { status, text: xmlText } = await net.text(url, { select: ':root' });
  assertSuccessStatus(status);
  return findInPageText(xmlText ?? '', searchText);
}

/**
 * Returns `params.text` with its context, or null if `pageText` lacks it. JSON matches as shown, compacted or as sent,
 * and XML with or without its markup.
 */
export async function findText(
  { url, select, text: typedText }: { url: string; select: string; text: string },
  pageText: string,
): Promise<string | null> {
  const searchText = normalizeSearchText(typedText);
  const excerpt = findInPageText(pageText, searchText);
  if (excerpt !== null) return excerpt;
  const mayBeXml = !select && pageText.startsWith('<');
  if (mayBeXml) return findInXmlText(url, searchText);
  const mayBeJson = /^[[{]\n/.test(pageText);
  if (!mayBeJson) return null;
  return (
    findExcerpt(compactJson(pageText), compactJson(searchText)) ?? (select ? null : findInJsonBody(url, typedText))
  );
}
