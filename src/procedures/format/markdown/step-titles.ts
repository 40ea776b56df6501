import { truncateText } from '../../../core/text.ts';
import { unwrapLines } from '../markdown-text.ts';

const MAX_TITLE_LENGTH = 120;

/** Matches `1.`, `1)` or `Step 1:` at the start of a heading. */
export const STEP_NUMBER_PATTERN = /^(?:step[ \t]+\d+(?:[.):]|[ \t]+[-–—])?|\d+[.)])(?:[ \t]+|$)/i;

/** Derives a title from the first paragraph of a list item: its bold opening, or else its first sentence. */
export function deriveStepTitle(paragraph: string): string {
  const text = unwrapLines(paragraph.slice(0, 2000))
    .replace(/^\[[ xX]\] /, '')
    .replace(/\[([^[\]]+)\]\([^()]*\)/g, '$1');
  const boldText = /^\*\*([^*]{3,})\*\*(?=[:.]|$| [-–—(A-Z])/.exec(text)?.[1];
  const sentence = /^(?:`[^`]*`|[^`])+?(?<!\b(?:e\.g|i\.e|vs|etc)|\([^)]{0,200})(?=[.!?:](?: |$))/.exec(text)?.[0];
  return truncateText((boldText ?? sentence ?? text).replace(/(,? e\.g\.)?[.:]?$/, ''), MAX_TITLE_LENGTH);
}
