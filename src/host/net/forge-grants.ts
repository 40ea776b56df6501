import * as z from 'zod';
import type { FetchGrant } from '../../contract/fetch-grant.ts';
import { FORGES, getRepoApiPath, parseCredentialSite, type ForgeName } from '../../contract/forges.ts';
import { isUnderPrefix } from '../../contract/web.ts';
import { createDeniedError } from '../call-error.ts';
import type { CheckScope } from '../scope.ts';

/** The arguments that name a repository. No segment of `repo` can be `.` or `..`. */
export const repoShape = {
  host: z.string().max(253),
  repo: z
    .string()
    .max(255)
    .regex(/^\w[\w.-]*(\/(?!\.+(\/|$))[\w.-]+)+$/, 'must be the path of a repository, such as OWNER/NAME'),
};

export interface ForgeAccess {
  forge: ForgeName;
  grant: FetchGrant;
  credential: string;
  /** The repository's API path, which the credential's bounds are checked against. */
  repoPath: string;
}

/** Finds the grant that covers `repo` on the site `host` and that `allows` the call, which `resource` describes. */
export function authorizeForgeAccess(
  scope: CheckScope,
  { host: site, repo }: { host: string; repo: string },
  resource: string,
  allows: (grant: FetchGrant, forge: ForgeName) => boolean,
): ForgeAccess {
  for (const grant of scope.plan.grants.fetch ?? []) {
    const { credential = '' } = grant;
    const forgeSite = parseCredentialSite(credential);
    if (forgeSite?.site !== site || !allows(grant, forgeSite.forge)) continue;
    const { forge } = forgeSite;
    const repoPath = getRepoApiPath(forgeSite, repo);
    const isRepoPath = FORGES[forge].hasNestedPaths || repo.split('/').length === 2;
    if (isRepoPath && grant.host === FORGES[forge].getApi(site).host && isUnderPrefix(repoPath, grant.paths))
      return { forge, grant, credential, repoPath };
  }
  throw createDeniedError(`${resource} of ${site}/${repo}`);
}
