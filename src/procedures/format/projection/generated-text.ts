// A projection's marker has two hashes: `sha256` of its bytes, and `content` of its meaning, which survives a formatter.
import { clearChecksum, fillChecksumMarker, normalizeForComparison, parseChecksumMarker } from './checksum-marker.ts';
import { computeContentDigest } from './content-digest.ts';
import { listUnformattedCandidates } from './undo-formatting.ts';
import { isSimpleMarkdown } from './simple-markdown.ts';
import type { TextComparer } from './plan.ts';

const CONTENT_HASH_PATTERN = /(heed:(?:generated \S+ \S+|begin) sha256:\w{16})(?: content:([0-9a-f]{16}))?/;

const computeContentHash = (text: string): string =>
  computeContentDigest(normalizeForComparison(clearChecksum(text).replace(CONTENT_HASH_PATTERN, '$1'))).slice(0, 16);

const getContentHash = (text: string): string | undefined => CONTENT_HASH_PATTERN.exec(text)?.[2];

/** Completes the placeholder in `text`. Simple Markdown needs no `content` hash, which costs a parse. */
export const fillContentMarker = (text: string): string =>
  fillChecksumMarker(
    isSimpleMarkdown(text) ? text : text.replace(CONTENT_HASH_PATTERN, `$1 content:${computeContentHash(text)}`),
  );

/** Whether the marker hashes only the bytes, as in simple Markdown and in every file of 0.1.0. */
export const lacksContentHash = (text: string): boolean =>
  parseChecksumMarker(text) !== undefined && getContentHash(text) === undefined;

/** Finds the bytes that the marker hashes, and compares their meaning with that of `text`. */
function matchesOriginal(text: string, renderings: string[]): boolean {
  const checksum = parseChecksumMarker(text)?.checksum;
  const original = [...renderings, ...listUnformattedCandidates(normalizeForComparison(text))].find((candidate) => {
    const marker = parseChecksumMarker(candidate);
    return marker?.intact && marker.checksum === checksum;
  });
  return original !== undefined && computeContentHash(original) === computeContentHash(text);
}

/** Compares generated text by meaning. `listLegacyRenderings` returns what 0.1.0 may have written in place of `text`. */
export function createContentComparer(listLegacyRenderings: (text: string) => string[] = () => []): TextComparer {
  const isUnedited = (text: string): boolean => {
    const marker = parseChecksumMarker(text);
    if (!marker || marker.intact) return marker !== undefined;
    return lacksContentHash(text)
      ? matchesOriginal(text, listLegacyRenderings(text))
      : getContentHash(text) === computeContentHash(text);
  };
  return {
    isUnedited,
    isEquivalent: (text, expectedText) =>
      parseChecksumMarker(text)?.checksum === parseChecksumMarker(expectedText)?.checksum && isUnedited(text),
  };
}
