import { withRepoClient } from '../forge/client.ts';
import type { PullWatchParams } from '../forge/pull-context.ts';
import { checkPull } from '../forge/pull-watch.ts';
import { GITLAB_API } from '../gitlab/api.ts';
import { createGitlabForge } from '../gitlab/forge.ts';

export const check = (params: PullWatchParams): Promise<string> =>
  withRepoClient(params, GITLAB_API, (repo) => checkPull(createGitlabForge(repo), params));
