import { procedureIdSchema, type Bundle } from '../../contract/procedure.ts';
import { sha256 } from '../../core/digest.ts';
import { isRecord } from '../../core/json.ts';

type Fields = Record<string, unknown>;

export function deriveProcedureId(title: string): string {
  const slug = title
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/^flow_/, '')
    .match(/[a-z0-9]+/g)
    ?.join('_');
  return `flow_${slug?.slice(0, 64) ?? sha256(title).slice(0, 12)}`;
}

/** YAML parses a key without a value as null. */
const omitNullish = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== undefined));

/** Adds the derivable fields that `document` omits. Malformed values are passed through for validation to report. */
export function fillDerivedFields(document: Fields, updated: string): Fields {
  const { flow, steps } = document;
  const flowFields = isRecord(flow) ? omitNullish(flow) : {};
  const flow_id =
    flowFields['flow_id'] ?? deriveProcedureId(typeof flowFields['title'] === 'string' ? flowFields['title'] : '');
  // The fallback keeps an invalid `flow_id` from being reported again for every step.
  const stepFlowId = procedureIdSchema.safeParse(flow_id).data ?? 'flow_unnamed';
  const authoredSteps: unknown[] = Array.isArray(steps) ? steps : [];
  const deriveStepFields = (index: number) => ({
    schema: 'knowtation.flow_step/v0',
    step_id: `${stepFlowId}#${index + 1}`,
    flow_id: stepFlowId,
    ordinal: index + 1,
    automatable: 'manual',
  });
  const derivedFlow = {
    schema: 'knowtation.flow/v0',
    flow_id,
    scope: 'personal',
    steps: authoredSteps.map((_, index) => `${stepFlowId}#${index + 1}`),
    updated,
    truncated: false,
  };
  return {
    ...omitNullish(document),
    ...(isRecord(flow) && { flow: { ...derivedFlow, ...flowFields } }),
    ...(Array.isArray(steps) && {
      steps: authoredSteps.map((step, index) =>
        isRecord(step) ? { ...deriveStepFields(index), ...omitNullish(step) } : step,
      ),
    }),
  };
}

const omitEmptyFields = (fields: Fields): Fields =>
  Object.fromEntries(
    Object.entries(omitNullish(fields)).filter(
      ([name, value]) => name === 'boundaries' || !Array.isArray(value) || value.length > 0,
    ),
  );

/** Omits derived fields, so that an author can reorder steps without renumbering. */
export function toAuthoringForm(bundle: Pick<Bundle, 'flow' | 'steps'>): { flow: Fields; steps: Fields[] } {
  const { schema: _schema, steps: _ids, updated: _updated, truncated: _truncated, ...flow } = bundle.flow;
  return {
    flow: omitEmptyFields(flow),
    steps: bundle.steps.map(({ schema: _stepSchema, step_id: _id, flow_id: _flowId, ordinal: _ordinal, ...step }) =>
      omitEmptyFields(step),
    ),
  };
}
