import type { PathGrant, Plan } from '../../contract/plan.ts';
import { Refusal } from '../../contract/refusal.ts';
import { resolveRoot } from '../../core/broad-root.ts';
import { formatAllowCommand, type DirectoryPolicy } from '../../host/directory-policy.ts';

export interface BoundsViolation {
  message: string;
  /** The `heed allow` command that resolves the violation. */
  command: string;
}

export const listPathGrants = ({ grants: { fsRead = [], fsWrite = [], gitRead = [] } }: Plan): PathGrant[] => [
  ...fsRead,
  ...fsWrite,
  ...gitRead,
];

/** `confined` limits the resolved `path` to the allowed directories. Otherwise only other projects are excluded. */
export function findPathViolation(
  policy: DirectoryPolicy,
  path: string,
  confined: boolean | undefined,
): BoundsViolation | undefined {
  const access = policy.classifyPath(path);
  if (access.kind === 'allowed' || (access.kind === 'outside' && !confined)) return undefined;
  const reason =
    access.kind === 'foreign' ? 'belongs to another project' : "is outside this project's allowed directories";
  return { message: `${path} ${reason}.`, command: formatAllowCommand(path, access) };
}

export const formatViolation = ({ message, command }: BoundsViolation): string =>
  `${message} To ask for access, run: ${command}`;

/** A template may list static roots in several projects, so those are violations only if every grant is denied. */
export function findPlanViolation(policy: DirectoryPolicy, plan: Plan): BoundsViolation | undefined {
  const results = listPathGrants(plan).map((grant) => ({
    isStatic: grant.bounds === undefined,
    violation: findPathViolation(policy, resolveRoot(grant.path), grant.confined),
  }));
  const isEveryGrantDenied = results.every(({ violation }) => violation);
  return results.find(({ isStatic, violation }) => violation && (isEveryGrantDenied || !isStatic))?.violation;
}

export function assertPlanInBounds(policy: DirectoryPolicy | undefined, plan: Plan): void {
  const violation = policy && findPlanViolation(policy, plan);
  if (violation) throw new Refusal('not_permitted', formatViolation(violation));
}
