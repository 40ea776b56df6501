import { useState } from 'preact/hooks';
import type { Step } from '../../../src/contract/procedure.ts';
import type { StepState } from '../../../src/contract/run.ts';
import { Section, type ChildrenProps } from '../../components/index.ts';
import type { Review } from '../../lib/review.ts';
import { route } from '../../lib/router.ts';
import { Markdown } from '../procedures/markdown.tsx';
import { FactList, listStepFacts, type Fact } from '../procedures/step-fields.tsx';
import { DecisionControls } from '../tray/decision.tsx';
import { ChangeSections, useDiff } from './change.tsx';
import { PointerLink, type RunRef } from './run-components.tsx';
import { listEvidenceFacts, listValues } from './step-row.tsx';

type PendingRequest = Extract<StepState['waiting'], { on: 'person' }>;

export const getPendingRequest = (state: StepState | undefined): PendingRequest | undefined =>
  state?.waiting?.on === 'person' ? state.waiting : undefined;

/** By page and step. It is not component state, because a reviewer may open the report and come back. */
const reviewedKeys = new Map<string, string>();

/**
 * Remembers the first request and change that this page displayed for a step. A later one must be acknowledged before
 * it can be approved.
 */
function useReviewGuard(step: Step, request: PendingRequest, { revision, isRefreshed }: Review) {
  const stepKey = `${route.value.segments.join('/')} ${step.step_id}`;
  const currentKey = `${request.proposal_id} ${revision}`;
  const [, setAcknowledgedKey] = useState<string>();
  if (isRefreshed && !reviewedKeys.has(stepKey)) reviewedKeys.set(stepKey, currentKey);
  return {
    hasChanged: isRefreshed && reviewedKeys.get(stepKey) !== currentKey,
    acknowledge: (): void => {
      reviewedKeys.set(stepKey, currentKey);
      setAcknowledgedKey(currentKey);
      // The focused button is about to be removed.
      document.querySelector<HTMLElement>('.run-decision input')?.focus();
    },
  };
}

export function listRunFacts({ run, worktree }: Review): Fact[] {
  const pullLink = run.step_states.findLast(({ link }) => link)?.link;
  return [
    ['Task', run.task_ref && <PointerLink pointer={run.task_ref} />],
    ['Pull request', pullLink && <PointerLink pointer={pullLink} />],
    ['Worktree', worktree && <code>{worktree}</code>],
    ['Run inputs', listValues(run.inputs)],
  ];
}

export const StepInstruction = ({ step }: { step: Step }) => (
  <>
    <Markdown text={step.instruction} />
    <FactList facts={listStepFacts(step)} />
  </>
);

interface RequestReviewProps extends ChildrenProps {
  runRef: RunRef;
  review: Review;
  step: Step;
  request: PendingRequest;
  onDecided?: (() => void) | undefined;
}

/** What a person judges before signing or skipping `step`, and the decision. `children` precede the change. */
export function RequestReview({ runRef, review, step, request, onDecided, children }: RequestReviewProps) {
  const { run, change, revision, can_sign, isRefreshed } = review;
  const index = step.ordinal - 1;
  const guard = useReviewGuard(step, request, review);
  const diff = useDiff({ ...runRef, step_id: step.step_id }, review);
  const isSkip = request.for === 'skip';
  const reasonLabel = !isSkip && step.verification.check?.command ? 'Why you are asked' : 'The agent says';
  const staleIndex = isSkip ? -1 : run.step_states.slice(0, index).findIndex(({ stale }) => stale);
  const consequence = isSkip
    ? 'Allowing the skip finishes the step with no proof.'
    : change?.is_signed
      ? 'Signing approves exactly this change. Any other edit asks again.'
      : 'Signing approves this step, and stays valid when files change later.';
  return (
    <>
      <Section title={isSkip ? 'The step that would be skipped' : 'The step to sign'}>
        <StepInstruction step={step} />
        <FactList facts={[[reasonLabel, run.step_states[index]?.reason], ...listEvidenceFacts(review, index)]} />
      </Section>
      {children}
      {isRefreshed && change && (change.file_count > 0 || change.is_signed) && (
        <ChangeSections review={review} change={change} diff={diff} />
      )}
      {!isRefreshed && <p class="loading">Reading the worktree…</p>}
      {isRefreshed && can_sign && (
        <div class="run-decision">
          {guard.hasChanged ? (
            <p class="callout warn" role="alert">
              The request or its files have changed since you opened it. The page now shows the new state.{' '}
              <button type="button" onClick={guard.acknowledge}>
                I have read it again
              </button>
            </p>
          ) : (
            <p class="muted">
              {staleIndex < 0 ? consequence : `Step ${staleIndex + 1} is stale. The agent must prove it again first.`}
            </p>
          )}
          <DecisionControls
            id={request.proposal_id}
            revision={revision}
            approveLabel={isSkip ? 'Allow the skip' : 'Sign off'}
            isApproveDisabled={guard.hasChanged || staleIndex >= 0 || diff.data === undefined}
            {...(onDecided && { onDecided })}
          />
        </div>
      )}
    </>
  );
}
