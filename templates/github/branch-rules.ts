import { isAccessDenied, type ReadOptions, type RepoClient } from '../forge/client.ts';
import type { Requirement } from '../forge/forge.ts';
import { encodeRefPath } from './api.ts';

/** Rules rarely change, and a 403 or 404 costs quota each time. */
const READ_OPTIONS: ReadOptions = { absentStatuses: [403, 404], cache: { periodMs: 120_000 } };

interface Rule {
  type: string;
  parameters?: {
    required_status_checks?: { context: string; integration_id?: number }[];
    workflows?: { path: string }[];
    required_approving_review_count?: number;
    required_review_thread_resolution?: boolean;
  };
}

interface Branch {
  protected: boolean;
  protection?: {
    required_status_checks?: {
      enforcement_level?: string;
      contexts?: string[];
      checks?: { context: string; app_id: number | null }[];
    };
  };
}

export interface BranchRules {
  requirements: Requirement[];
  requiredApprovalCount: number;
  requiresThreadResolution: boolean;
  caveats: string[];
}

export const NO_RULES: BranchRules = {
  requirements: [],
  requiredApprovalCount: 0,
  requiresThreadResolution: false,
  caveats: [],
};

/** GitHub writes "any app" as -1, null or an absent field. */
const toRequirement = (name: string, appId: number | null | undefined): Requirement => ({
  name,
  appId: appId && appId > 0 ? appId : undefined,
});

function listProtectionRequirements(branch: Branch | null): Requirement[] {
  const { enforcement_level, contexts = [], checks = [] } = branch?.protection?.required_status_checks ?? {};
  if (enforcement_level === 'off') return [];
  return checks.length > 0
    ? checks.map(({ context, app_id }) => toRequirement(context, app_id))
    : contexts.map((name) => ({ name }));
}

/** Returns null if there is no such branch. A branch that the token cannot read has unknown protection. */
async function fetchBranch(repo: RepoClient, branchName: string): Promise<Branch | null> {
  const options = { ...READ_OPTIONS, absentStatuses: [404] };
  try {
    return await repo.fetchOptional<Branch>(`/branches/${encodeRefPath(branchName)}`, options);
  } catch (error) {
    if (isAccessDenied(error)) return { protected: true };
    throw error;
  }
}

/** Reads rulesets and classic protection. `/branches/NAME` has the required checks, and needs no administrator. */
export async function fetchBranchRules(
  repo: RepoClient,
  branchName: string,
  mayBeAbsent = false,
): Promise<BranchRules> {
  const [rules, branch] = await Promise.all([
    repo.fetchOptionalList<Rule>(`/rules/branches/${encodeRefPath(branchName)}`, READ_OPTIONS),
    fetchBranch(repo, branchName),
  ]);
  // A tag, or a branch of a fork, is not a branch here.
  if (!branch && mayBeAbsent) return NO_RULES;
  const parameters = (rules ?? []).flatMap((rule) => rule.parameters ?? []);
  const unreadSources = [
    ...(rules ? [] : ['rulesets']),
    ...(branch && (branch.protection || !branch.protected) ? [] : ['branch protection']),
  ];
  return {
    requirements: [
      ...parameters.flatMap(({ required_status_checks = [], workflows = [] }) => [
        ...required_status_checks.map(({ context, integration_id }) => toRequirement(context, integration_id)),
        ...workflows.map(({ path }): Requirement => ({ name: path, isWorkflowPath: true })),
      ]),
      ...listProtectionRequirements(branch),
    ],
    requiredApprovalCount: Math.max(0, ...parameters.map((rule) => rule.required_approving_review_count ?? 0)),
    requiresThreadResolution: parameters.some((rule) => rule.required_review_thread_resolution),
    caveats:
      unreadSources.length > 0
        ? [`Heed could not read the ${unreadSources.join(' or ')}, so a required check may be absent.`]
        : [],
  };
}
