// Validates the exchanges that a forge's mock has recorded.
import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';

/** Executes the query on the reply's `data`, which gives the same data only if both are valid. */
export async function findGraphqlViolation(schema, { body, responseBody }) {
  const { graphql } = await import('graphql');
  const { query, variables } = JSON.parse(body);
  const { data, errors } = JSON.parse(responseBody);
  if (!data) return errors?.every(({ message }) => message) ? undefined : 'the reply has neither data nor errors';
  const result = await graphql({
    schema,
    source: query,
    variableValues: variables,
    rootValue: data,
    // Only an author on GitHub has an abstract type and no `__typename`.
    typeResolver: ({ __typename = 'User' }) => __typename,
  });
  if (result.errors) return result.errors[0].message;
  return isDeepStrictEqual(structuredClone(result.data), data)
    ? undefined
    : 'data has other fields or types than the query';
}

/**
 * Returns a function that lists a message for each distinct exchange for which `findViolation` returns one. A reply
 * that many tests share is validated once in each process.
 */
export function createExchangeValidator(findViolation) {
  const violationsByExchange = new Map();
  return async (requests) => {
    const violations = new Set();
    // A request without a status has had no reply.
    for (const request of requests.filter(({ status }) => status)) {
      const { method, url, body, responseBody } = request;
      // A 304 stands for the recorded body.
      const status = request.status === 304 ? 200 : request.status;
      const violation = await violationsByExchange.getOrInsertComputed(
        hash('sha1', `${method} ${url.href} ${status} ${body} ${responseBody}`),
        () => findViolation({ ...request, status }),
      );
      if (violation) violations.add(`${method} ${url.pathname} ${status}: ${violation}`);
    }
    return [...violations];
  };
}

/** Throws if a message in `violations` does not match `expectedViolation`, which a test sets for a deliberate one. */
export function assertNoViolations(forgeName, violations, expectedViolation) {
  const messages = violations.filter((message) => !expectedViolation?.test(message));
  if (messages.length > 0)
    throw new Error(`The ${forgeName} mock violated ${forgeName}'s schemas:\n${messages.join('\n')}`);
}
