import type { RepoClient } from '../forge/client.ts';
import type { CiReport } from '../forge/forge.ts';
import { createUnreadableError } from '../shared/errors.ts';
import type { BranchRules } from './branch-rules.ts';
import {
  belongsToRun,
  buildCiResults,
  isActionsCheck,
  type CheckRun,
  type CommitStatus,
  type WorkflowRun,
} from './results.ts';

/**
 * Fetches `field` from every page. Returns undefined for an absent status, and null unless the number of unique ids
 * equals each page's `total_count`.
 */
async function fetchCompleteList<T extends { id: number }>(
  repo: RepoClient,
  path: string,
  field: string,
  absentStatuses: number[] = [],
): Promise<T[] | null | undefined> {
  const { items, pages } = await repo.fetchPages(path, (page: Record<string, unknown>) => page[field] as T[], {
    absentStatuses,
  });
  if (pages.length === 0) return undefined;
  const uniqueCount = new Set(items.map(({ id }) => id)).size;
  return pages.every((page) => page['total_count'] === uniqueCount) ? items : null;
}

/** The endpoint returns 404 on a server without GitHub Actions. */
export const fetchWorkflowRuns = (repo: RepoClient, sha: string): Promise<WorkflowRun[] | null | undefined> =>
  fetchCompleteList<WorkflowRun>(repo, `/actions/runs?head_sha=${sha}`, 'workflow_runs', [404]);

/** Whether a waiting run needs no reviewer: a wait timer or an app releases it. */
async function isWaitingForTimer(repo: RepoClient, { id }: WorkflowRun): Promise<boolean> {
  const deployments = await repo.fetchOptional<{ reviewers: unknown[] }[]>(`/actions/runs/${id}/pending_deployments`, {
    absentStatuses: [403, 404],
  });
  return deployments !== null && deployments.every(({ reviewers }) => reviewers.length === 0);
}

/** Returns every CI result for `sha` except those of `ownRunId`, or null if a list changed during pagination. */
export async function fetchCiReport(
  repo: RepoClient,
  { sha, ref, ownRunId }: { sha: string; ref: string | undefined; ownRunId: string },
  pendingRules: Promise<BranchRules>,
): Promise<CiReport | null> {
  const [listedRuns, allChecks, statuses, { requirements, caveats }] = await Promise.all([
    fetchWorkflowRuns(repo, sha),
    fetchCompleteList<CheckRun>(repo, `/commits/${sha}/check-runs`, 'check_runs'),
    fetchCompleteList<CommitStatus>(repo, `/commits/${sha}/status`, 'statuses'),
    pendingRules,
  ]);
  if (listedRuns === null || !allChecks || !statuses) return null;
  // Only a job's run says what triggered it, and whether more jobs will follow.
  if (!listedRuns && allChecks.some(isActionsCheck))
    throw createUnreadableError(
      `GitHub returned HTTP status 404 for the workflow runs of ${repo.name}, although it lists their jobs`,
    );
  const allRuns = listedRuns ?? [];
  const ownRun = allRuns.find((run) => String(run.id) === ownRunId);
  const runs = allRuns.filter((run) => run !== ownRun);
  const ownChecks = allChecks.filter(
    (check) =>
      ownRunId !== '' && ((ownRun && belongsToRun(check, ownRun)) || check.html_url?.includes(`/runs/${ownRunId}/`)),
  );
  const checks = allChecks.filter((check) => (check.head_sha ?? sha) === sha && !ownChecks.includes(check));
  const timedRunIds: number[] = [];
  for (const run of runs)
    if (run.status === 'waiting' && (await isWaitingForTimer(repo, run))) timedRunIds.push(run.id);
  const ownNames = [...ownChecks.map(({ name }) => name), ownRun?.path];
  return {
    results: buildCiResults(repo, { runs, checks, statuses, ref, timedRunIds }),
    // The asking run cannot finish before this watch does.
    requirements: requirements.filter(({ name }) => !ownNames.includes(name)),
    caveats,
  };
}
