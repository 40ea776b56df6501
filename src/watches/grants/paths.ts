import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { describeParamConstraint } from '../../contract/describe-param.ts';
import type { Manifest } from '../../contract/manifest.ts';
import { parsePlaceholderName } from '../../contract/placeholders.ts';
import type { PathGrant } from '../../contract/plan.ts';
import { resolveRoot } from '../../core/broad-root.ts';
import { getErrorCode } from '../../core/errors.ts';
import { expandHome, isInside } from '../../core/paths.ts';
import { listWildcardMatches, WildcardLimitError } from '../../fs/wildcard-matches.ts';
import { isWildcardGrant } from '../../host/path-grants.ts';
import { createParamError } from '../instances/param-error.ts';
import { describeValue, diffPlaceholderCount, findParam, type GrantModule, type PlanContext } from './grant-module.ts';

const GRANT_LISTS = {
  'fs.read': ({ fs }: Manifest) => fs?.read ?? [],
  'fs.write': ({ fs }: Manifest) => fs?.write ?? [],
  'git.read': ({ git }: Manifest) => git?.read ?? [],
};

type PathField = keyof typeof GRANT_LISTS;

interface RootGrant {
  /** Undefined for an empty `under`, which means the agent's allowed directories. */
  resolvedRoot: string | undefined;
  /** Every watch gets the whole root, rather than the one path that its parameter names. */
  isStatic: boolean;
  text: string;
}

function listRootGrants(manifest: Manifest, field: PathField): RootGrant[] {
  return GRANT_LISTS[field](manifest).flatMap((value): RootGrant[] => {
    const param = findParam(manifest, value);
    if (!param || !('under' in param))
      return [{ resolvedRoot: resolveRoot(value), isStatic: true, text: `all of ${expandHome(value)}` }];
    if (param.under.length === 0)
      return [{ resolvedRoot: undefined, isStatic: false, text: describeParamConstraint(param) }];
    return param.under.map((root) => ({
      resolvedRoot: resolveRoot(root),
      isStatic: false,
      text: describeParamConstraint({ ...param, under: [expandHome(root)] }),
    }));
  });
}

function isCoveredBy(grant: RootGrant, previous: RootGrant, field: PathField): boolean {
  if (grant.isStatic && !previous.isStatic) return false;
  if (grant.resolvedRoot === undefined || previous.resolvedRoot === undefined)
    return grant.resolvedRoot === previous.resolvedRoot;
  // A static git.read grant covers one repository, and none below it.
  if (field === 'git.read' && previous.isStatic) return grant.isStatic && grant.resolvedRoot === previous.resolvedRoot;
  return isInside(grant.resolvedRoot, previous.resolvedRoot);
}

function diffPathField(previous: Manifest, next: Manifest, field: PathField): string[] {
  const previousGrants = listRootGrants(previous, field);
  const newGrants = listRootGrants(next, field).filter(
    (grant) => !previousGrants.some((previousGrant) => isCoveredBy(grant, previousGrant, field)),
  );
  return [
    ...newGrants.map(({ text }) => `${field}: ${text}`),
    ...diffPlaceholderCount(field, GRANT_LISTS[field](previous), GRANT_LISTS[field](next)),
  ];
}

function describePathField(manifest: Manifest, field: PathField): string[] {
  return GRANT_LISTS[field](manifest).map(
    (value) =>
      `${field}: ${describeValue(manifest, value, field === 'git.read' ? value : `everything under ${value}`)}`,
  );
}

function createPathModule(fields: PathField[]): GrantModule {
  return {
    section: 'grants',
    describe: (manifest) => fields.flatMap((field) => describePathField(manifest, field)),
    diff: (previous, next) => fields.flatMap((field) => diffPathField(previous, next, field)),
  };
}

function planPathGrants(roots: string[], { bound }: PlanContext): PathGrant[] {
  return roots.map((root) => bound.grants.get(parsePlaceholderName(root) ?? '') ?? { path: expandHome(root) });
}

/** Returns why a watch of `grant` would never match or would match too much, if it has a wildcard. */
function findWildcardError(grant: PathGrant): string | undefined {
  const { path, pinned, confined } = grant;
  if (!confined || pinned) return undefined;
  const hasWildcardDirectory = dirname(path).includes('*') && !existsSync(dirname(path));
  if (hasWildcardDirectory || basename(path).includes('**'))
    return 'a wildcard matches only within the last segment. Name the directory';
  if (!isWildcardGrant(grant)) return undefined;
  if (/\[.+\]|\{.*,.*\}/.test(basename(path))) return 'the only wildcards are * and ?, not […] or {…}';
  try {
    listWildcardMatches(path);
    return undefined;
  } catch (error) {
    if (error instanceof WildcardLimitError) return `${error.message}. Use a narrower pattern or another directory`;
    if (getErrorCode(error) === 'EACCES') return "the pattern's directory is not readable";
    throw error;
  }
}

function validateWildcards(manifest: Manifest, { bound }: PlanContext): undefined {
  for (const [name, grant] of bound.grants) {
    const reason = findWildcardError(grant);
    if (reason) throw createParamError(name, manifest.params?.[name], `${name} cannot be ${grant.path}: ${reason}.`);
  }
}

export const fsModule: GrantModule = {
  ...createPathModule(['fs.read', 'fs.write']),
  validate: (manifest, context) => Promise.try(validateWildcards, manifest, context),
  plan: ({ fs }, context) => ({
    ...(fs?.read && { fsRead: planPathGrants(fs.read, context) }),
    ...(fs?.write && { fsWrite: planPathGrants(fs.write, context) }),
  }),
};

export const gitModule: GrantModule = {
  ...createPathModule(['git.read']),
  plan: ({ git }, context) => (git?.read ? { gitRead: planPathGrants(git.read, context) } : {}),
};

/** Returns every root in a static grant of `manifest` or in a parameter's `under`. */
export function listRoots(manifest: Manifest): string[] {
  const grantValues = Object.values(GRANT_LISTS).flatMap((listValues) => listValues(manifest));
  return [
    ...grantValues.filter((value) => !findParam(manifest, value)),
    ...Object.values(manifest.params ?? {}).flatMap((param) => ('under' in param ? param.under : [])),
  ];
}
