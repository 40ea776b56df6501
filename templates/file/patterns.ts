import { listFailureTexts } from '../../src/core/file-watch-params.ts';
import { resemblesRegex } from '../shared/literal-text.ts';
import { truncateText } from '../shared/report.ts';
import type { Params } from './params.ts';

export const quoteText = (searchText: string): string => `"${truncateText(searchText, 60)}"`;

const toPattern = ({ until }: Params, value: string): Pattern =>
  until === 'matches' ? { regex: value } : { text: value };

export const getTextPattern = (params: Params): Pattern => toPattern(params, params.text);

export const listFailurePatterns = (params: Params): Pattern[] =>
  listFailureTexts(params).map((value) => toPattern(params, value));

/** The failure texts come first, so that they take precedence on a line that also has `text`. */
export const listPatterns = (params: Params): Pattern[] => [...listFailurePatterns(params), getTextPattern(params)];

/** Returns the failure text that `match` has, if any. */
export const findFailureText = (params: Params, match: LineMatch): string | undefined =>
  listFailureTexts(params)[match.pattern];

/** A suffix for the reading, if a literal text was probably meant as a regular expression. */
export function formatLiteralHint(params: Params): string {
  if (params.until === 'matches') return '';
  const failureText = listFailureTexts(params).find(resemblesRegex);
  const regexHint = params.until === 'lacks' ? '' : '; --until matches takes regular expressions';
  if (failureText)
    return `. The failure text ${quoteText(failureText)} is literal: repeat --fail-text for alternatives${regexHint}`;
  return resemblesRegex(params.text) ? `. The text ${quoteText(params.text)} is literal${regexHint}` : '';
}
