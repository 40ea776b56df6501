import type { RepoClient } from '../forge/client.ts';
import type { Comment, ReviewThread } from '../forge/forge.ts';
import { findInterruption } from './interruptions.ts';

export interface User {
  id: number;
  username: string;
}

interface Note {
  id: number;
  body: string;
  author: User | null;
  system: boolean;
  resolvable: boolean;
  resolved?: boolean;
  position?: { new_path?: string; old_path?: string; new_line?: number | null; old_line?: number | null } | null;
}

interface GitlabDiscussion {
  id: string;
  notes: Note[];
}

/** A note does not say whether its author is a bot, but GitLab generates these names for tokens and service accounts. */
const BOT_USERNAME = /^((project|group)_\d+_bot|service_account_|GitLabDuo$)|[-_]bot$/;

/** `url` is the merge request's page. A system note is not a comment. */
export async function fetchNotes(repo: RepoClient, number: number, url: string) {
  const discussions = await repo.fetchList<GitlabDiscussion>(`/merge_requests/${number}/discussions`);
  const inlineComments: Comment[] = [];
  const comments: Comment[] = [];
  const unresolvedThreads: ReviewThread[] = [];
  for (const discussion of discussions) {
    const notes = discussion.notes.filter(({ system }) => !system);
    const { new_path, old_path, new_line, old_line } = notes[0]?.position ?? {};
    const path = new_path ?? old_path;
    const threadComments = notes.map(({ id, author, body }, index): Comment => ({
      id,
      author: author?.username,
      isBot: BOT_USERNAME.test(author?.username ?? ''),
      body,
      url: `${url}#note_${id}`,
      path,
      isReply: index > 0,
    }));
    for (const comment of threadComments) (path || comment.isReply ? inlineComments : comments).push(comment);
    const [firstComment] = threadComments;
    if (firstComment && notes.some(({ resolvable, resolved }) => resolvable && !resolved))
      unresolvedThreads.push({
        ...firstComment,
        id: discussion.id,
        path,
        line: new_line ?? old_line ?? undefined,
        isOutdated: false,
      });
  }
  const interruption = findInterruption(discussions.flatMap(({ notes }) => notes.filter(({ system }) => system)));
  return { inlineComments, comments, unresolvedThreads, interruption };
}
