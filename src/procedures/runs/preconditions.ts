import { assertGatesOpen } from '../../access/gates.ts';
import { assertLocalCaller } from '../../access/locality.ts';
import type { Step } from '../../contract/procedure.ts';
import { Refusal } from '../../contract/refusal.ts';
import { createVerificationError } from '../../contract/verification-error.ts';
import { tryResolvePath, expandUserPath } from '../../core/paths.ts';
import type { Reader } from '../../store/store.ts';
import {
  findPathViolation,
  formatViolation,
  type DirectoryPolicies,
  type ProofWatchService,
} from '../../watches/index.ts';
import { assertStepKindsAllowed } from '../catalog/policy.ts';
import { isBoundToOutputs, listBindingSources, needsBase } from '../format/check-kinds.ts';
import { bindCommandArguments } from '../format/command-arguments.ts';
import { requireCheckValue, resolveBinding } from './bound-values.ts';
import { validateProofWatch } from './proof-watches.ts';
import type { Run } from './run.ts';
import type { WorktreeSnapshot } from './worktree/snapshot.ts';

export const listRequiredGates = (steps: Step[]): string[] => ['runs', ...steps.map((step) => step.verification.kind)];

/** Throws if any step of `run` could never be proven, so that the run fails before work starts. */
export async function validateRunPreconditions(
  db: Reader,
  dependencies: { policies: DirectoryPolicies; proofWatches: ProofWatchService },
  run: Run,
  snapshot: WorktreeSnapshot,
  now: number,
): Promise<void> {
  await assertGatesOpen(db, listRequiredGates(run.steps));
  await assertStepKindsAllowed(db, run.row.vault_id, run.steps);
  const policy = await dependencies.policies.loadForPrincipal(db, run.row.runner_id);
  for (const step of run.steps) {
    const { check } = step.verification;
    try {
      for (const from of listBindingSources(step))
        if (!from.includes('#') && from !== 'git.head') requireCheckValue(run, { from }, snapshot);
      if (needsBase(step) && !run.context.base)
        throw createVerificationError(
          'Its check compares the worktree with a base commit, so the run must start in a git repository that has one.',
        );
      // A value that is not known yet is checked when the command runs.
      if (check?.command)
        bindCommandArguments(check.command, ({ from }) => resolveBinding(run, from, snapshot) ?? from);
      if (check?.watch) await validateProofWatch(db, dependencies.proofWatches, run, check, snapshot, now);
      if (check?.path !== undefined) assertLocalCaller(run.context, 'Its check');
      const requestedPath =
        check?.path !== undefined &&
        !isBoundToOutputs(step) &&
        expandUserPath(run.row.worktree ?? '/', String(requireCheckValue(run, check.path, snapshot)));
      const path = requestedPath && tryResolvePath(requestedPath)?.path;
      const violation = path && findPathViolation(policy, path, true);
      if (violation) throw new Refusal('param_out_of_bounds', formatViolation(violation));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const message = `Step ${step.ordinal} fails its preconditions, so no change was made. ${error.message}`;
      throw new Refusal(error.code, message, error.detail);
    }
  }
}
