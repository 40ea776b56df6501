import { getGitlabApi, GITLAB_HOST } from '../../src/contract/gitlab.ts';
import type { ApiDialect, RepoClient } from '../forge/client.ts';

export const GITLAB_API: ApiDialect = {
  forgeName: 'GitLab',
  credentialName: 'gitlab',
  headers: { accept: 'application/json' },
  repoPattern: /^\w[\w.-]*(\/(?!\.+(\/|$))[\w.-]+)+$/,
  repoFormat: 'GROUP/PROJECT',
  anonymousHint: 'only what is public can be read; `heed credential set gitlab` adds one',
  getRepoUrl(site, repo) {
    const { host, prefix } = getGitlabApi(site);
    return `https://${host}${prefix}${encodeURIComponent(repo)}`;
  },
  explainStatus: (status, path, repo) =>
    status === 403
      ? `GitLab denied access to ${repo}${path.split('?')[0]} (HTTP status 403). The token needs the scope read_api and the role Reporter; a CI job token cannot read pipelines`
      : undefined,
};

export const formatRepoFlag = ({ host }: RepoClient, repo: string): string =>
  `--repo ${host === GITLAB_HOST ? repo : `https://${host}/${repo}`}`;
