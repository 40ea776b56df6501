import { FORGE_NAMES, FORGES, type ForgeName, type ForgeSite } from '../contract/forges.ts';
import { rankRemotes, type Remote } from '../git/remotes.ts';
import type { CheckoutConventions } from './checkout-conventions.ts';
import { GITHUB_CHECKOUT } from './github/checkout.ts';
import { GITLAB_CHECKOUT } from './gitlab/checkout.ts';
import { resolveSshHostName } from './ssh-config.ts';

export const CHECKOUT_CONVENTIONS: Record<ForgeName, CheckoutConventions> = {
  github: GITHUB_CHECKOUT,
  gitlab: GITLAB_CHECKOUT,
};

const PUBLIC_SITES = FORGE_NAMES.map((forge) => ({ forge, site: FORGES[forge].defaultSite }));

const findSiteByHost = (host: string, sites: ForgeSite[]): ForgeSite | undefined =>
  sites.find(({ site }) => site === host) ??
  sites.find(
    ({ forge, site }) => site === FORGES[forge].defaultSite && CHECKOUT_CONVENTIONS[forge].hostAliasPattern.test(host),
  );

/** Returns the host that an SSH alias stands for. A full name is kept unless it leads to a forge's public site. */
export async function resolveRemoteHost(host: string): Promise<string> {
  if (PUBLIC_SITES.some(({ site }) => site === host)) return host;
  const hostName = await resolveSshHostName(host);
  return findSiteByHost(hostName, PUBLIC_SITES)?.site ?? (host.includes('.') ? host : hostName);
}

/** An alias such as github-work may stand for a self-managed site, so the SSH configuration precedes the name. */
async function findRemoteSite({ host }: Remote, sites: ForgeSite[]): Promise<ForgeSite | undefined> {
  return sites.find(({ site }) => site === host) ?? findSiteByHost(await resolveSshHostName(host), sites);
}

/**
 * Omits the `remotes` that are certainly not on `site`, such as a mirror on another forge. Two self-managed host names
 * may belong to one site.
 */
export async function omitOtherSites(remotes: Map<string, Remote>, site: string): Promise<Map<string, Remote>> {
  const candidates = new Map<string, Remote>();
  for (const [name, remote] of remotes) {
    const host = remote.host === site ? site : await resolveRemoteHost(remote.host);
    if (host === site || (!findSiteByHost(host, PUBLIC_SITES) && !findSiteByHost(site, PUBLIC_SITES)))
      candidates.set(name, remote);
  }
  return candidates;
}

/** Returns the repository that the forge's own tool would choose among the `remotes` that are on one of `sites`. */
export async function selectForgeRepo(
  remotes: Map<string, Remote>,
  sites: ForgeSite[],
): Promise<(ForgeSite & { repo: string }) | undefined> {
  for (const remote of rankRemotes(remotes)) {
    const site = await findRemoteSite(remote, sites);
    if (site) return { ...site, repo: remote.repo };
  }
  return undefined;
}
