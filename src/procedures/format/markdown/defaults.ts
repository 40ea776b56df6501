// What the Markdown reader supplies for a field that the author omitted. A card recognizes a default by its value.
import type { Step } from '../../../contract/procedure.ts';

export const DEFAULT_VERSION = '1.0.0';

export const DEFAULT_TEXTS = {
  When: 'The run reaches this step.',
  'Not when': 'No exception is stated.',
  Result: 'No result is stated.',
  'Done when': 'The instruction has been carried out.',
} as const;

export const DEFAULT_PROOF = { kind: 'human_review', evidence_required: false } as const;

export const hasDefaultProof = ({ verification: { kind, evidence_required, check } }: Step): boolean =>
  kind === DEFAULT_PROOF.kind && !evidence_required && !check;

/** Lists the labels of the step's fields that have their default value. */
export function listDefaultedLabels(step: Step): string[] {
  const texts = {
    When: step.trigger,
    'Not when': step.when_not_to_run,
    Result: step.output_shape,
    'Done when': step.verification.description,
  };
  const labels = Object.entries(DEFAULT_TEXTS).flatMap(([label, text]) =>
    texts[label as keyof typeof texts] === text ? label : [],
  );
  return [...labels, ...(hasDefaultProof(step) ? ['Proof'] : [])];
}

/** Says which steps have which defaults, for a proposal's card. */
export function describeDefaults(steps: Step[]): string[] {
  const stepsByLabels = Map.groupBy(steps, (step) => listDefaultedLabels(step).join(', '));
  return [...stepsByLabels].flatMap(([labels, group]) => {
    const subject = `${group.length > 1 ? 'Steps' : 'Step'} ${group.map(({ ordinal }) => ordinal).join(', ')}`;
    const consequence = labels.endsWith('Proof') ? ' A step with no proof finishes unverified.' : '';
    return labels ? `${subject}: Heed's defaults stand for ${labels}.${consequence}` : [];
  });
}
