/** Maps each label to the path of its field in a step. */
export const STEP_FIELD_PATHS = {
  When: 'trigger',
  'Not when': 'when_not_to_run',
  Requires: 'requires',
  Uses: 'skill_refs',
  Inputs: 'inputs',
  Boundaries: 'boundaries',
  Result: 'output_shape',
  Outputs: 'outputs',
  'Done when': 'verification.description',
  Proof: 'verification',
  Check: 'verification.check',
  Automation: 'automatable',
};

/** Splits a path such as `steps[39].trigger` into the step's index and its field's path. */
export function parseStepPath(path: string): { stepIndex: number; fieldPath: string } | undefined {
  const [, stepIndex, fieldPath = ''] = /^steps\[(\d+)\]\.?(.*)/.exec(path) ?? [];
  return stepIndex === undefined ? undefined : { stepIndex: Number(stepIndex), fieldPath };
}

/** Lists the labels of the fields that contain `fieldPath`, the most specific first. */
export const listFieldLabels = (fieldPath: string): string[] =>
  Object.entries(STEP_FIELD_PATHS)
    .filter(([, prefix]) => fieldPath.startsWith(prefix))
    .toSorted(([, a], [, b]) => b.length - a.length)
    .map(([label]) => label);
