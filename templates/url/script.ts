import { findUrlParamIssue, type UrlCondition } from '../../src/core/url-watch-params.ts';
import { getErrorReason, hasErrorCode, createUnreadableError } from '../shared/errors.ts';
import { loadState, saveState } from '../shared/state.ts';
import { truncateText, resolveWatch, failWatch, reportChange, type Notice } from '../shared/report.ts';
import { truncateBaseline, loadBaseline, saveBaseline } from './baseline.ts';
import { findText, normalizeSearchText } from './find-text.ts';

interface Params extends UrlCondition {
  url: string;
  select: string;
  compare: 'text' | 'new_lines';
  confirm: 'no' | 'yes';
  repeat: 'no' | 'yes';
}

interface State {
  /** The hash of the baseline. */
  known?: string;
  /** An observation that the next check must repeat before it is reported. */
  doubted?: string;
}

const ABSENT_HASH = 'absent';
const MAX_DIFF_LINES = 12;
/** The body of 202 Accepted stands in for a result that is not ready, and that of 206 is a part of the page. */
const INCOMPLETE_STATUSES = new Set([202, 206]);

const formatExcerpt = (pageText: string): string =>
  `"${truncateText(pageText.slice(0, 400).replaceAll('\n', ' '), 200)}"`;

/** Returns true if `observation` is confirmed or `confirm` is 'no'. Otherwise stores it and schedules another check. */
async function confirmObservation({ confirm }: Params, state: State, observation: string): Promise<boolean> {
  if (confirm === 'no' || state.doubted === observation) return true;
  await saveState({ known: state.known, doubted: observation });
  await again(0);
  return false;
}

async function diffAgainstBaseline({ compare }: Params, pageText: string): Promise<string[]> {
  const [before, after] = [await loadBaseline(), truncateBaseline(pageText)];
  const truncationLines = after === pageText ? [] : ['It is too long to show what changed further down.'];
  if (compare === 'text')
    return text
      .diff(before, after)
      .then((lines) => (lines.length > 0 ? lines : [truncationLines[0] ?? 'Its lines changed order.']));
  const baselineLines = new Set(before.split('\n'));
  const addedLines = after.split('\n').filter((line) => line && !baselineLines.has(line));
  return addedLines.length > 0 ? addedLines.map((line) => `+ ${line}`) : truncationLines;
}

async function checkChanged(params: Params, state: State, pageText: string | null, hash: string): Promise<string> {
  const { url, repeat } = params;
  const statusText = pageText === null ? 'the page does not exist' : formatExcerpt(pageText);
  if (hash === state.known) {
    await saveState({ known: hash });
    return statusText;
  }
  if (state.known !== undefined && !(await confirmObservation(params, state, hash))) return 'confirming a change';
  const change = pageText === null ? 'disappeared' : state.known === ABSENT_HASH ? 'appeared' : 'changed';
  const diff = state.known === undefined || pageText === null ? [] : await diffAgainstBaseline(params, pageText);
  const shouldReport = state.known !== undefined && (change !== 'changed' || diff.length > 0);
  const lines = [
    ...diff.slice(0, MAX_DIFF_LINES).map((line) => truncateText(line, 200)),
    ...(diff.length > MAX_DIFF_LINES ? [`and ${diff.length - MAX_DIFF_LINES} more lines`] : []),
  ];
  const title =
    shouldReport &&
    (await reportChange(repeat, {
      title: `${truncateText(url, 150)} ${change}`,
      lines,
      data: { url, change },
      links: [url],
    }));
  await saveBaseline(pageText ?? '');
  await saveState({ known: hash });
  return title || statusText;
}

async function resolveIfMet(
  params: Params,
  state: State,
  isMet: boolean,
  statusText: string,
  notice: Notice,
): Promise<string> {
  if (!isMet) await saveState({});
  return isMet && (await confirmObservation(params, state, 'holds'))
    ? resolveWatch('met', { ...notice, links: [params.url] })
    : statusText;
}

/** Call if the selected text is empty. An empty JSON string, or an empty element of a page with text, is a value. */
async function isEmptyPage({ url, select }: Params): Promise<boolean> {
  return !select || (!select.startsWith('/') && !(await net.text(url)).text);
}

/** `up` without a selector needs only the status, so it requests one byte of a file that exceeds the size limit. */
async function fetchPage({ url, until, select }: Params): ReturnType<typeof net.text> {
  const expectDown = until === 'up';
  try {
    return await net.text(url, { select, expectDown });
  } catch (error) {
    if (!expectDown || select || !hasErrorCode(error, 'too_large')) throw error;
    return net.text(url, { expectDown, headers: { range: 'bytes=0-0' } });
  }
}

export async function check(params: Params): Promise<string> {
  const { url, until, select } = params;
  const searchText = normalizeSearchText(params.text);
  const paramIssue = findUrlParamIssue({ until, text: searchText });
  if (paramIssue) return failWatch(paramIssue.message);
  const state = (await loadState<State>()) ?? {};
  let page;
  try {
    page = await fetchPage(params);
  } catch (error) {
    const reason = getErrorReason(error);
    if (trigger.first && (hasErrorCode(error, 'denied') || hasErrorCode(error, 'invalid_arguments')))
      return failWatch(reason);
    if (until === 'up' && !hasErrorCode(error, 'denied') && !hasErrorCode(error, 'too_large'))
      return resolveIfMet(params, state, false, `it is down: ${reason}`, { title: '' });
    throw error;
  }

  const { status, text: pageText, hash, caveat } = page;
  const displayUrl = truncateText(url, 100);
  if (until === 'up')
    return resolveIfMet(
      params,
      state,
      pageText !== null,
      status < 300 ? 'the selector matched nothing' : `it answers with status ${status}`,
      { title: `${displayUrl} is up`, data: { url, status } },
    );
  const isAbsent = status === 404 || status === 410;
  if (status >= 300 && !isAbsent) throw createUnreadableError(`${displayUrl} returned HTTP status ${status}`);
  // A bot challenge or an error page also lacks the selected element, and must not count as a change.
  if (pageText === null && !isAbsent && until !== 'contains')
    throw createUnreadableError(`the selector matched nothing: ${select}`);
  if (pageText === '' && (await isEmptyPage(params)))
    throw createUnreadableError(
      `${displayUrl} is unreadable: it has no visible text. It is empty, or needs JavaScript, which Heed does not run`,
    );
  if (until === 'changed') return checkChanged(params, state, pageText, hash ?? ABSENT_HASH);

  const excerpt = pageText === null ? null : await findText(params, pageText);
  if (excerpt === null && caveat) throw createUnreadableError(`${displayUrl} is unreadable: ${caveat}`);
  if (excerpt === null && until === 'lacks' && INCOMPLETE_STATUSES.has(status))
    throw createUnreadableError(`${displayUrl} is unreadable: HTTP status ${status} does not have the whole page`);
  const lines = excerpt === null ? [] : [excerpt];
  const noTextReason = isAbsent ? 'the page does not exist' : 'the selector matched nothing';
  const statusText = pageText === null ? noTextReason : formatExcerpt(pageText);
  const isMet = pageText !== null && (until === 'contains' ? excerpt !== null : excerpt === null);
  const title = `${displayUrl} ${until === 'lacks' ? 'does not contain' : 'contains'} "${truncateText(searchText, 70)}"`;
  return resolveIfMet(params, state, isMet, statusText, { title, lines, data: { url } });
}
