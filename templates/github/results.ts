// Converts GitHub's check runs, workflow runs and commit statuses. Makes no host calls until annotations are requested.
import type { RepoClient } from '../forge/client.ts';
import type { CiResult } from '../forge/forge.ts';
import { fetchAnnotationLines } from './annotations.ts';
import { formatApiCommand, formatRepoFlag } from './api.ts';
import { getEventRelevance } from './events.ts';

/** How long after its workflow run has completed an unfinished check run takes the run's conclusion. */
const ORPHANED_CHECK_TIMEOUT_MS = 300_000;

/** How long a cancelled job may continue after the duplicate that cancelled it has completed. */
const CANCELLATION_DELAY_MS = 60_000;

export interface CheckRun {
  id: number;
  name: string;
  head_sha?: string;
  status: string;
  conclusion: string | null;
  started_at?: string | null;
  completed_at: string | null;
  html_url: string | null;
  app?: { id: number; slug?: string } | null;
  check_suite?: { id: number } | null;
}

export interface WorkflowRun {
  id: number;
  name?: string | null;
  path?: string;
  display_title?: string;
  workflow_id: number;
  check_suite_id?: number;
  event: string;
  head_branch?: string | null;
  head_repository?: { full_name: string } | null;
  status: string | null;
  conclusion: string | null;
  run_attempt?: number;
  run_started_at?: string;
  updated_at: string;
  html_url: string;
}

export interface CommitStatus {
  id: number;
  context: string;
  state: string;
  target_url: string | null;
  updated_at: string;
}

export interface CommitChecks {
  runs: WorkflowRun[];
  checks: CheckRun[];
  statuses: CommitStatus[];
  /** The branch or tag under evaluation, if known. */
  ref: string | undefined;
  /** The ids of the runs that wait only for an environment's timer. */
  timedRunIds: number[];
}

type States = Record<string, CiResult['state']>;

const CONCLUSION_STATES: States = { success: 'succeeded', neutral: 'neutral', skipped: 'skipped' };
const UNFINISHED_STATES: States = { queued: 'queued', requested: 'queued', pending: 'queued', in_progress: 'running' };
const COMMIT_STATUS_STATES: States = { success: 'succeeded', pending: 'running', expected: 'running' };

/** An unknown conclusion fails. `waiting` and an unknown status are blocked. */
function getState({ status, conclusion }: CheckRun | WorkflowRun, isTimed: boolean): CiResult['state'] {
  if (status === 'completed') return conclusion === null ? 'running' : (CONCLUSION_STATES[conclusion] ?? 'failed');
  return status === 'waiting' && isTimed ? 'delayed' : (UNFINISHED_STATES[status ?? 'queued'] ?? 'blocked');
}

const getStatus = ({ status, conclusion }: CheckRun | WorkflowRun): string =>
  (status === 'completed' ? conclusion : status) ?? 'unknown';

/** Returns the entry with the highest id for each key. A skipped entry never replaces one that ran. */
function selectLatestByKey<T extends { id: number; conclusion?: string | null }>(
  entries: T[],
  getKey: (entry: T) => string,
): T[] {
  const getRank = (entry: T): number => Number(entry.conclusion !== 'skipped');
  return [
    ...new Map(
      entries.toSorted((a, b) => getRank(a) - getRank(b) || a.id - b.id).map((entry) => [getKey(entry), entry]),
    ).values(),
  ];
}

/** A run replaces only an earlier one with the same key. Runs for other refs, inputs or upstream runs do other work. */
function getRunKey({ id, workflow_id, event, head_branch, display_title }: WorkflowRun): string {
  if (event === 'workflow_run' || event.startsWith('deployment')) return String(id);
  return `${workflow_id} ${event} ${head_branch} ${event === 'workflow_dispatch' ? display_title : ''}`;
}

/** Concurrency groups cancel a run in favour of another of the same workflow, such as a push's for a pull request's. */
const isSameWorkflowAndRef = (a: WorkflowRun | undefined, b: WorkflowRun | undefined): boolean =>
  a?.workflow_id === b?.workflow_id && a?.head_branch === b?.head_branch;

/** Returns NaN for an unfinished entry. */
function getCompletionTime(entry: CheckRun | WorkflowRun): number {
  if (entry.status !== 'completed') return NaN;
  return Date.parse('workflow_id' in entry ? entry.updated_at : (entry.completed_at ?? ''));
}

/** A job that exceeds its timeout is `cancelled` too, so an entry that had already completed does not supersede it. */
function supersedesCancelled<T extends CheckRun | WorkflowRun>(entry: T, cancelled: T): boolean {
  const completedEarlier = getCompletionTime(cancelled) - getCompletionTime(entry) > CANCELLATION_DELAY_MS;
  return entry.conclusion !== 'cancelled' && entry.conclusion !== 'skipped' && !completedEarlier;
}

export const isActionsCheck = ({ app }: CheckRun): boolean => app?.slug === 'github-actions';

export const belongsToRun = (check: CheckRun, run: WorkflowRun): boolean =>
  run.check_suite_id !== undefined && run.check_suite_id === check.check_suite?.id;

/** GitHub sometimes leaves a check run unfinished after its workflow run has completed. */
function completeOrphanedCheck(check: CheckRun, run: WorkflowRun | undefined, serverTime: number): CheckRun {
  if (check.status === 'completed' || run?.status !== 'completed' || run.conclusion === 'action_required') return check;
  const runCompletedAt = Date.parse(run.updated_at);
  // A check run that started later belongs to a new attempt, which the cached list of runs does not show yet.
  if (Date.parse(check.started_at ?? '') > runCompletedAt) return check;
  if (check.conclusion === null && serverTime - runCompletedAt < ORPHANED_CHECK_TIMEOUT_MS) return check;
  const conclusion = check.conclusion ?? (run.conclusion === 'success' ? 'neutral' : run.conclusion);
  return { ...check, status: 'completed', conclusion, completed_at: run.updated_at };
}

function hasPendingRetry(check: CheckRun, run: WorkflowRun, runs: WorkflowRun[]): boolean {
  const isRetry = (other: WorkflowRun): boolean => {
    if (other === run)
      return (
        (run.run_attempt ?? 1) > 1 && !(Date.parse(run.run_started_at ?? '') < Date.parse(check.completed_at ?? ''))
      );
    if (check.conclusion === 'cancelled') return isSameWorkflowAndRef(other, run);
    return other.id > run.id && getRunKey(other) === getRunKey(run);
  };
  return runs.some((other) => other.status !== 'completed' && isRetry(other));
}

function describeRun(run: WorkflowRun, ref: string | undefined): Pick<CiResult, 'relevance' | 'origin'> {
  const { event, head_branch } = run;
  const relevance = getEventRelevance(event);
  // A `workflow_run` or `pull_request_target` run may report the default or base branch.
  const isOtherRef = relevance === 'direct' && ref !== undefined && (head_branch ?? ref) !== ref;
  return {
    relevance: isOtherRef ? 'other_ref' : relevance,
    origin: head_branch ? `${event} on ${head_branch}` : event,
  };
}

function getUnblockCommand(repo: RepoClient, run: WorkflowRun): string {
  return run.conclusion === 'action_required'
    ? `a maintainer approves the run: ${formatApiCommand(repo, `/actions/runs/${run.id}/approve`)} --method POST`
    : `gh run view ${run.id} ${formatRepoFlag(repo)}`;
}

const getRunName = (run: WorkflowRun): string => run.name ?? 'a workflow';

function buildCheckResults(repo: RepoClient, { runs, checks, ref, timedRunIds }: CommitChecks): CiResult[] {
  const findRun = (check: CheckRun) => runs.find((run) => belongsToRun(check, run));
  const latestRuns = selectLatestByKey(runs, getRunKey);
  const latestChecks = selectLatestByKey(
    checks.map((check) => completeOrphanedCheck(check, findRun(check), repo.oldestServerTime)),
    (check) => {
      const run = findRun(check);
      return `${check.app?.id} ${run && getRunKey(run)} ${check.name}`;
    },
  );
  return latestChecks.flatMap((check): CiResult[] => {
    const { id, name, app } = check;
    const run = findRun(check);
    const isReplacement = (other: CheckRun): boolean =>
      supersedesCancelled(other, check) &&
      other.name === name &&
      other.app?.id === app?.id &&
      isSameWorkflowAndRef(findRun(other), run);
    if (check.conclusion === 'cancelled' && ((run && !latestRuns.includes(run)) || latestChecks.some(isReplacement)))
      return [];
    const state = getState(check, run !== undefined && timedRunIds.includes(run.id));
    const isActions = run !== undefined || isActionsCheck(check);
    // `gh run view` returns no log until the workflow run has completed.
    const logCommand =
      run && run.status !== 'completed'
        ? formatApiCommand(repo, `/actions/jobs/${id}/logs`)
        : `gh run view --job ${id} --log-failed ${formatRepoFlag(repo)}`;
    return [
      {
        kind: 'job',
        id,
        name,
        groups: run ? [{ id: run.id, name: getRunName(run) }] : [],
        state: state === 'failed' && run && hasPendingRetry(check, run, runs) ? 'queued' : state,
        status: getStatus(check),
        ...(run ? describeRun(run, ref) : { relevance: 'direct' }),
        completedAt: Date.parse(check.completed_at ?? ''),
        url: check.html_url,
        appId: app?.id,
        unblockCommand: run && getUnblockCommand(repo, run),
        ...(isActions && { logCommand, log: { repo: repo.name, job: id } }),
        fetchAnnotations: () => fetchAnnotationLines(repo, id),
      },
    ];
  });
}

function buildRunResults(repo: RepoClient, { runs, ref, timedRunIds }: CommitChecks): CiResult[] {
  const latestRuns = selectLatestByKey(runs, getRunKey);
  const isDuplicate = (run: WorkflowRun): boolean =>
    run.conclusion === 'cancelled' &&
    runs.some((other) => isSameWorkflowAndRef(other, run) && supersedesCancelled(other, run));
  return runs
    .filter((run) => run.status !== 'completed' || (latestRuns.includes(run) && !isDuplicate(run)))
    .map((run) => ({
      kind: 'group',
      id: run.id,
      name: getRunName(run),
      groups: [],
      // A fork's run has the status `completed` while it waits for a maintainer's approval.
      state: run.conclusion === 'action_required' ? 'blocked' : getState(run, timedRunIds.includes(run.id)),
      status: getStatus(run),
      ...describeRun(run, ref),
      completedAt: Date.parse(run.updated_at),
      url: run.html_url,
      // A required workflow's path ends with its ref.
      workflowPath: run.path?.replace(/@.*/, '').replace(/^.*(?=\.github\/workflows\/)/, ''),
      unblockCommand: getUnblockCommand(repo, run),
      logCommand: `gh run view ${run.id} --log-failed ${formatRepoFlag(repo)}`,
    }));
}

const buildStatusResult = ({ id, context, state, target_url, updated_at }: CommitStatus): CiResult => ({
  kind: 'job',
  id,
  name: context,
  groups: [],
  state: COMMIT_STATUS_STATES[state] ?? 'failed',
  status: state,
  relevance: 'direct',
  completedAt: Date.parse(updated_at),
  url: target_url,
});

export function buildCiResults(repo: RepoClient, commitChecks: CommitChecks): CiResult[] {
  const { runs, checks, statuses } = commitChecks;
  const incidentalRuns = runs.filter(({ event }) => getEventRelevance(event) === 'incidental');
  const isIncidentalCheck = (check: CheckRun): boolean => incidentalRuns.some((run) => belongsToRun(check, run));
  // Incidental runs are converted separately, so that a scheduled run never supersedes a run triggered by a push.
  const partitions = [false, true].map((isIncidental) => ({
    ...commitChecks,
    runs: runs.filter((run) => incidentalRuns.includes(run) === isIncidental),
    checks: checks.filter((check) => isIncidentalCheck(check) === isIncidental),
  }));
  return [
    ...partitions.flatMap((partition) => [...buildCheckResults(repo, partition), ...buildRunResults(repo, partition)]),
    ...selectLatestByKey(statuses, ({ context }) => context).map(buildStatusResult),
  ];
}
