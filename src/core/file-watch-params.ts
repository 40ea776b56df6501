import { DURATION_HINT, parseDuration } from './duration.ts';
import { createParamIssue, type ParamIssue } from './param-issue.ts';

const MAX_FAILURE_TEXTS = 30;

/** The parameters of the bundled `file` template. Its script and the client both validate them. */
export interface FileParams {
  path: string;
  until: 'exists' | 'missing' | 'changed' | 'contains' | 'lacks' | 'matches' | 'quiet';
  text: string;
  /** Alternatives, one on each line. */
  fail_text: string;
  from: 'auto' | 'start' | 'end';
  /** A string, because a `duration` parameter cannot be shorter than 60s. */
  quiet_for: string;
  settle_ms: number;
  repeat: 'no' | 'yes';
  /** For a step's proof, the time before which nothing counts. Otherwise 0. */
  since: number;
}

export const needsText = ({ until }: FileParams): boolean => ['contains', 'matches', 'lacks'].includes(until);

export const listFailureTexts = ({ fail_text }: FileParams): string[] => fail_text.split('\n').filter(Boolean);

/** `exists` is the default, so `text` or `quiet_for` alone selects its own condition. */
export function inferCondition(params: FileParams): FileParams {
  if (params.until !== 'exists') return params;
  return { ...params, until: params.text ? 'contains' : params.quiet_for ? 'quiet' : 'exists' };
}

/** Lists the values that must be valid regular expressions. */
export const listRegexes = (params: FileParams): string[] =>
  params.until === 'matches' ? [...listFailureTexts(params), params.text] : [];

/** Returns why `params`, a result of `inferCondition`, are invalid. Does not compile `listRegexes(params)`. */
export function findFileParamIssue(params: FileParams): ParamIssue | undefined {
  const { until, text, fail_text, quiet_for, from, repeat } = params;
  if (needsText(params) && !text) return createParamIssue('text', `until=${until} requires text`);
  if (until === 'exists' && fail_text) return createParamIssue('text', 'fail_text requires text');
  if (!needsText(params) && (text || fail_text))
    return createParamIssue('until', `until=${until} does not accept text or fail_text; use until=contains`);
  if (until !== 'quiet' && quiet_for)
    return createParamIssue('quiet_for', `until=${until} does not accept quiet_for; use until=quiet`);
  if (until === 'quiet' && parseDuration(quiet_for) === undefined)
    return createParamIssue('quiet_for', `until=quiet requires quiet_for: ${DURATION_HINT}`);
  if (from !== 'auto' && ['missing', 'changed', 'lacks'].includes(until))
    return createParamIssue('from', `until=${until} does not accept from`);
  if (repeat === 'yes' && ['exists', 'missing', 'lacks', 'quiet'].includes(until))
    return createParamIssue('repeat', `until=${until} does not accept repeat; use until=changed, contains or matches`);
  const failureTexts = listFailureTexts(params);
  if (failureTexts.length > MAX_FAILURE_TEXTS)
    return createParamIssue('fail_text', `fail_text has more than ${MAX_FAILURE_TEXTS} alternatives`);
  if (until === 'contains' && failureTexts.some((failureText) => text.includes(failureText)))
    return createParamIssue('fail_text', 'text contains fail_text, so every line that has text would fail the wait');
  return undefined;
}
