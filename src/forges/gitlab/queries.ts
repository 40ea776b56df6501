import type { QueryBuilder } from '../graphql-request.ts';

/** REST has these facts only outside a project's path, which is where a credential's bounds end. */
const APPROVERS_QUERY = `query ($fullPath: ID!, $iid: String!) {
  currentUser { username }
  project(fullPath: $fullPath) {
    mergeRequest(iid: $iid) { approvedBy { nodes { username bot } } }
  }
}`;

export const buildApproversQuery: QueryBuilder = ({ repo, number }) => ({
  query: APPROVERS_QUERY,
  variables: { fullPath: repo, iid: String(number) },
});
