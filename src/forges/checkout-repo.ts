import { spawnSync } from 'node:child_process';
import { ADD_SITE_HINT, FORGES, type ForgeName, type ForgeSite } from '../contract/forges.ts';
import { Refusal } from '../contract/refusal.ts';
import { deduplicateValues } from '../core/collections.ts';
import { SECOND } from '../core/duration.ts';
import type { Remote } from '../git/remotes.ts';
import { CHECKOUT_CONVENTIONS, selectForgeRepo } from './remote-sites.ts';

/** Git refuses, for example, a repository that another user owns and that `safe.directory` does not list. */
function findGitError(directory: string): string | undefined {
  const { status, stderr, error } = spawnSync('git', ['rev-parse', '--git-dir'], {
    cwd: directory,
    encoding: 'utf8',
    timeout: 30 * SECOND,
  });
  return status === 0 ? undefined : (error?.message ?? stderr.replace(/\s+/g, ' ').trim());
}

function explainMissingRemote(directory: string, remotes: Map<string, Remote>, sites: ForgeSite[]): string {
  const gitError = remotes.size === 0 && findGitError(directory);
  if (gitError) return `Git cannot read this directory's remotes: ${gitError}`;
  const reason = `This directory has no remote on ${sites.map(({ site }) => site).join(' or ')}.`;
  const hosts = deduplicateValues([...remotes.values()].map(({ host }) => host));
  return hosts.length === 0 ? reason : `${reason} Its remotes are on ${hosts.join(', ')}. ${ADD_SITE_HINT}`;
}

/** Like `selectForgeRepo`, but throws a `Refusal` that names the cause and ends with `hint`. */
export async function requireForgeRepo(
  directory: string,
  remotes: Map<string, Remote>,
  sites: ForgeSite[],
  hint: string,
): Promise<ForgeSite & { repo: string }> {
  const match = await selectForgeRepo(remotes, sites);
  if (match) return match;
  throw new Refusal('param_missing', `${explainMissingRemote(directory, remotes, sites)} ${hint}`, { param: 'repo' });
}

/** Returns the repository that `env` selects for the forge's command-line tool, instead of the checkout's. */
export function getRepoOverride(forge: ForgeName, env: NodeJS.ProcessEnv): { repo: string; site: string } | undefined {
  const override = CHECKOUT_CONVENTIONS[forge].getRepoOverride(env);
  return override && { repo: override.repo, site: override.host ?? FORGES[forge].defaultSite };
}
