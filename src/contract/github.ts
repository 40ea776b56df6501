// The GitHub scripts bundle this file, so it must have no imports.

export const GITHUB_HOST = 'github.com';

/** Returns the API host, the REST path prefix and the GraphQL path of a GitHub `site`. */
export function getGithubApi(site: string): { host: string; prefix: string; graphqlPath: string } {
  return site === GITHUB_HOST || site.endsWith('.ghe.com')
    ? { host: `api.${site}`, prefix: '/repos/', graphqlPath: '/graphql' }
    : { host: site, prefix: '/api/v3/repos/', graphqlPath: '/api/graphql' };
}
