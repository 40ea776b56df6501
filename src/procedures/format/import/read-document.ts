import type { Bundle, Step } from '../../../contract/procedure.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { parseBlocks, splitFrontmatter, splitMarkdownLines } from '../markdown/blocks.ts';
import { parseMarkdownFile } from '../markdown/parse.ts';
import { parseProofLine } from '../markdown/proof-line.ts';
import { listProofLines } from '../markdown/sections.ts';
import { hasDefaultProof } from '../markdown/defaults.ts';
import { pairSteps } from '../pair-steps.ts';
import { addLineNumbers, validateBundle } from '../validate.ts';
import { convertDocument, type ImportOptions } from './convert-document.ts';
import { suggestProof } from './suggest-proof.ts';

/** Heed's own projections and mirrors carry this marker. */
export const isGeneratedText = (text: string): boolean => text.includes('<!-- heed:generated ');

/** A document that states a proof or a procedure's id was written for Heed, so its faults must be reported. */
function isWrittenForHeed(text: string): boolean {
  const { frontmatter = [], bodyLines } = splitFrontmatter(splitMarkdownLines(text));
  if (frontmatter.some((line) => line.startsWith('flow_id:'))) return true;
  if (!/proof/i.test(text) || frontmatter.some((line) => /^(name|description):/.test(line))) return false;
  return (
    listProofLines(parseBlocks(bodyLines), { start: 0, end: bodyLines.length }).length > 0 ||
    /^[ \t]*(```|~~~)proof\b/m.test(text)
  );
}

/** Reads any Markdown document as a procedure. `warnings` say what a person should check in the result. */
export function readDocument(
  text: string,
  options: ImportOptions,
  now: number,
): { bundle: Bundle; warnings: string[] } {
  if (isGeneratedText(text) && !/^canonical: /m.test(text))
    throw new Refusal(
      'flow_invalid',
      `${options.path} is a projection that Heed generated. Import its bundle in .heed/flows instead.`,
      { reason: 'generated' },
    );
  const file = isWrittenForHeed(text)
    ? { ...parseMarkdownFile(text, options.path), warnings: [] }
    : convertDocument(text, options);
  const { flow, steps } = file.document as { flow: object; steps: unknown };
  const overrides = {
    ...(options.flowId && { flow_id: options.flowId }),
    ...(options.scope && { scope: options.scope }),
  };
  try {
    return { bundle: validateBundle({ flow: { ...flow, ...overrides }, steps }, now), warnings: file.warnings };
  } catch (error) {
    throw addLineNumbers(error, file, options.path);
  }
}

/** Gives each step that states no proof the one that it has in `previous`, so that importing again drops none. */
export function inheritProofs(bundle: Bundle, previous: Bundle): Bundle {
  const pairs = pairSteps(previous.steps, bundle.steps);
  const steps = bundle.steps.map((step) => {
    const verification = hasDefaultProof(step) ? pairs.get(step)?.verification : undefined;
    return verification ? { ...step, verification } : step;
  });
  return { ...bundle, steps };
}

/** Makes the suggested proofs of the steps with these ordinals active. */
export function acceptSuggestions(bundle: Bundle, ordinals: number[] | 'all'): Bundle {
  const acceptSuggestion = (step: Step): Step => {
    const proof = parseProofLine(suggestProof(step, bundle.steps) ?? '');
    const isAccepted = proof && (ordinals === 'all' || ordinals.includes(step.ordinal));
    return isAccepted ? { ...step, verification: { ...step.verification, ...proof } } : step;
  };
  const steps = bundle.steps.map(acceptSuggestion);
  const unknownOrdinal = (ordinals === 'all' ? [] : ordinals).find(
    (ordinal) => steps[ordinal - 1] === bundle.steps[ordinal - 1],
  );
  if (unknownOrdinal !== undefined)
    throw new Refusal('invalid_params', `--accept names step ${unknownOrdinal}, which has no suggested proof.`, {
      field: 'accept',
    });
  return { ...bundle, steps };
}
