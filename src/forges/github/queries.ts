import type { QueryBuilder } from '../graphql-request.ts';

const PULL_STATE_QUERY = `query ($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      state
      headRefOid
      reviewDecision
      isInMergeQueue
      baseRef { refUpdateRule { requiresConversationResolution } }
      timelineItems(last: 5, itemTypes: [
        ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT, AUTO_MERGE_DISABLED_EVENT, AUTO_MERGE_ENABLED_EVENT,
        AUTO_REBASE_ENABLED_EVENT, AUTO_SQUASH_ENABLED_EVENT, HEAD_REF_FORCE_PUSHED_EVENT, PULL_REQUEST_COMMIT
      ]) {
        nodes {
          __typename
          ... on RemovedFromMergeQueueEvent { id reason }
          ... on AutoMergeDisabledEvent { id reason }
        }
      }
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          id isResolved isOutdated path line originalLine
          comments(first: 1) { nodes { author { login } body url } }
        }
      }
    }
  }
}`;

export const buildPullStateQuery: QueryBuilder = ({ repo, number, after }) => {
  const [owner, name] = repo.split('/');
  return { query: PULL_STATE_QUERY, variables: { owner, name, number, after } };
};

export const buildViewerQuery: QueryBuilder = () => ({ query: 'query { viewer { login } }', variables: {} });
