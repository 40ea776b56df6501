import { describeDuration } from '../../src/core/duration.ts';
import { findGitParamIssue } from '../../src/core/git-watch-params.ts';
import { hasErrorCode, catchNotFound, getRegexError } from '../shared/errors.ts';
import { resemblesRegex } from '../shared/literal-text.ts';
import { loadState, saveState } from '../shared/state.ts';
import { truncateText, resolveWatch, failWatch, formatBasename, formatCount, reportChange } from '../shared/report.ts';
import type { Params } from './params.ts';
import { checkNewTags } from './tags.ts';

const MAX_COMMITS = 1000;
const MAX_LISTED_COMMITS = 10;

/** The first check searches commits up to this age, because the match may predate the watch. */
const LOOK_BACK_MS = 60 * 60 * 1000;

const INVALID_REF_SYNTAX = /[\s\\?*[]|\.\./;

interface State {
  tip: string | null;
  /** Absent in the state of Heed 0.1.0, which guessed whether `text` is a regex. */
  regex?: Params['regex'];
}

const abbreviateSha = (sha: string): string => sha.slice(0, 10);
const formatCommits = (commits: Commit[]): string[] =>
  commits.slice(0, MAX_LISTED_COMMITS).map(({ sha, subject }) => `${abbreviateSha(sha)} ${truncateText(subject, 110)}`);

export async function check(params: Params): Promise<string> {
  const { repo, ref, until, regex } = params;
  const paramError = findGitParamIssue(params)?.message;
  if (paramError) return failWatch(paramError);
  if (until === 'new_tag') return checkNewTags(params);
  const regexError = regex === 'yes' && trigger.first && (await getRegexError(params.text));
  if (regexError) return failWatch(regexError);

  let tip: string | null;
  try {
    tip = await catchNotFound(git.revParse(repo, ref));
  } catch (error) {
    if (hasErrorCode(error, 'invalid_arguments')) return failWatch(`ref=${ref} is not a valid ref name`);
    throw error;
  }
  if (!tip && INVALID_REF_SYNTAX.test(ref)) return failWatch(`ref=${ref} is not a valid ref name`);
  if (until === 'exists' && tip)
    return resolveWatch('met', { title: `${ref} exists, at ${abbreviateSha(tip)}`, data: { repo, ref, sha: tip } });

  const previous = await loadState<State>();
  const mayBeMisread = regex === 'no' && resemblesRegex(params.text);
  if (previous && !previous.regex && mayBeMisread)
    return failWatch('text is now literal. Set the watch again, with --regex yes if text is a regular expression');
  let noticeTitle: string | null = null;
  if (until === 'moves' && previous) noticeTitle = await reportMove(params, previous.tip, tip);
  else if (until === 'commit_matches') noticeTitle = await reportMatch(params, previous, tip);
  await saveState({ tip, regex });
  const matchMode =
    regex === 'yes' ? 'as a regular expression' : `literally${mayBeMisread ? ', unless --regex yes is given' : ''}`;
  const matchModeHint = params.text && `; the text is read ${matchMode}`;
  return (
    noticeTitle ||
    `${ref} ${tip ? `is at ${abbreviateSha(tip)}` : 'does not exist'}${matchModeHint}${await getFetchHint(params)}`
  );
}

async function getFetchHint({ repo, ref }: Params): Promise<string> {
  const hasRemoteName = /^(refs\/remotes|remotes|origin|upstream)\/|@\{(u|upstream|push)\}/.test(ref);
  const isRemoteRef =
    hasRemoteName ||
    (trigger.first && ref.includes('/') && (await catchNotFound(git.revParse(repo, `refs/remotes/${ref}`))));
  return isRemoteRef ? '. Heed never fetches, so this moves only when something else runs git fetch' : '';
}

async function reportMove(
  { repo, ref, repeat }: Params,
  from: string | null,
  to: string | null,
): Promise<string | null> {
  if (from === to) return null;
  const reportRefChange = (change: string, title: string, lines: string[] = []) =>
    reportChange(repeat, {
      title: `${truncateText(ref, 80)} ${title} in ${formatBasename(repo)}`,
      lines,
      data: { repo, ref, change, from, to },
    });
  if (!to) return reportRefChange('deleted', 'was deleted');
  if (!from) return reportRefChange('created', `was created at ${abbreviateSha(to)}`);

  // After a force push, the commit `from` may no longer exist.
  const removedCommits = await catchNotFound(git.log(repo, { ref: `${to}..${from}`, maxCount: 1 }));
  if (removedCommits?.length !== 0)
    return reportRefChange(
      'rewritten',
      `was ${ref === 'HEAD' ? 'switched or rewritten' : 'rewritten'} from ${abbreviateSha(from)} to ${abbreviateSha(to)}`,
      formatCommits(await git.log(repo, { ref: to, maxCount: 1 })),
    );
  const addedCommits = await git.log(repo, { ref: `${from}..${to}`, maxCount: MAX_COMMITS });
  const distance =
    addedCommits.length === MAX_COMMITS ? `${MAX_COMMITS} or more commits` : formatCount(addedCommits.length, 'commit');
  return reportRefChange('advanced', `moved by ${distance} to ${abbreviateSha(to)}`, formatCommits(addedCommits));
}

/** Lists the commits that count although the watch did not see them arrive. */
async function listRecentCommits({ repo, since }: Params, tip: string): Promise<Commit[]> {
  const commits = await git.log(repo, { ref: tip, sinceMs: since || Date.now() - LOOK_BACK_MS, maxCount: MAX_COMMITS });
  return commits.length > 0 || since > 0 ? commits : git.log(repo, { ref: tip, maxCount: 1 });
}

async function reportMatch(params: Params, previous: State | null, tip: string | null) {
  const { repo, ref, repeat, regex, text: searchText } = params;
  if (!tip || previous?.tip === tip) return null;
  const newCommits = previous?.tip
    ? await catchNotFound(git.log(repo, { ref: `${previous.tip}..${tip}`, maxCount: MAX_COMMITS }))
    : null;
  const commits = newCommits ?? (await listRecentCommits(params, tip));

  const matchingCommits: Commit[] = [];
  for (const commit of commits) {
    if (await text.matches(commit.subject, regex === 'yes' ? { regex: searchText } : { text: searchText }))
      matchingCommits.push(commit);
  }
  const [newestMatch] = matchingCommits;
  if (!newestMatch) return null;
  const ageMs = Math.max(Date.now() - newestMatch.author_ms, 0);
  const age = `authored ${describeDuration(ageMs)} ago`;
  // A checkout, merge or rebase can bring in an old commit.
  const ageSuffix = previous ? (ageMs > LOOK_BACK_MS ? ` (${age})` : '') : ` (already there; ${age})`;
  const title = `${truncateText(ref, 80)} has ${formatCount(matchingCommits.length, 'commit')} matching "${truncateText(searchText, 60)}"${ageSuffix}`;
  return reportChange(repeat, {
    title,
    lines: formatCommits(matchingCommits),
    data: { repo, ref, sha: newestMatch.sha, subject: truncateText(newestMatch.subject, 500) },
  });
}
