// The MCP server imports this file too, so it must not import the store.
import type { Step } from '../../contract/procedure.ts';
import { listBindingSources, needsBase } from '../format/check-kinds.ts';

/** True if a step needs the worktree's HEAD or its remote. */
export const hasGitBinding = (steps: Step[]): boolean =>
  steps.some(
    (step) =>
      step.verification.check?.forge_approval || listBindingSources(step).some((from) => from.startsWith('git.')),
  );

export const needsWorktree = (steps: Step[]): boolean =>
  hasGitBinding(steps) || steps.some((step) => step.verification.check?.command || needsBase(step));

export const hasPathCheck = (steps: Step[]): boolean =>
  steps.some(({ verification: { check } }) => (check?.path ?? check?.repo) !== undefined);
