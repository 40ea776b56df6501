import { createUnreadableError } from '../shared/errors.ts';
import { selectResults, type CiSelection, type SelectionOptions } from './ci-selection.ts';
import { decideVerdict, QUIET_PERIOD_MS, type CiDecision } from './ci-verdict.ts';
import type { RepoClient } from './client.ts';
import type { CiReport, CiResult, Pull } from './forge.ts';

export interface CiParams {
  required: string;
  ignore: string;
  own_run: string;
}

/** Stored in `kv`. `fingerprint` is a hash of the CI results, and `since` is when it was first observed. */
export interface QuietPeriod {
  fingerprint: string;
  since: number;
}

export interface CiEvaluation extends CiDecision, CiSelection {
  sha: string;
  caveats: string[];
  quietPeriod: QuietPeriod;
}

interface EvaluationOptions extends SelectionOptions {
  /** Opening a pull request, ending its draft or labelling it starts jobs that are listed some seconds later. */
  pullUpdatedAt?: number | undefined;
}

const EMPTY_REPORT: CiReport = { results: [], requirements: [], caveats: [] };

/** How long the forge's list of checks may disagree with its own count. */
const INCOMPLETE_LIST_TIMEOUT_MS = 600_000;

function decideIncomplete(unchangedMs: number): CiDecision {
  if (unchangedMs >= INCOMPLETE_LIST_TIMEOUT_MS)
    throw createUnreadableError('The list of checks has disagreed with its total for 10 minutes');
  return { verdict: 'pending', summary: 'the list of checks is changing', causes: [], isPassing: false };
}

/** The commit's results are old if it was tested on another ref, but a push to this ref starts runs that are listed later. */
const isAwaitingRunOnRef = (results: CiResult[]): boolean =>
  results.some(({ relevance }) => relevance === 'other_ref') &&
  !results.some(({ kind, relevance }) => kind === 'group' && relevance === 'direct');

/** Durations end at `repo.oldestReadAt`, so that a cached response cannot overstate the quiet period. */
export async function evaluateCi(
  repo: RepoClient,
  sha: string,
  report: CiReport | null,
  options: EvaluationOptions,
  previous: QuietPeriod | undefined,
): Promise<CiEvaluation> {
  const selection = selectResults(report ?? EMPTY_REPORT, options);
  const { included } = selection;
  const fingerprint = await text.hash(`${sha} ${report && included.map(({ id, state }) => `${id} ${state}`).join()}`);
  const quietPeriod = previous?.fingerprint === fingerprint ? previous : { fingerprint, since: Date.now() };
  const unchangedMs = repo.oldestReadAt - quietPeriod.since;
  const lastCompletedAt = included.length > 0 ? Math.max(...included.map(({ completedAt }) => completedAt)) : NaN;
  const lastChangedAt = Math.max(lastCompletedAt, options.pullUpdatedAt || 0);
  const sinceLastChangeMs = Math.min(repo.oldestReadAt, repo.oldestServerTime) - lastChangedAt || 0;
  const quietMs = isAwaitingRunOnRef(included) ? unchangedMs : Math.max(unchangedMs, sinceLastChangeMs);
  const timing = { unchangedMs, quietMs };
  const decision = report ? decideVerdict(selection, timing) : decideIncomplete(unchangedMs);
  if (decision.recheckInMs !== undefined) await repo.scheduleRecheck(decision.recheckInMs);
  return { ...selection, ...decision, sha, caveats: report?.caveats ?? [], quietPeriod };
}

/**
 * Returns true and schedules a recheck while `pull.hasConflict` is null, for up to QUIET_PERIOD_MS. On a conflicted pull
 * request, the passing checks may be only those of bots.
 */
export async function deferForMergeability(repo: RepoClient, pull: Pull, ci: CiEvaluation): Promise<boolean> {
  const remainingMs = ci.quietPeriod.since + QUIET_PERIOD_MS - repo.oldestReadAt;
  if (pull.state !== 'open' || pull.hasConflict !== null || remainingMs <= 0) return false;
  await repo.scheduleRecheck(remainingMs);
  return true;
}
