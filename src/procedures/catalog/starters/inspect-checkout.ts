import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { listCredentials } from '../../../access/credentials.ts';
import { FORGE_NAMES, parseCredentialSite } from '../../../contract/forges.ts';
import { skipIfFileMissing } from '../../../core/errors.ts';
import { resolveRemoteHost } from '../../../forges/remote-sites.ts';
import { detectRepoLayout } from '../../../git/layout.ts';
import { listRemotes, selectBaseRemote } from '../../../git/remotes.ts';
import { createRepository } from '../../../git/repository.ts';
import { GitRunner } from '../../../git/runner.ts';
import type { Store } from '../../../store/store.ts';
import type { Hosting, StarterOptions } from './build-starters.ts';

export type CheckoutFacts = Omit<StarterOptions, 'testCommand'>;

const DEFAULT_CHANGELOG = 'CHANGELOG.md';
/** In order of preference. */
const CHANGELOG_PATTERNS = ['change-?log', 'changes', 'history', 'news', 'release[-_]?notes', 'releases'].map(
  (name) => new RegExp(`^${name}(\\.(md|markdown|rst|txt|adoc|org))?$`, 'i'),
);

function findChangelog(root: string): string {
  const paths = ['.', 'docs', 'doc'].flatMap((directory) => {
    const entries = skipIfFileMissing(() => readdirSync(join(root, directory), { withFileTypes: true })) ?? [];
    const names = entries.flatMap((entry) => (entry.isFile() ? entry.name : [])).toSorted();
    return CHANGELOG_PATTERNS.flatMap((pattern) => names.filter((name) => pattern.test(name))).map((name) =>
      join(directory, name),
    );
  });
  return paths[0] ?? DEFAULT_CHANGELOG;
}

/** Selects the remote that a run binds to `git.remote`. A self-managed site is known by its credential. */
async function detectHosting(store: Store, directory: string): Promise<Hosting> {
  const gitDir = detectRepoLayout(directory)?.gitDir;
  if (!gitDir) return 'none';
  const repository = createRepository(new GitRunner(), { gitDir, directory }, (error) => {
    throw error;
  });
  const remote = selectBaseRemote(await listRemotes((...args) => repository.runGit(...args)));
  const host = remote && (await resolveRemoteHost(remote.host));
  const credentialNames = [...FORGE_NAMES, ...(await store.read(listCredentials)).map(({ name }) => name)];
  return (
    credentialNames.flatMap((name) => parseCredentialSite(name) ?? []).find(({ site }) => site === host)?.forge ?? 'git'
  );
}

/** Returns undefined if this host has no readable directory at `root`. */
export async function inspectCheckout(store: Store, root: string): Promise<CheckoutFacts | undefined> {
  try {
    return existsSync(root) ? { hosting: await detectHosting(store, root), changelog: findChangelog(root) } : undefined;
  } catch {
    return undefined;
  }
}

export const UNREADABLE_CHECKOUT: CheckoutFacts = { hosting: 'none', changelog: DEFAULT_CHANGELOG };
