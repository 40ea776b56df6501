import { MAX_BODY_CODE_UNITS, truncateText } from '../shared/report.ts';
import type { CiEvaluation } from './ci-evaluation.ts';
import { abbreviateSha, type RepoClient } from './client.ts';
import type { CiResult } from './forge.ts';
import { fetchLogExcerpt } from './log-excerpt.ts';

const MAX_LISTED_CAUSES = 5;
const MAX_LISTED_NAMES = 10;
const MAX_NAME_LIST_LENGTH = 200;

/** Leaves room for the lines that a pull request's notice adds. */
const MAX_CI_LINES_LENGTH = MAX_BODY_CODE_UNITS - 100;

const VERDICT_DESCRIPTIONS: Record<CiEvaluation['verdict'], string> = {
  passed: 'passed',
  failed: 'failed',
  blocked: 'is blocked',
  skipped: 'was skipped',
  no_checks: 'never started',
  pending: 'is running',
};

export const describeVerdict = ({ verdict, sha }: CiEvaluation): string =>
  `CI ${VERDICT_DESCRIPTIONS[verdict]} on ${abbreviateSha(sha)}`;

const truncateNames = (names: string[]): string[] =>
  [...new Set(names)].slice(0, MAX_LISTED_NAMES).map((name) => truncateText(name, 60));

function formatNameList(label: string, names: string[]): string[] {
  const listedNames = truncateNames(names);
  while (listedNames.length > 1 && listedNames.join(', ').length > MAX_NAME_LIST_LENGTH) listedNames.pop();
  const omittedCount = new Set(names).size - listedNames.length;
  return names.length > 0
    ? [`${label}: ${listedNames.join(', ')}${omittedCount > 0 ? ` and ${omittedCount} more` : ''}`]
    : [];
}

const formatCause = ({ name, status, relevance, origin }: CiResult): string =>
  `${truncateText(name, 80)}: ${truncateText(status, 60)}${relevance !== 'direct' && origin ? ` (${truncateText(origin, 60)})` : ''}`;

/** Lists the finished jobs, and the groups without jobs, that neither passed nor failed the commit. */
const listUncounted = ({ included, evidence }: CiEvaluation): CiResult[] =>
  included.filter(
    (result) =>
      ['succeeded', 'skipped', 'neutral'].includes(result.state) &&
      !evidence.includes(result) &&
      (result.kind === 'job' || !included.some(({ groups }) => groups.some(({ id }) => id === result.id))),
  );

/** Returns annotations and the log's excerpt. They are optional, so a failed request does not fail the check. */
async function fetchFailureLines(repo: RepoClient, failure: CiResult, maxLength: number): Promise<string[]> {
  const [annotations = [], excerpt] = await Promise.all([
    failure.fetchAnnotations?.().catch(() => []),
    failure.log && fetchLogExcerpt(repo.host, failure.log, maxLength),
  ]);
  return [...(excerpt ?? []), ...annotations];
}

/** Names, annotations and logs are untrusted, so they are only in `lines` and `data`. */
export async function buildCiDetails(repo: RepoClient, ci: CiEvaluation) {
  const { verdict, sha, caveats } = ci;
  const causes = ci.causes.slice(0, MAX_LISTED_CAUSES);
  const failures = verdict === 'failed' ? causes : [];
  // Not every failure has a log: a commit status has none.
  const mainFailure = failures.find(({ log }) => log) ?? failures[0];
  const unblockCommand = verdict === 'blocked' ? ci.causes.find((cause) => cause.unblockCommand)?.unblockCommand : '';
  const uncounted = listUncounted(ci).map(
    ({ name, state, status, origin }) => `${name} (${state === 'succeeded' ? (origin ?? status) : status})`,
  );
  const ignored = ci.excluded.map(({ name }) => name);
  const passed = ci.evidence.map(({ name }) => name);
  const missing = causes.length > 0 ? [] : ci.missing;
  const lines = [
    ...causes.map(formatCause),
    ...(unblockCommand ? [`Next: ${unblockCommand}`] : []),
    ...(mainFailure?.logCommand ? [`Its log: ${mainFailure.logCommand}`] : []),
    ...caveats,
    ...formatNameList('Missing', missing),
    ...formatNameList('Passed', verdict === 'passed' ? passed : []),
    ...formatNameList('Required', verdict === 'passed' ? ci.requiredNames : []),
    ...formatNameList('Not counted', causes.length > 0 ? [] : uncounted),
    ...formatNameList('Ignored', ignored),
  ];
  if (mainFailure)
    lines.push(...(await fetchFailureLines(repo, mainFailure, MAX_CI_LINES_LENGTH - lines.join('\n').length)));
  const toCauseData = ({ name, status }: CiResult) => ({
    name: truncateText(name, 80),
    conclusion: truncateText(status, 60),
  });
  return {
    lines,
    links: causes.map(({ url }) => url),
    data: {
      verdict,
      repo: repo.name,
      sha,
      failed: failures.map(toCauseData),
      blocked: verdict === 'blocked' ? causes.map(toCauseData) : [],
      log_command: mainFailure?.logCommand ?? null,
      passed: truncateNames(passed),
      missing: truncateNames(ci.missing),
      ignored: truncateNames(ignored),
      not_counted: truncateNames(uncounted),
      caveats,
    },
  };
}
