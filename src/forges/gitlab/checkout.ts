import { parseRemoteUrl } from '../../git/remotes.ts';
import type { CheckoutConventions } from '../checkout-conventions.ts';

export const GITLAB_CHECKOUT: CheckoutConventions = {
  hostAliasPattern: /^(altssh\.|www\.)?gitlab(\.com)?([_-]\w+)?$/,
  pullRefPattern: /^refs\/merge-requests\/(\d+)\/head$/,
  getRepoOverride({ GITLAB_REPO: repo, GITLAB_HOST: host }) {
    if (!repo) return undefined;
    const remote = repo.includes(':') ? parseRemoteUrl(repo) : undefined;
    return remote ?? { host: host?.replace(/^https?:\/\/|\/$/g, '') || undefined, repo };
  },
  getCiJob: (env) => ({
    runId: env['GITLAB_CI'] && env['CI_PIPELINE_ID'],
    sha: env['CI_COMMIT_SHA'],
    pullNumber: env['CI_MERGE_REQUEST_IID'],
  }),
  // A fork can have another name than its upstream project, so its whole path identifies it.
  getBranchOwner: (repo) => repo,
};
