import { truncateText } from '../shared/report.ts';
import type { ActivityEvent } from './activity-events.ts';
import { BLOCKER_RULES } from './blockers.ts';
import type { CiEvaluation } from './ci-evaluation.ts';
import { buildCiDetails, describeVerdict } from './ci-notice.ts';
import { abbreviateSha, type RepoClient } from './client.ts';
import type { Blocker, Pull } from './forge.ts';
import { describeClosure } from './pulls.ts';

export const buildClosureEvent = (pull: Pull): ActivityEvent => ({
  kind: pull.state,
  description: describeClosure(pull),
  // A stacked pull request is merged into another one's branch.
  lines: pull.state === 'merged' ? [`Target branch: ${truncateText(pull.baseBranch, 80)}`] : [],
});

export const buildCiEvent = async (repo: RepoClient, ci: CiEvaluation): Promise<ActivityEvent> => ({
  kind: 'ci',
  description: describeVerdict(ci),
  ...(await buildCiDetails(repo, ci)),
});

export function buildBlockerEvent({ sha, commands }: Pull, { kind, detail }: Blocker): ActivityEvent {
  const command = commands[kind];
  return {
    kind,
    description: BLOCKER_RULES[kind].description + (kind === 'conflict' ? ` at ${abbreviateSha(sha)}` : ''),
    lines: [...(detail ? [`Reason: ${truncateText(detail, 160)}`] : []), ...(command ? [`Next: ${command}`] : [])],
  };
}
