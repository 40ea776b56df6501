import { deduplicateValues } from '../../core/collections.ts';

const MAX_TERM_LENGTH = 40;

/** Writing systems without word separators are indexed per character. */
const TERM_PATTERN =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}])+/gu;

/** Returns the distinct terms of `text`, lowercased and without diacritics. */
export function extractSearchTerms(text: string): string[] {
  const words = text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase().match(TERM_PATTERN) ?? [];
  return deduplicateValues(words.map((word) => word.slice(0, MAX_TERM_LENGTH).toWellFormed()));
}

/** Returns the size of the intersection divided by the size of the union. */
export function computeJaccardSimilarity(a: Set<string> | string[], b: Set<string> | string[]): number {
  const [first, second] = [toSet(a), toSet(b)];
  const commonCount = first.intersection(second).size;
  return commonCount / (first.size + second.size - commonCount || 1);
}

const toSet = (members: Set<string> | string[]): Set<string> => (Array.isArray(members) ? new Set(members) : members);
