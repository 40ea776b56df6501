/** How a forge's command-line tool and CI jobs mark a checkout. */
export interface CheckoutConventions {
  /** Matches the SSH host names and aliases of the forge's public site, such as github-work. */
  hostAliasPattern: RegExp;
  /** Matches the ref that a checked-out pull request tracks, and captures its number. */
  pullRefPattern: RegExp;
  /** Returns the repository that the environment selects, instead of the checkout's. */
  getRepoOverride(env: NodeJS.ProcessEnv): { host: string | undefined; repo: string } | undefined;
  /** Describes the CI job that `env` belongs to, if any. */
  getCiJob(env: NodeJS.ProcessEnv): {
    runId: string | undefined;
    sha: string | undefined;
    pullNumber: string | undefined;
  };
  /** Returns what precedes the colon in `OWNER:BRANCH`. */
  getBranchOwner(repo: string): string;
}
