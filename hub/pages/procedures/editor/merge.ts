import { merge } from 'node-diff3';
import type { Draft, Source } from './drafts.ts';

const DRAFT_LABEL = 'your edit';

/** Applies the draft's edit to `latest`. Where both changed the same lines, the text has both, between markers. */
export function rebaseDraft({ text, base }: Draft, latest: Source): Draft {
  const { result } = merge(text.split('\n'), base.text.split('\n'), latest.text.split('\n'), {
    label: { a: DRAFT_LABEL, b: `version ${latest.version}` },
  });
  return { text: result.join('\n'), base: latest };
}

/** Lists the numbers of the lines that are markers from `rebaseDraft`. */
export const listConflictLines = (text: string): number[] =>
  text
    .split('\n')
    .flatMap((line, index) => (line === `<<<<<<< ${DRAFT_LABEL}` || /^>{7} version \d/.test(line) ? index + 1 : []));
