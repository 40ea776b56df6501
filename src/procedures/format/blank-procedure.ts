import type { Scope } from '../../contract/enums.ts';

const PLACEHOLDER_STEP = {
  owned_job: 'Name the one thing that this step is responsible for',
  instruction: 'Say what to do, as you would to a colleague.',
  trigger: 'Say when to do it.',
  when_not_to_run: 'Say when not to.',
  boundaries: ['Say what must not be done'],
  output_shape: 'Say what the result looks like.',
  verification: { kind: 'human_review', evidence_required: true, description: 'Say what proves that it is done.' },
};

/** Creates a valid procedure with placeholder text. */
export const createBlankProcedure = (flow_id: string | undefined, title: string, scope: Scope) => ({
  flow: { flow_id, title, version: '1.0.0', scope, summary: 'Say in one line what it is for.', tags: [] },
  steps: [PLACEHOLDER_STEP],
});
