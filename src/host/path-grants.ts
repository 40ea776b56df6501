import { basename, dirname, isAbsolute, join } from 'node:path';
import type { PathGrant } from '../contract/plan.ts';
import { expandHome, isInside, tryResolvePath, type ResolvedPath } from '../core/paths.ts';
import { compileWildcard, hasWildcard } from '../core/wildcards.ts';
import { CallError, createDeniedError } from './call-error.ts';
import type { DirectoryPolicy } from './directory-policy.ts';

/** The limits that apply in addition to a watch's grants. */
export interface PathLimits {
  /** No grant gives access to these directories. */
  forbidden: readonly string[];
  /** Without a policy, every path is denied. */
  policy: DirectoryPolicy | undefined;
}

/** A path that a grant covers, with every symlink resolved. */
export interface GrantedPath extends ResolvedPath {
  /** The current resolution of the grant's path. */
  root: ResolvedPath;
  /** The template's roots, if a parameter chose the grant. */
  bounds: string[] | undefined;
  confined: boolean | undefined;
  /** See `isWildcardGrant`. */
  isWildcard: boolean;
  /** The highest directory whose entries affect the resolution of this path. */
  watchRoot: string;
}

function requireAbsolutePath(path: string): string {
  const expanded = expandHome(path);
  if (!isAbsolute(expanded)) throw new CallError('invalid_arguments', `the path must be absolute: ${path}`);
  return expanded;
}

export const isForbidden = (path: string, forbidden: readonly string[]): boolean =>
  forbidden.some((directory) => isInside(path, directory));

export function isWithinLimits(
  { forbidden, policy }: PathLimits,
  path: string,
  confined: boolean | undefined,
): boolean {
  const kind = policy?.classifyPath(path).kind;
  return !isForbidden(path, forbidden) && (kind === 'allowed' || (kind === 'outside' && !confined));
}

/** A removed worktree is no longer an allowed directory, but its watches must still see that their paths are gone. */
function assertWithinLimits(limits: PathLimits, granted: GrantedPath | undefined, requestedPath: string): GrantedPath {
  // Reporting the path as missing would meet a wait for its removal.
  if (granted && !granted.exists && limits.policy?.isCheckoutMissing(granted.path, granted.confined))
    throw new CallError(
      'denied',
      "the project's checkout is missing; if it has moved, run `heed projects move OLD NEW`",
    );
  if (granted && isWithinLimits(limits, granted.path, granted.confined && granted.exists)) return granted;
  throw createDeniedError(requestedPath);
}

/** A bundled template's grant of a path with a wildcard covers the matching entries of its directory. */
export const isWildcardGrant = ({ path, pinned, confined }: PathGrant): boolean =>
  confined === true && !pinned && hasWildcard(basename(path));

const matchesWildcardPath = (path: string, pattern: string): boolean =>
  dirname(path) === dirname(pattern) && compileWildcard(basename(pattern))(basename(path));

/** Resolves each grant on every call, so that a symlink created after the watch cannot redirect the grant. */
function findCoveringGrant(
  grants: PathGrant[],
  requestedPath: string,
  target: ResolvedPath | undefined,
): GrantedPath | undefined {
  if (!target) return undefined;
  for (const grant of grants) {
    const { path, bounds, pinned, confined } = grant;
    const root = path === requestedPath ? target : tryResolvePath(path);
    if (!root || (pinned && root.path !== path)) continue;
    const isWildcard = isWildcardGrant(grant);
    if (!isInside(target.path, root.path) && !(isWildcard && matchesWildcardPath(target.path, root.path))) continue;
    const bound = bounds ? bounds.find((candidate) => isInside(root.path, candidate)) : root.exists && root.path;
    if (bound) return { ...target, root, bounds, confined, isWildcard, watchRoot: dirname(bound) };
  }
  return undefined;
}

export function resolveGrantedPath(grants: PathGrant[] | undefined, limits: PathLimits, path: string): GrantedPath {
  const requestedPath = requireAbsolutePath(path);
  return assertWithinLimits(
    limits,
    grants && findCoveringGrant(grants, requestedPath, tryResolvePath(requestedPath)),
    path,
  );
}

/**
 * Like `resolveGrantedPath`, but does not follow a symlink in the last component if that is strictly inside a grant.
 */
export function resolveGrantedEntry(grants: PathGrant[] | undefined, limits: PathLimits, path: string): GrantedPath {
  const requestedPath = requireAbsolutePath(path);
  const otherGrants = grants?.filter((grant) => grant.path !== requestedPath) ?? [];
  const name = basename(requestedPath);
  const directory =
    otherGrants.length > 0 &&
    name !== '..' &&
    name !== '.' &&
    findCoveringGrant(otherGrants, '', tryResolvePath(dirname(requestedPath)));
  if (!directory) return resolveGrantedPath(grants, limits, path);
  return assertWithinLimits(limits, { ...directory, path: join(directory.path, name) }, path);
}
