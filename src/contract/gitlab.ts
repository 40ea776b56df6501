// The GitLab scripts bundle this file, so it must have no imports.

export const GITLAB_HOST = 'gitlab.com';

/** Returns the API host, the REST path prefix and the GraphQL path of a GitLab `site`. */
export const getGitlabApi = (site: string): { host: string; prefix: string; graphqlPath: string } => ({
  host: site,
  prefix: '/api/v4/projects/',
  graphqlPath: '/api/graphql',
});
