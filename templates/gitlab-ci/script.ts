import { checkCi, type CiWatchParams } from '../forge/ci-watch.ts';
import { withRepoClient } from '../forge/client.ts';
import { GITLAB_API } from '../gitlab/api.ts';
import { createGitlabForge } from '../gitlab/forge.ts';

export const check = (params: CiWatchParams): Promise<string> =>
  withRepoClient(params, GITLAB_API, (repo) => checkCi(createGitlabForge(repo), params));
