import { withRepoClient } from '../forge/client.ts';
import type { PullWatchParams } from '../forge/pull-context.ts';
import { checkPull } from '../forge/pull-watch.ts';
import { GITHUB_API } from '../github/api.ts';
import { createGithubForge } from '../github/forge.ts';

export const check = (params: PullWatchParams): Promise<string> =>
  withRepoClient(params, GITHUB_API, (repo) => checkPull(createGithubForge(repo), params));
