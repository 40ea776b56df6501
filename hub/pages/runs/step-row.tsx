import type { ComponentChildren } from 'preact';
import { describeWait } from '../../../src/contract/describe-run.ts';
import type { Scalars, StepState } from '../../../src/contract/run.ts';
import { escapeControlCharacters, escapeLine } from '../../../src/core/text.ts';
import { Badge, type ChildrenProps } from '../../components/index.ts';
import type { Review } from '../../lib/review.ts';
import { buildHref } from '../../lib/router.ts';
import { FactList, type Fact } from '../procedures/step-fields.tsx';
import { getStepDisplayStatus, PointerLink, STEP_STYLES } from './run-components.tsx';

export const listValues = (values: Scalars = {}): ComponentChildren[] =>
  Object.entries(values).map(([name, value]) => (
    <code>
      {escapeLine(name)} = {escapeControlCharacters(String(value))}
    </code>
  ));

/** Lists what was submitted for the step, and what Heed checked. */
export function listEvidenceFacts({ run, proof_details }: Review, index: number): Fact[] {
  const { outputs, bound, link, evidence_ref } = run.step_states[index] ?? {};
  return [
    ['Checked', proof_details[index]],
    ['About', listValues(bound)],
    ['Outputs', listValues(outputs)],
    ['Pull request', link && <PointerLink pointer={link} />],
    ['Evidence', evidence_ref && <PointerLink pointer={evidence_ref} />],
  ];
}

function WaitStatus({ waiting }: { waiting: NonNullable<StepState['waiting']> }) {
  if (waiting.on === 'person') return <>Waiting for a person to {waiting.for === 'skip' ? 'allow the skip' : 'sign'}</>;
  if (waiting.on !== 'watch') return <>Waiting for {describeWait(waiting)}</>;
  return (
    <a class="link" href={buildHref(['watches', waiting.flow_id])}>
      Waiting for its watch
    </a>
  );
}

interface StepRowProps extends ChildrenProps {
  review: Review;
  index: number;
  state: StepState;
  isCurrent?: boolean;
  /** False if `children` show the evidence. */
  showsEvidence?: boolean;
}

export function StepRow({ review, index, state, isCurrent, showsEvidence = true, children }: StepRowProps) {
  const displayStatus = getStepDisplayStatus(review.run, state);
  const [tone, icon, description] = STEP_STYLES[displayStatus];
  return (
    <li aria-current={isCurrent ? 'step' : undefined} tabIndex={isCurrent ? -1 : undefined}>
      <span class={`mark ${tone}`} aria-hidden="true">
        {icon}
      </span>
      <div class="grow">
        <p class="card-head">
          <strong>
            {index + 1}. {escapeLine(review.steps[index]?.owned_job ?? 'A step of a deleted procedure')}
          </strong>
          {displayStatus !== 'pending' && <Badge tone={tone}>{displayStatus.replace('_', ' ')}</Badge>}
          <span class="muted">{state.waiting ? <WaitStatus waiting={state.waiting} /> : description}</span>
        </p>
        {showsEvidence && <FactList facts={[['Reason', state.reason], ...listEvidenceFacts(review, index)]} />}
        {children}
      </div>
    </li>
  );
}
