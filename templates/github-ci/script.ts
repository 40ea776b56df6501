import { checkCi, type CiWatchParams } from '../forge/ci-watch.ts';
import { withRepoClient } from '../forge/client.ts';
import { GITHUB_API } from '../github/api.ts';
import { createGithubForge } from '../github/forge.ts';

export const check = (params: CiWatchParams): Promise<string> =>
  withRepoClient(params, GITHUB_API, (repo) => checkCi(createGithubForge(repo), params));
