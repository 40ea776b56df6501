import { isLocalRevision } from '../../src/forges/local-revision.ts';
import { parsePullNumber } from '../../src/forges/pull-number.ts';
import { failWatch, resolveWatch, truncateText } from '../shared/report.ts';
import { saveState } from '../shared/state.ts';
import { deferForMergeability, evaluateCi, type CiParams } from './ci-evaluation.ts';
import { buildCiDetails, describeVerdict } from './ci-notice.ts';
import { abbreviateSha, type RepoParams } from './client.ts';
import type { Forge, Pull } from './forge.ts';
import {
  describeClosure,
  findPullByHead,
  formatPullName,
  isCommitId,
  PUSH_LAG_MS,
  resolveExpectedHead,
  stripOwnerPrefix,
} from './pulls.ts';
import { takeDueStalls, WAIT_AGAIN_HINT } from './stalls.ts';
import { loadWatchState } from './stored-state.ts';

export interface CiWatchParams extends RepoParams, CiParams {
  ref: string;
  head: string;
  branch: string;
}

interface State {
  /** The commit under evaluation, once resolved. */
  sha?: string;
  /** The pull request number, once it has been observed open with `sha` as its head. */
  number?: number | undefined;
}

interface Target {
  tip: string;
  pull: Pull | null;
  /** The branch or tag, for a commit without a pull request. */
  refName?: string | undefined;
}

/** Resolves `ref` to a commit and its pull request, if any, because a merge conflict prevents CI from starting. */
async function resolveTarget(forge: Forge, { ref, branch }: CiWatchParams, state: State): Promise<Target | null> {
  const pullNumber = parsePullNumber(ref);
  if (pullNumber) {
    const pull = await forge.fetchPull(Number(pullNumber));
    return pull && { tip: pull.sha, pull };
  }
  // A merge may delete the branch, so the stored pull request is fetched first.
  const storedPull = state.number ? await forge.fetchPull(state.number) : null;
  if (storedPull) return { tip: storedPull.sha, pull: storedPull };
  const sha = isCommitId(ref) && state.sha === ref ? ref : await forge.resolveRef(ref);
  if (!sha) return null;
  const isCommit = ref.length >= 7 && sha.startsWith(ref.toLowerCase());
  const refName = (isCommit ? stripOwnerPrefix(branch) : ref.replace(/^(refs\/)?(heads|tags)\//, '')) || undefined;
  const number = await findPullByHead(forge, sha, isCommit ? branch : refName);
  const pull = number ? await forge.fetchPull(number) : null;
  // Ignore a pull request that closed before the watch started, or whose head is not yet `sha`.
  return { tip: sha, refName, pull: pull?.state === 'open' && pull.sha === sha ? pull : null };
}

export async function checkCi(forge: Forge, params: CiWatchParams): Promise<string> {
  const { repo } = forge;
  const { ref, own_run } = params;
  if (isLocalRevision(ref)) return failWatch('ref is a revision that only a checkout can resolve. Give the commit SHA');
  const state = await loadWatchState<State>();
  const target = await resolveTarget(forge, params, state);
  if (!target)
    return repo.failNotFound(`${parsePullNumber(ref) ? forge.pullNoun : 'commit or branch'} ${truncateText(ref, 60)}`);
  const { tip, pull, refName } = target;
  const sha = state.sha ?? ((await resolveExpectedHead(forge, params, pull)) || tip);
  const subject = pull ? formatPullName(forge, pull.number) : repo.name;
  const failWithVerdict = (verdict: string, title: string, extraData = {}, lines: string[] = []) =>
    resolveWatch('failed', { title, lines, links: [pull?.url], data: { verdict, repo: repo.name, sha, ...extraData } });

  const hasPushLagElapsed = repo.oldestReadAt - state.openedAt > PUSH_LAG_MS;
  // GitLab reports no head until it has computed a merge request's diff, and none at all without a source branch.
  if (!tip) {
    if (hasPushLagElapsed || pull?.state !== 'open')
      return failWithVerdict('no_checks', `${subject} has no head commit`, {}, ['Next: push its source branch']);
    await saveState(state);
    return `waiting for the head of ${subject}`;
  }
  if (tip !== sha) {
    if (state.sha || hasPushLagElapsed)
      return failWithVerdict(
        'superseded',
        `The head in ${repo.name} is now ${abbreviateSha(tip)}, so there is no verdict on ${abbreviateSha(sha)}`,
        { head: tip },
      );
    await saveState(state);
    return `waiting for ${abbreviateSha(sha)} to become the head`;
  }

  const report = await (pull ? pull.fetchCiReport(own_run) : forge.fetchCiReport(sha, refName, own_run));
  // A merge updates the pull request, but starts no more jobs on its head.
  const pullUpdatedAt = pull?.state === 'open' ? pull.updatedAt : undefined;
  const options = { ...params, isDraft: pull?.isDraft ?? report?.isDraft, pullUpdatedAt };
  const ci = await evaluateCi(repo, sha, report, options, state.quietPeriod);
  await saveState({ ...state, sha, number: pull?.number, quietPeriod: ci.quietPeriod });
  const hasFailedJob = ci.verdict === 'failed' && ci.causes.length > 0;
  if (pull && !hasFailedJob) {
    // A merge with passing CI, such as an auto-merge, does not invalidate the verdict.
    if (pull.state === 'closed' || (pull.state === 'merged' && !ci.isPassing))
      return failWithVerdict(
        'closed',
        `${subject} ${describeClosure(pull)} before CI gave a verdict on ${abbreviateSha(sha)}`,
        { merged: pull.state === 'merged' },
      );
    if (pull.state === 'open' && pull.hasConflict)
      return failWithVerdict(
        'conflict',
        `${subject} has a conflict at ${abbreviateSha(sha)}, so its CI cannot be trusted to run`,
        {},
        [`Next: ${pull.commands.conflict}`],
      );
    if (ci.verdict !== 'pending' && (await deferForMergeability(repo, pull, ci)))
      return `${abbreviateSha(sha)}: waiting for ${repo.dialect.forgeName} to say whether there is a conflict`;
  }

  const isBlocked = ci.verdict === 'blocked';
  const stalls = isBlocked ? [{ key: ci.quietPeriod.fingerprint, graceMs: 0 }] : [];
  // A reopened watch is pending until its quiet period has elapsed again, and must not forget its stall meanwhile.
  const dueStalls = await takeDueStalls(repo, stalls, ci.verdict === 'pending');
  if (ci.verdict === 'pending' || (isBlocked && dueStalls.length === 0)) return `${abbreviateSha(sha)}: ${ci.summary}`;
  const { lines, links, data } = await buildCiDetails(repo, ci);
  const refLabel = pull?.branch ?? refName;
  return resolveWatch(ci.verdict === 'passed' ? 'met' : 'failed', {
    title: `${describeVerdict(ci)} in ${subject}: ${ci.summary}`,
    lines: [
      ...(!pull && refName ? [`Ref: ${truncateText(refName, 80)}`] : []),
      ...lines,
      ...(ci.verdict === 'skipped' && pull?.isDraft ? [`It is a draft. Next: ${pull.commands.draft}`] : []),
      ...(isBlocked ? [WAIT_AGAIN_HINT] : []),
    ],
    links: ci.verdict === 'passed' ? [pull?.url] : links,
    data: { ...data, number: pull?.number ?? null, ref: refLabel === undefined ? null : truncateText(refLabel, 255) },
  });
}
