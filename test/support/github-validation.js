// Validates the requests that the GitHub mock has answered, and its replies, against GitHub's published schemas.
// It does not cover headers, GitHub Enterprise Server, or the format of GraphQL's custom scalars.
import { createExchangeValidator, findGraphqlViolation } from './forge-validation.js';
import { findOperation, findResponseSchema, findSchemaViolation, listQueryParameters } from './github-openapi.js';
import { hasGithubOpenapi } from './programs.ts';

let graphqlSchema;

export const isGraphqlPath = (pathname) => /^(\/api)?\/graphql$/.test(pathname);

/** Returns the part of `pathname` after the repository, or undefined if it has none. */
export const getResourcePath = (pathname) =>
  /^(?:\/api\/v3)?\/(?:repos\/[^/]+\/[^/]+|repositories\/\d+)(\/.*|)$/.exec(pathname)?.[1];

function findRestViolation({ url, status, responseBody }) {
  const operation = findOperation(getResourcePath(url.pathname));
  if (!operation) return 'the description has no such operation';
  const unknownParameter = url.searchParams.keys().find((name) => !listQueryParameters(operation).includes(name));
  if (unknownParameter) return `${operation.operationId} has no parameter ${unknownParameter}`;
  const schema = findResponseSchema(operation, status);
  if (!schema) return status in operation.responses ? undefined : `${operation.operationId} has no such status`;
  return responseBody ? findSchemaViolation(schema, JSON.parse(responseBody)) : 'the body is empty';
}

async function loadGraphqlSchema() {
  const { buildClientSchema } = await import('graphql');
  const { schema } = await import('@octokit/graphql-schema');
  return (graphqlSchema ??= buildClientSchema(schema.json, { assumeValid: true }));
}

export const listViolations = createExchangeValidator(async (exchange) => {
  const { url, status } = exchange;
  if (isGraphqlPath(url.pathname))
    return status === 200 ? findGraphqlViolation(await loadGraphqlSchema(), exchange) : undefined;
  return hasGithubOpenapi && getResourcePath(url.pathname) !== undefined ? findRestViolation(exchange) : undefined;
});
