// The rules of a CI verdict, for every forge. Makes no host calls.
import { formatCount } from '../shared/report.ts';
import type { CiSelection } from './ci-selection.ts';
import type { CiResult } from './forge.ts';

/** How long results must be unchanged before CI passes. A fast check can complete before the other jobs are listed. */
export const QUIET_PERIOD_MS = 20_000;

/** How long to wait for the first check, or for a required check, to appear. */
const CI_START_TIMEOUT_MS = 180_000;

/** How long results may be unchanged while a job has no runner, and while one runs. Hosted jobs end within 6 hours. */
const QUEUED_TIMEOUT_HOURS = 2;
const RUNNING_TIMEOUT_HOURS = 6;
const HOUR_MS = 3_600_000;

export interface CiTiming {
  /** How long this watch has observed the same results. */
  unchangedMs: number;
  /** Like `unchangedMs`, or the time since the last result or update of the pull request if that is longer. */
  quietMs: number;
}

export interface CiDecision {
  verdict: 'pending' | 'passed' | 'failed' | 'blocked' | 'skipped' | 'no_checks';
  /** Trusted text: it contains no job's name. */
  summary: string;
  /** The results that caused a `failed` or `blocked` verdict. */
  causes: CiResult[];
  /** The verdict is `passed`, or will be when the quiet period has elapsed. */
  isPassing: boolean;
  /** A job is queued or running. */
  isActive?: true;
  /** When a pending verdict changes if the results do not. */
  recheckInMs?: number;
}

const isActive = ({ state }: CiResult): boolean => ['queued', 'running', 'delayed'].includes(state);
const isUnfinished = (result: CiResult): boolean => isActive(result) || result.state === 'blocked';
const isFailed = ({ state }: CiResult): boolean => state === 'failed';
const isJob = ({ kind }: CiResult): boolean => kind === 'job';

const listMembers = (group: CiResult, results: CiResult[]): CiResult[] =>
  results.filter(({ groups }) => groups.some(({ id }) => id === group.id));

/** Whether only excluded members account for the failed, delayed or blocked state of `group`. */
function isExplainedByExcluded(group: CiResult, { included, excluded }: CiSelection): boolean {
  if (isJob(group)) return false;
  if (isFailed(group)) return listMembers(group, excluded).some(isFailed);
  const hasUnfinishedMember = (results: CiResult[]): boolean => listMembers(group, results).some(isUnfinished);
  const isHeld = group.state === 'blocked' || group.state === 'delayed';
  // A nested group is assessed separately.
  return isHeld && hasUnfinishedMember(excluded) && !hasUnfinishedMember(included.filter(isJob));
}

/** A group is named only if none of `results` is a job. */
const selectJobsOrGroups = (results: CiResult[]): CiResult[] => (results.some(isJob) ? results.filter(isJob) : results);

const buildDecision = (verdict: CiDecision['verdict'], summary: string, causes: CiResult[] = []): CiDecision => ({
  verdict,
  summary,
  causes,
  isPassing: verdict === 'passed',
});

/** Returns `decision` if `remainingMs` has run out, and otherwise a pending one. */
const buildTimedDecision = (decision: CiDecision, remainingMs: number, summary: string): CiDecision =>
  remainingMs <= 0 ? decision : { ...decision, verdict: 'pending', summary, causes: [], recheckInMs: remainingMs };

const buildFailure = (failures: CiResult[]): CiDecision =>
  buildDecision('failed', `${formatCount(failures.length, 'check')} failed`, failures);

function decideWhileActive(results: CiResult[], { unchangedMs }: CiTiming): CiDecision {
  const active = selectJobsOrGroups(results.filter(isActive));
  const isRunning = active.some(({ state }) => state !== 'queued');
  const timeoutHours = isRunning ? RUNNING_TIMEOUT_HOURS : QUEUED_TIMEOUT_HOURS;
  if (unchangedMs >= timeoutHours * HOUR_MS) {
    const summary = `${formatCount(active.length, 'check')} did not ${isRunning ? 'finish' : 'start'} in ${timeoutHours} hours`;
    return buildDecision('blocked', summary, active);
  }
  const jobs = results.filter(isJob);
  const passedCount = jobs.filter(({ state }) => state === 'succeeded').length;
  const summary = `${passedCount} of ${formatCount(jobs.length, 'check')} passed so far, and more are running`;
  return { ...buildDecision('pending', summary), isActive: true };
}

export function decideVerdict(selection: CiSelection, timing: CiTiming): CiDecision {
  const { included, excluded, evidence, missing, isEveryMissingListed } = selection;
  const results = included.filter((result) => !isExplainedByExcluded(result, selection));
  const failures = selectJobsOrGroups(results.filter(isFailed));
  // A group's failure can be listed before that of its job, which is more useful.
  const certainFailures = failures.filter(
    (failure) => isJob(failure) || listMembers(failure, [...included, ...excluded]).length === 0,
  );
  if (certainFailures.length > 0) return buildFailure(certainFailures);
  if (results.some(isActive)) return decideWhileActive(results, timing);

  const deferUntilQuiet = (decision: CiDecision): CiDecision =>
    buildTimedDecision(
      decision,
      QUIET_PERIOD_MS - timing.quietMs,
      'no check is running; waiting to be sure that no more appear',
    );
  if (failures.length > 0) return deferUntilQuiet(buildFailure(failures));
  const blocked = selectJobsOrGroups(results.filter(isUnfinished));
  if (blocked.length > 0)
    return deferUntilQuiet(
      buildDecision('blocked', `${formatCount(blocked.length, 'check')} cannot continue until somebody acts`, blocked),
    );
  // The jobs that come after an ignored one do not run if it fails.
  const failedGroupIds = new Set(excluded.filter(isFailed).flatMap(({ groups }) => groups.map(({ id }) => id)));
  const preventedCount = results.filter(
    (result) => isJob(result) && result.state === 'skipped' && result.groups.some(({ id }) => failedGroupIds.has(id)),
  ).length;
  if (preventedCount > 0)
    return deferUntilQuiet(
      buildDecision(
        'skipped',
        `${formatCount(preventedCount, 'check')} did not run in a pipeline whose ignored job failed`,
      ),
    );
  if (evidence.length > 0 && missing.length === 0)
    return deferUntilQuiet(buildDecision('passed', `${formatCount(evidence.length, 'check')} passed`));

  const wasSkipped = results.some(({ state, relevance }) => state === 'skipped' && relevance === 'direct');
  const missingCount = formatCount(missing.length, 'required check');
  if (missing.length > 0 && isEveryMissingListed)
    return deferUntilQuiet(buildDecision('skipped', `${missingCount} did not run to success`));
  if (missing.length === 0 && wasSkipped) return deferUntilQuiet(buildDecision('skipped', 'no job ran and succeeded'));

  const deferUntilStartTimeout = (decision: CiDecision, summary: string): CiDecision =>
    buildTimedDecision(decision, CI_START_TIMEOUT_MS - timing.unchangedMs, summary);
  if (!results.some(isJob))
    return deferUntilStartTimeout(buildDecision('no_checks', 'no check has appeared'), 'no check has appeared yet');
  return missing.length > 0
    ? deferUntilStartTimeout(
        buildDecision('failed', `${missingCount} never appeared`),
        `waiting for ${missingCount} to appear`,
      )
    : deferUntilStartTimeout(
        buildDecision('no_checks', 'no job tested this commit on this ref; name one in `required` to count it'),
        'no job has tested this commit on this ref yet',
      );
}
