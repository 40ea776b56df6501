import type { PrincipalAccess } from '../../access/principal-access.ts';
import type { StepState } from '../../contract/run.ts';
import { redactSecrets } from '../../core/secret-patterns.ts';
import { truncateText } from '../../core/text.ts';
import type { ApprovalQueue } from '../../tray/tray.ts';
import type { StepApprovalRequest } from '../format/tray-items.ts';
import { isBoundToHead, isRedStep, needsPush } from '../format/check-kinds.ts';
import { findBrokenTie } from './broken-ties.ts';
import type { ProofWatches } from './proof-watches.ts';
import { saveRun } from './run-rows.ts';
import {
  appendRunLog,
  replaceStepState,
  listRunSteps,
  pickOutputs,
  toRunReference,
  type TransactionContext,
  type RunStep,
} from './run.ts';
import { listUnacceptedFlags } from './run-change.ts';
import { buildSignOffTies } from './signed-patch.ts';
import { VERIFIERS } from './verifiers/index.ts';
import type { CommandVerdict } from './verify-command.ts';
import type { StepSubmission, Proof } from './verifiers/verifier.ts';
import type { WorktreeSnapshot } from './worktree/snapshot.ts';

/** Applies every step state transition. No other class marks a step as proven. */
export class StepTransitions {
  readonly #watches: ProofWatches;
  readonly #requests: ApprovalQueue<StepApprovalRequest>;

  constructor(watches: ProofWatches, requests: ApprovalQueue<StepApprovalRequest>) {
    this.#watches = watches;
    this.#requests = requests;
  }

  /** Replaces the step's state, and cancels its pending watch or approval request. */
  async setState(
    txContext: TransactionContext,
    runStep: RunStep,
    nextState: Parameters<typeof replaceStepState>[1],
    action?: string,
  ): Promise<void> {
    const { run, step, state } = runStep;
    const { waiting } = state;
    if (waiting && 'flow_id' in waiting && waiting.flow_id)
      await this.#watches.cancelWatch(txContext.tx, waiting.flow_id);
    if (waiting?.on === 'person') await this.#requests.withdraw(txContext.tx, getStepTopic(runStep));
    replaceStepState(state, nextState);
    if (action) await appendRunLog(txContext, run, action, step, nextState.reason ?? nextState.evidence_ref);
  }

  markProven(txContext: TransactionContext, runStep: RunStep, proof: Proof): Promise<void> {
    const { context } = runStep.run;
    const { proof: label, evidence_ref, tied, summary, link } = proof;
    if (label === 'reviewed' && tied?.patch)
      context.signOffs = { ...context.signOffs, [runStep.step.step_id]: { evidence_ref, tied, summary, link } };
    return this.setState(
      txContext,
      runStep,
      { status: 'done', verified: true, ...proof, ...pickOutputs(runStep.state) },
      proof.proof,
    );
  }

  /** Applies a person's approval of the step's pending sign-off. */
  approveSignOff(txContext: TransactionContext, runStep: RunStep, proposalId: string): Promise<void> {
    const { run, step, state } = runStep;
    const { evidence_ref = `proposal:${proposalId}`, evidence_hash } = state;
    const { change, acceptedFlags = [] } = run.context;
    if (step.verification.check?.command && change)
      run.context.acceptedFlags = [...acceptedFlags, ...listUnacceptedFlags(run, change.working).map(({ id }) => id)];
    // A failing test's proof must outlast the fix.
    const tied = isRedStep(step) ? state.tied?.tests && { tests: state.tied.tests } : state.tied;
    return this.markProven(txContext, runStep, { proof: 'reviewed', evidence_ref, evidence_hash, tied });
  }

  applyCommandVerdict(txContext: TransactionContext, runStep: RunStep, verdict: CommandVerdict): Promise<void> {
    if (verdict.kind === 'failed') return this.revertToInProgress(txContext, runStep, verdict.reason, 'failed');
    if (verdict.kind === 'proven') return this.markProven(txContext, runStep, verdict.proof);
    const { proof: _label, ...evidence } = verdict.proof;
    return this.#requestApproval(txContext, runStep, 'sign_off', { ...evidence, reason: verdict.reason });
  }

  /** Replaces the watch for the forge's approval of a pending sign-off, if its step accepts one and HEAD is pushed. */
  async watchForgeApproval(txContext: TransactionContext, runStep: RunStep, snapshot: WorktreeSnapshot): Promise<void> {
    const { step, state } = runStep;
    const { waiting } = state;
    if (!step.verification.check?.forge_approval || waiting?.on !== 'person' || waiting.for !== 'sign_off') return;
    if (waiting.flow_id) await this.#watches.cancelWatch(txContext.tx, waiting.flow_id);
    const { head, remote, isPushed } = snapshot;
    const canWatch = head && remote && isPushed;
    state.bound = canWatch ? { commit: head } : undefined;
    waiting.flow_id = canWatch ? await this.#watches.startApprovalWatch(txContext, runStep, snapshot) : undefined;
  }

  /**
   * A watch step keeps `tied`, so that the watch restarts when HEAD moves. `reason` is redacted, because it can quote a
   * watched file.
   */
  revertToInProgress(txContext: TransactionContext, runStep: RunStep, reason: string, action: string): Promise<void> {
    const { tied } = runStep.state;
    const retainedFields = tied && runStep.step.verification.check?.watch ? { tied } : {};
    return this.setState(
      txContext,
      runStep,
      {
        status: 'in_progress',
        reason: truncateText(redactSecrets(reason), 1000),
        ...retainedFields,
        ...pickOutputs(runStep.state),
      },
      action,
    );
  }

  /** Reopens `runStep` and resets all later steps. */
  async reopen(txContext: TransactionContext, runStep: RunStep, reason: string | null | undefined): Promise<void> {
    const { run, step } = runStep;
    for (const laterStep of listRunSteps(run).slice(step.ordinal))
      await this.setState(txContext, laterStep, { status: 'pending' });
    await this.setState(txContext, runStep, { status: 'in_progress', ...(reason && { reason }) }, 'reopened');
    for (const { step_id } of run.steps.slice(step.ordinal - 1)) delete run.context.signOffs?.[step_id];
    if (!run.record.step_states.some(({ tied }) => tied?.head)) run.context.followed = undefined;
  }

  async skip(txContext: TransactionContext, runStep: RunStep, reason: string, isSigner: boolean): Promise<void> {
    if (isSigner || !runStep.step.verification.evidence_required)
      return this.setState(txContext, runStep, { status: 'skipped', reason }, 'skipped');
    return this.#requestApproval(txContext, runStep, 'skip', { reason });
  }

  /** Starts the step's watch, or defers the watch until the commit has been pushed. */
  async startProofWatch(txContext: TransactionContext, runStep: RunStep, snapshot: WorktreeSnapshot): Promise<void> {
    const { head, branch = null, isPushed } = snapshot;
    const validForFields = isBoundToHead(runStep.step) && head ? { tied: { head } } : undefined;
    if (validForFields && head) runStep.run.context.followed = { branch, head };
    await this.setState(txContext, runStep, {
      status: 'blocked',
      waiting: { on: 'push' },
      ...validForFields,
      ...pickOutputs(runStep.state),
    });
    if (isPushed || !needsPush(runStep.step)) await this.#watches.startWatch(txContext, runStep, snapshot);
  }

  /** Applies a submission of `done`. `principal` is the runner, a person who may sign off, or another agent. */
  async handleSubmission(
    txContext: TransactionContext,
    runStep: RunStep,
    principal: PrincipalAccess,
    submission: StepSubmission,
  ): Promise<void> {
    const { step, state } = runStep;
    const verdict = VERIFIERS[step.verification.kind](runStep, principal, submission);
    const submittedFields = {
      ...(submission.evidence_ref && { evidence_ref: submission.evidence_ref }),
      ...(submission.reason && { reason: submission.reason }),
    };
    switch (verdict.kind) {
      case 'proven':
        return this.markProven(txContext, runStep, verdict.proof);
      case 'unverified':
        return this.setState(txContext, runStep, { status: 'done', ...submittedFields, ...pickOutputs(state) }, 'done');
      case 'needs_watch':
        return state.waiting?.on === 'watch'
          ? undefined
          : this.startProofWatch(txContext, runStep, submission.snapshot);
      case 'needs_other_agent':
        return this.setState(
          txContext,
          runStep,
          { status: 'blocked', waiting: { on: 'another_agent' }, ...submittedFields, ...pickOutputs(state) },
          'asked for a check',
        );
      case 'needs_sign_off':
        return this.#requestSignOff(txContext, runStep, submittedFields, submission.snapshot);
    }
  }

  async #requestSignOff(
    txContext: TransactionContext,
    runStep: RunStep,
    submittedFields: Partial<StepState>,
    snapshot: WorktreeSnapshot,
  ): Promise<void> {
    const { run, step, state } = runStep;
    const earlierSignOff = run.context.signOffs?.[step.step_id];
    if (earlierSignOff?.tied && !findBrokenTie(run, earlierSignOff.tied, snapshot))
      return this.markProven(txContext, runStep, { ...earlierSignOff, proof: 'reviewed' });
    const tied = buildSignOffTies(runStep, snapshot);
    await this.#requestApproval(txContext, runStep, 'sign_off', { ...submittedFields, tied });
    if (state.waiting?.on === 'person' && !state.waiting.flow_id)
      await this.watchForgeApproval(txContext, runStep, snapshot);
  }

  /** A changed reason or evidence creates a new request, so that a card never changes during review. */
  async #requestApproval(
    txContext: TransactionContext,
    runStep: RunStep,
    purpose: StepApprovalRequest['for'],
    submittedFields: Partial<StepState>,
  ): Promise<void> {
    const { waiting, evidence_ref, reason } = runStep.state;
    if (
      waiting?.on === 'person' &&
      waiting.for === purpose &&
      evidence_ref === submittedFields.evidence_ref &&
      reason === submittedFields.reason
    )
      return;
    await this.setState(
      txContext,
      runStep,
      { status: 'blocked', ...submittedFields, ...pickOutputs(runStep.state) },
      purpose === 'skip' ? 'asked to skip' : 'asked for a sign-off',
    );
    // `submitRequest` builds the card from the stored run.
    await saveRun(txContext.tx, runStep.run, false);
    const request = { ...toRunReference(runStep.run), ordinal: runStep.step.ordinal, for: purpose };
    runStep.state.waiting = {
      on: 'person',
      for: purpose,
      proposal_id: await this.#requests.submitRequest(
        txContext.tx,
        getStepTopic(runStep),
        request,
        txContext.caller ?? null,
      ),
    };
  }
}

const getStepTopic = ({ run, step }: RunStep): string => `${run.row.run_id} ${step.ordinal}`;
