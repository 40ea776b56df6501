// Validates the requests that the GitLab mock has answered, and its replies, against gitlab-schema.js.
// It does not cover headers, or the status and body of an error or redirect.
import { createExchangeValidator, findGraphqlViolation } from './forge-validation.js';
import { GITLAB_ENDPOINTS, GITLAB_GRAPHQL_TYPES } from './gitlab-schema.js';

const ROUTES = Object.keys(GITLAB_ENDPOINTS).map((template) => ({
  template,
  pattern: new RegExp(`^/api/v4/projects/[^/]+${template.replace('{id}', '\\d+').replace('{ref}', '[^/]+')}$`),
}));

let graphqlSchema;

/** Returns the key of `GITLAB_ENDPOINTS` that matches `pathname`, or undefined. */
export const findEndpointTemplate = (pathname) => ROUTES.find(({ pattern }) => pattern.test(pathname))?.template;

function findSchemaViolation(name, schema, value) {
  const [issue] = schema.safeParse(value).error?.issues ?? [];
  return issue && `${[name, ...issue.path].join('/')}: ${issue.message}`;
}

function findRestViolation({ method, url, status, responseBody }) {
  const endpoint = method === 'GET' && GITLAB_ENDPOINTS[findEndpointTemplate(url.pathname)];
  if (!endpoint) return 'the schema has no such endpoint';
  const queryViolation = findSchemaViolation('query', endpoint.query, Object.fromEntries(url.searchParams));
  if (queryViolation || status >= 300) return queryViolation;
  if (status !== 200) return 'the endpoint has no such status';
  if (!endpoint.reply) return undefined;
  if (!responseBody) return 'the body is empty';
  try {
    return findSchemaViolation('body', endpoint.reply, JSON.parse(responseBody));
  } catch {
    return 'the body is not JSON';
  }
}

export const listViolations = createExchangeValidator(async (exchange) => {
  if (exchange.method !== 'POST' || exchange.url.pathname !== '/api/graphql') return findRestViolation(exchange);
  if (exchange.status !== 200) return undefined;
  graphqlSchema ??= (await import('graphql')).buildSchema(GITLAB_GRAPHQL_TYPES);
  return findGraphqlViolation(graphqlSchema, exchange);
});
