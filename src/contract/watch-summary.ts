import * as z from 'zod';
import { createCharLimitSchema } from './fields.ts';
import { paramValues, type ParamDeclarations } from './params.ts';

const partText = createCharLimitSchema(200).min(1);
const conditionalPart = z.strictObject({
  text: partText,
  when: paramValues.optional().describe('Only if all of these parameters have these values'),
  unless: paramValues.optional().describe('Only if none of these parameters has its value'),
});

/** The manifest's `summary` field: the parts of the line that describes a watch in lists. */
export const summaryParts = z
  .array(z.union([partText, conditionalPart]))
  .min(1)
  .max(32);

export type SummaryParts = z.infer<typeof summaryParts>;
export type SummaryPart = z.infer<typeof conditionalPart>;

/** Matches `{name}` in the text of a part. */
export const PARAM_REFERENCE_PATTERN = /\{([a-z0-9_]+)\}/g;

export const normalizeSummaryPart = (part: SummaryParts[number]): SummaryPart =>
  typeof part === 'string' ? { text: part } : part;

export const listReferencedParams = (text: string): string[] =>
  Array.from(text.matchAll(PARAM_REFERENCE_PATTERN), ([, name = '']) => name);

/** Refuses a summary that names a parameter which the manifest does not declare. */
export function checkSummaryParams(
  { summary = [], params = {} }: { summary?: SummaryParts | undefined; params?: ParamDeclarations | undefined },
  context: z.RefinementCtx,
): void {
  for (const [index, { text, when, unless }] of summary.map(normalizeSummaryPart).entries()) {
    const names = [...listReferencedParams(text), ...Object.keys({ ...when, ...unless })];
    const unknownName = names.find((name) => !Object.hasOwn(params, name));
    if (unknownName === undefined) continue;
    const message = `names "${unknownName}", which params does not declare`;
    context.addIssue({ code: 'custom', path: ['summary', index], message });
  }
}
