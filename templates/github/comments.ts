import type { RepoClient } from '../forge/client.ts';
import type { Comment } from '../forge/forge.ts';

/** An issue comment, an inline comment or a review. */
interface GithubComment {
  id: number;
  user: { login: string; type?: string } | null;
  author_association?: string;
  body?: string | null;
  html_url: string;
  state?: string;
  commit_id?: string | null;
  path?: string;
  in_reply_to_id?: number;
}

/** Omits reviews that have not been submitted. */
export async function fetchComments(repo: RepoClient, path: string): Promise<Comment[]> {
  return (await repo.fetchList<GithubComment>(path))
    .filter(({ state }) => state !== 'PENDING')
    .map((comment) => ({
      id: comment.id,
      author: comment.user?.login,
      association: comment.author_association,
      isBot: comment.user?.type === 'Bot',
      body: comment.body ?? '',
      url: comment.html_url,
      state: comment.state,
      commit: comment.commit_id ?? undefined,
      path: comment.path,
      isReply: comment.in_reply_to_id !== undefined,
    }));
}
