import { getGithubApi, GITHUB_HOST } from '../../src/contract/github.ts';
import type { ApiDialect, RepoClient } from '../forge/client.ts';

export const GITHUB_API: ApiDialect = {
  forgeName: 'GitHub',
  credentialName: 'github',
  headers: { accept: 'application/vnd.github+json', 'x-github-api-version': '2022-11-28' },
  repoPattern: /^[\w-]+\/(?!\.+$)[\w.-]+$/,
  repoFormat: 'OWNER/NAME',
  anonymousHint:
    'Heed looks only every few minutes, to stay within 60 requests an hour; `heed credential set github` makes it seconds',
  getRepoUrl(site, repo) {
    const { host, prefix } = getGithubApi(site);
    return `https://${host}${prefix}${repo}`;
  },
  explainStatus: (status, path, repo) =>
    status === 403 && path.includes('/check-runs')
      ? `The token cannot read check runs in ${repo} (HTTP status 403). Fine-grained tokens lack that permission; the operator can run \`heed credential set github --from-gh\``
      : undefined,
};

export const encodeRefPath = (ref: string): string => ref.split('/').map(encodeURIComponent).join('/');

export const formatRepoFlag = ({ host, name }: RepoClient): string =>
  `--repo ${host === GITHUB_HOST ? name : `${host}/${name}`}`;

/** `path` is relative to the repository. */
export const formatApiCommand = ({ host, name }: RepoClient, path: string): string =>
  `gh api repos/${name}${path} --hostname ${host}`;
