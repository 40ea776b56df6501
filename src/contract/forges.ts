import { getGithubApi, GITHUB_HOST } from './github.ts';
import { getGitlabApi, GITLAB_HOST } from './gitlab.ts';

export const FORGE_NAMES = ['github', 'gitlab'] as const;
export type ForgeName = (typeof FORGE_NAMES)[number];

/** The names that stand for the template of a checkout's forge. */
export type TemplateAlias = 'ci' | 'pr';

interface ForgeDefinition {
  label: string;
  defaultSite: string;
  /** The default of `--from-env`. */
  tokenVariable: string;
  /** Groups nest, and the API takes a repository's whole path as one percent-encoded segment. */
  hasNestedPaths: boolean;
  templates: Record<TemplateAlias, string>;
  getApi(site: string): { host: string; prefix: string; graphqlPath: string };
}

export const FORGES: Record<ForgeName, ForgeDefinition> = {
  github: {
    label: 'GitHub',
    defaultSite: GITHUB_HOST,
    tokenVariable: 'GH_TOKEN',
    hasNestedPaths: false,
    templates: { ci: 'github-ci', pr: 'github-pr' },
    getApi: getGithubApi,
  },
  gitlab: {
    label: 'GitLab',
    defaultSite: GITLAB_HOST,
    tokenVariable: 'GITLAB_TOKEN',
    hasNestedPaths: true,
    templates: { ci: 'gitlab-ci', pr: 'gitlab-mr' },
    getApi: getGitlabApi,
  },
};

export const ADD_SITE_HINT = 'A person adds a self-managed site with `heed credential set github|gitlab --host HOST`.';

/** One installation of a forge. */
export interface ForgeSite {
  forge: ForgeName;
  site: string;
}

export const getWebhookCredentialName = (forge: ForgeName): string => `${forge}-webhook`;

export const getSiteCredentialName = ({ forge, site }: ForgeSite): string =>
  site === FORGES[forge].defaultSite ? forge : `${forge}:${site}`;

/** The inverse of `getSiteCredentialName`. Returns undefined for a credential that is not a forge's token. */
export function parseCredentialSite(name: string): ForgeSite | undefined {
  const forge = FORGE_NAMES.find((forgeName) => name === forgeName || name.startsWith(`${forgeName}:`));
  return forge && { forge, site: name === forge ? FORGES[forge].defaultSite : name.slice(forge.length + 1) };
}

/** Returns the API path of `repo`. */
export const getRepoApiPath = ({ forge, site }: ForgeSite, repo: string): string =>
  FORGES[forge].getApi(site).prefix + (FORGES[forge].hasNestedPaths ? encodeURIComponent(repo) : repo);
