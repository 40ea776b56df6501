import type { RepoClient } from '../forge/client.ts';

/** Returns when `sha` last became the head, or Infinity if the newest diff version has another. */
export async function fetchHeadSince(repo: RepoClient, number: number, sha: string): Promise<number> {
  const path = `/merge_requests/${number}/versions`;
  const versions = await repo.fetchList<{ id: number; head_commit_sha: string; created_at: string }>(path);
  let headSince = Infinity;
  for (const { head_commit_sha, created_at } of versions.toSorted((a, b) => b.id - a.id)) {
    if (head_commit_sha !== sha) break;
    headSince = Date.parse(created_at);
  }
  return headSince;
}
