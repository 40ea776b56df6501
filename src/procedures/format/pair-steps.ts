import type { Step } from '../../contract/procedure.ts';
import { computeJaccardSimilarity, extractSearchTerms } from './search-terms.ts';

const MIN_SIMILARITY = 0.4;
/** Pairing compares every step with every other, so only a step's leading terms are used. */
const MAX_COMPARED_TERMS = 100;

/**
 * Maps each new step to the old step that it corresponds to, if any. Step ids are positional, so ids cannot distinguish
 * an inserted step from a reworded one.
 */
export function pairSteps(oldSteps: Step[], newSteps: Step[]): Map<Step, Step> {
  const termsByStep = new Map(
    [...oldSteps, ...newSteps].map((step) => [
      step,
      new Set(extractSearchTerms(`${step.owned_job} ${step.instruction}`).slice(0, MAX_COMPARED_TERMS)),
    ]),
  );
  const computeSimilarity = (a: Step, b: Step): number =>
    Number(a.owned_job === b.owned_job) +
    Number(a.instruction === b.instruction) +
    computeJaccardSimilarity(termsByStep.get(a) ?? [], termsByStep.get(b) ?? []);
  const pairs = new Map<Step, Step>();
  const unpaired = new Set(oldSteps);
  const addPair = (newStep: Step, oldStep: Step | undefined): void => {
    if (oldStep && !pairs.has(newStep) && unpaired.delete(oldStep)) pairs.set(newStep, oldStep);
  };

  for (const newStep of newSteps)
    addPair(
      newStep,
      [...unpaired].find(
        (oldStep) => oldStep.owned_job === newStep.owned_job && oldStep.instruction === newStep.instruction,
      ),
    );
  const candidates = newSteps
    .filter((newStep) => !pairs.has(newStep))
    .flatMap((newStep) =>
      [...unpaired].map((oldStep) => ({ next: newStep, old: oldStep, score: computeSimilarity(oldStep, newStep) })),
    );
  for (const { next: newStep, old: oldStep, score } of candidates.toSorted((a, b) => b.score - a.score))
    if (score >= MIN_SIMILARITY) addPair(newStep, oldStep);
  // Treat an unpaired step at the same relative position as a complete rewrite.
  newSteps.forEach((newStep, index) => {
    const previous = newSteps[index - 1];
    const oldIndex = previous ? pairs.get(previous)?.ordinal : 0;
    if (oldIndex !== undefined) addPair(newStep, oldSteps[oldIndex]);
  });
  return pairs;
}
