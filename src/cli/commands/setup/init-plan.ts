import { join } from 'node:path';
import type { Home } from '../../../client/home.ts';
import { findCheckoutRoot } from '../../../client/project.ts';
import type { Harness } from '../../../contract/enums.ts';
import { GITHUB_HOST } from '../../../contract/github.ts';
import type { Call, Reply } from '../../../contract/operations/index.ts';
import { getErrorMessage } from '../../../core/errors.ts';
import { readGhToken } from '../../../forges/github/gh-token.ts';
import { detectRepoLayout } from '../../../git/layout.ts';
import { listRemotes, selectBaseRemote } from '../../../git/remotes.ts';
import { createGitQuery } from '../../../git/user-git.ts';
import { detectHarnesses, planConnection, type ConfigFileEdit } from '../../../harnesses/connect.ts';
import { detectConnectOptions, hasProjectHooks, hasUserHooks } from '../../../harnesses/hook-files.ts';
import { SHARED_DIRECTORY } from '../../../procedures/format/projection/targets.ts';
import { readBundleSources } from '../../../procedures/format/shared-directory.ts';

export interface VaultPlan {
  hasStarters: boolean;
  exportsStarters: boolean;
}

export interface HarnessPlan {
  /** The checkout whose files change. */
  root: string;
  connections: { harness: Harness; edits: ConfigFileEdit[] }[];
  /** The harnesses whose files Heed cannot edit. */
  failures: { harness: Harness; errorMessage: string }[];
}

export interface GithubTokenOffer {
  secret: string;
  source: 'GH_TOKEN' | 'gh token';
  repo: string;
}

/** Everything that `heed init` does if the operator agrees to all of it. */
export interface InitPlan {
  project: string;
  card: Pick<Reply<'bounds.card'>, 'text' | 'summary'>;
  /** Undefined for a project that is already enrolled. */
  vault: VaultPlan | undefined;
  testCommand: string;
  harnesses: HarnessPlan | undefined;
  githubToken: GithubTokenOffer | undefined;
}

/** A project that has shared procedures gets no starter procedures. */
export function planVault(project: string): VaultPlan {
  const hasStarters = readBundleSources(join(project, SHARED_DIRECTORY)).length === 0;
  return {
    hasStarters,
    exportsStarters: hasStarters && detectRepoLayout(project) !== undefined,
  };
}

/** Retains the options of an earlier connection, such as `--headless`. */
export const planHarnessEdits = (home: Home, root: string, harness: Harness): ConfigFileEdit[] =>
  planConnection(home, root, harness, detectConnectOptions(root, harness));

/** Plans the harnesses in use, except those that only the user's settings connect. */
export function planHarnesses(home: Home, project: string, workingDirectory: string): HarnessPlan {
  const root = findCheckoutRoot(workingDirectory) ?? project;
  const plan: HarnessPlan = { root, connections: [], failures: [] };
  for (const harness of detectHarnesses(root)) {
    try {
      if (hasUserHooks(harness) && !hasProjectHooks(root, harness)) continue;
      const edits = planHarnessEdits(home, root, harness);
      if (edits.length > 0) plan.connections.push({ harness, edits });
    } catch (error) {
      plan.failures.push({ harness, errorMessage: getErrorMessage(error) });
    }
  }
  return plan;
}

/** Finds the user's existing GitHub token, unless Heed has one. `operatorCall` is undefined in a new home. */
export async function findGithubTokenOffer(
  operatorCall: Call | undefined,
  project: string,
): Promise<GithubTokenOffer | undefined> {
  const remote = selectBaseRemote(await listRemotes(createGitQuery(project)));
  if (remote?.host !== GITHUB_HOST) return undefined;
  const { credentials = [] } = (await operatorCall?.('credential.list', {})) ?? {};
  if (credentials.some(({ name }) => name === 'github')) return undefined;
  const environmentToken = process.env['GH_TOKEN']?.trim();
  const secret = environmentToken || readGhToken();
  return secret ? { secret, source: environmentToken ? 'GH_TOKEN' : 'gh token', repo: remote.repo } : undefined;
}
