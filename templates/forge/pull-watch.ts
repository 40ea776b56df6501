import { failWatch, resolveWatch, truncateText } from '../shared/report.ts';
import { saveState } from '../shared/state.ts';
import { evaluateCi } from './ci-evaluation.ts';
import { abbreviateSha } from './client.ts';
import type { Forge } from './forge.ts';
import { reportActivity } from './pull-activity.ts';
import type { PullContext, PullWatchParams } from './pull-context.ts';
import { checkOpenPull, resolveClosedPull } from './pull-outcome.ts';
import { checkReviewed } from './pull-review.ts';
import {
  describeClosure,
  findPullByBranch,
  findPullByHead,
  formatPullName,
  isCommitId,
  PUSH_LAG_MS,
  resolveExpectedHead,
} from './pulls.ts';
import { takeDueStalls, WAIT_AGAIN_HINT } from './stalls.ts';
import { loadWatchState } from './stored-state.ts';

const NO_PULL_STALL = { key: 'no_pull', graceMs: 600_000 };

interface State {
  number?: number;
  /** The head commit SHA, and when this watch first observed it. */
  sha?: string;
  since?: number;
}

async function reportMissingPull(forge: Forge, branch: string, head: string): Promise<string> {
  const { repo, pullNoun } = forge;
  // The empty path is the repository itself.
  if (trigger.first && !(await repo.fetchOptional(''))) return repo.failNotFound(`${pullNoun}s`);
  const source = truncateText(branch || abbreviateSha(head), 80);
  if ((await takeDueStalls(repo, [NO_PULL_STALL])).length === 0)
    return `${repo.name} has no ${pullNoun} for ${source} yet`;
  return resolveWatch('failed', {
    title: `${repo.name} still has no such ${pullNoun}`,
    lines: [`None is from ${source}. Next: ${forge.createPullCommand}`, WAIT_AGAIN_HINT],
    data: { repo: repo.name, reason: NO_PULL_STALL.key },
  });
}

function findParamError({ until, number, branch, head, commit }: PullWatchParams): string | undefined {
  if (until === 'reviewed' && !isCommitId(commit))
    return 'until reviewed requires commit, a full commit SHA of 40 or 64 hex digits';
  if (until !== 'reviewed' && commit) return `commit is only for until reviewed; use head with until ${until}`;
  if (head && commit && head !== commit) return 'head and commit differ; omit head';
  if (!number && !branch && !head && !commit) return 'one of number, branch and head is required';
  return head && !isCommitId(head) ? 'head must be a full commit SHA of 40 or 64 hex digits' : undefined;
}

function checkCondition(context: PullContext, params: PullWatchParams): Promise<string> {
  if (params.until === 'activity') return reportActivity(context, params);
  if (params.until === 'reviewed') return checkReviewed(context);
  return context.pull.state === 'open' ? checkOpenPull(context, params) : resolveClosedPull(context, params);
}

export async function checkPull(forge: Forge, params: PullWatchParams): Promise<string> {
  const { repo } = forge;
  const { until, branch, commit } = params;
  const paramError = findParamError(params);
  if (paramError) return failWatch(paramError);
  const head = commit || params.head;
  const state = await loadWatchState<State>();
  const number =
    params.number ||
    state.number ||
    (branch ? await findPullByBranch(forge, branch, head) : await findPullByHead(forge, head));
  if (!number) {
    await saveState(state);
    return reportMissingPull(forge, branch, head);
  }
  const pull = await forge.fetchPull(number);
  if (!pull) return repo.failNotFound(`${forge.pullNoun} ${forge.pullSigil}${number}`);
  const subject = formatPullName(forge, number);
  const { sha } = pull;
  const isOpen = pull.state === 'open';
  const noticeFields = { links: [pull.url], data: { repo: repo.name, number, sha, merged: pull.state === 'merged' } };

  const expectedBases = params.base.split('\n').filter(Boolean);
  if (expectedBases.length > 0 && !expectedBases.includes(pull.baseBranch))
    return resolveWatch('failed', {
      ...noticeFields,
      title: `${subject} has another target branch than expected`,
      lines: [`Its target is ${pull.baseBranch}, not ${expectedBases.join(' or ')}.`],
    });
  if (until === 'closed')
    return isOpen
      ? `${subject} is open`
      : resolveWatch('met', { ...noticeFields, title: `${subject} ${describeClosure(pull)}` });
  const isUnexpectedHead = Boolean(commit || (await resolveExpectedHead(forge, params, pull))) && sha !== head;
  // An activity watch requires `head` only until it has observed it, and then follows later pushes.
  const acceptsAnyHead = until === 'activity' && Boolean(state.sha);
  if (isUnexpectedHead && !acceptsAnyHead) {
    const mayBePushLag = !state.sha && isOpen && repo.oldestReadAt - state.openedAt <= PUSH_LAG_MS;
    if (!mayBePushLag)
      return resolveWatch('failed', {
        ...noticeFields,
        title: `${subject} ${isOpen ? 'is' : describeClosure(pull)} at ${abbreviateSha(sha)}, not ${abbreviateSha(head)}`,
      });
    await saveState(state);
    return `waiting for ${abbreviateSha(head)} to become the head of ${subject}`;
  }

  const headSince = state.sha === sha ? (state.since ?? 0) : Date.now();
  let { quietPeriod } = state;
  const context: PullContext = {
    repo,
    pull,
    subject,
    getHeadAgeMs: () => repo.oldestReadAt - headSince,
    async evaluateCi(ignoresOptionalChecks) {
      // An activity watch needs its baseline on the first check, and reports later jobs anyway.
      const pullUpdatedAt = until === 'activity' ? undefined : pull.updatedAt;
      const options = { ...params, isDraft: pull.isDraft, ignoresOptionalChecks, pullUpdatedAt };
      const ci = await evaluateCi(repo, sha, await pull.fetchCiReport(params.own_run), options, state.quietPeriod);
      quietPeriod = ci.quietPeriod;
      return ci;
    },
  };
  const result = await checkCondition(context, params);
  await saveState({ ...state, number, sha, since: headSince, quietPeriod });
  return result;
}
