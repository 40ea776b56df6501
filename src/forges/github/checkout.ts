import { parseRemoteUrl } from '../../git/remotes.ts';
import type { CheckoutConventions } from '../checkout-conventions.ts';

export const GITHUB_CHECKOUT: CheckoutConventions = {
  hostAliasPattern: /^(ssh\.|www\.)?github(\.com)?([_-]\w+)?$/,
  pullRefPattern: /^refs\/pull\/(\d+)\/head$/,
  getRepoOverride({ GH_REPO: repo, GH_HOST: host }) {
    if (!repo) return undefined;
    // It is a URL, HOST/OWNER/NAME or OWNER/NAME.
    return parseRemoteUrl(repo) ?? { host: host || undefined, repo };
  },
  getCiJob: (env) => ({
    runId: env['GITHUB_ACTIONS'] && env['GITHUB_RUN_ID'],
    sha: env['GITHUB_SHA'],
    pullNumber: /^refs\/pull\/(\d+)\/merge$/.exec(env['GITHUB_REF'] ?? '')?.[1],
  }),
  getBranchOwner: (repo) => repo.split('/')[0] ?? repo,
};
