import { buildActivityNotice, filterUnseen, type ActivityEvent } from '../forge/activity-events.ts';
import { withRepoClient, type RepoClient, type RepoParams } from '../forge/client.ts';
import { findBotEdits } from '../forge/comment-edits.ts';
import { loadReportedState, saveReportedState } from '../forge/stored-state.ts';
import { GITHUB_API } from '../github/api.ts';
import { fetchComments } from '../github/comments.ts';
import { truncateText, resolveWatch, reportChange } from '../shared/report.ts';

interface Params extends RepoParams {
  number: number;
  until: 'activity' | 'closed';
  repeat: 'no' | 'yes';
}

interface Issue {
  state: 'open' | 'closed';
  state_reason?: string | null;
  labels?: (string | { name?: string })[];
  html_url: string;
}

async function checkIssue(repo: RepoClient, { number, until, repeat }: Params): Promise<string> {
  const issue = await repo.fetchOptional<Issue>(`/issues/${number}`, { absentStatuses: [404, 410] });
  if (!issue) return repo.failNotFound(`issue #${number}`);
  const { state, html_url } = issue;
  const subject = `${repo.name}#${number}`;
  const data = { repo: repo.name, number, state, reason: issue.state_reason ?? null };
  if (until === 'closed')
    return state === 'closed'
      ? resolveWatch('met', { title: `${subject} is closed`, links: [html_url], data })
      : `${subject} is open`;

  const labels = (issue.labels ?? [])
    .map((label) => (typeof label === 'string' ? label : (label.name ?? '')))
    .toSorted()
    .join(', ');
  const previous = (await loadReportedState<{ state: string; labels: string }>()) ?? { state, labels };
  const comments = await fetchComments(repo, `/issues/${number}/comments`);
  const { unseen, markSeen } = await filterUnseen('comments', comments);
  const edits = await findBotEdits(repo, comments, state);
  const events: ActivityEvent[] = [];
  if (previous.state !== state) {
    const kind = state === 'open' ? 'reopened' : 'closed';
    events.push({ kind, description: `was ${kind}` });
  }
  if (previous.labels !== labels)
    events.push({ kind: 'labels', description: 'its labels changed', lines: [truncateText(labels, 300)] });
  for (const comment of unseen) events.push({ kind: 'comment', description: 'commented', comment });
  events.push(...edits.events);
  const title = events.length > 0 && (await reportChange(repeat, buildActivityNotice(subject, events, html_url, data)));
  await markSeen();
  await edits.markSeen();
  await saveReportedState({ state, labels });
  return title || `${subject} is ${state}`;
}

export const check = (params: Params): Promise<string> =>
  withRepoClient(params, GITHUB_API, (repo) => checkIssue(repo, params));
