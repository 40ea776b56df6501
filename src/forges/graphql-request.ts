/** Builds the body of a GraphQL request about one pull request. `after` is a pagination cursor. */
export type QueryBuilder = (target: { repo: string; number: number; after?: string | undefined }) => {
  query: string;
  variables: Record<string, string | number | undefined>;
};
