// Classifies a step by its check.
import { FORGE_NAMES, FORGES } from '../../contract/forges.ts';
import type { Step } from '../../contract/procedure.ts';
import { findBindings } from './bindings.ts';

const FORGE_TEMPLATE_NAMES = new Set([
  'ci',
  'pr',
  ...FORGE_NAMES.flatMap((name) => Object.values(FORGES[name].templates)),
]);

export const listBindingSources = (step: Step): string[] =>
  findBindings(step.verification.check).map(({ from }) => from);
export const isBoundToHead = (step: Step): boolean => listBindingSources(step).includes('git.head');
export const isBoundToOutputs = (step: Step): boolean => listBindingSources(step).some((from) => from.includes('#'));

/** A check against a remote requires the commit to be pushed first. */
export const needsPush = (step: Step): boolean =>
  isBoundToHead(step) && listBindingSources(step).includes('git.remote');

/** A step with an automatic check can be skipped by a person, but not signed off. */
export const hasOwnCheck = ({ verification: { kind, check } }: Step): boolean =>
  kind !== 'human_review' && Object.keys(check ?? {}).some((key) => key !== 'fresh');

export const isRedStep = ({ verification: { check } }: Step): boolean => check?.expect === 'failure';
export const isGreenStep = (step: Step): boolean => step.verification.check?.command !== undefined && !isRedStep(step);

export const readsForge = ({ verification: { check } }: Step): boolean =>
  FORGE_TEMPLATE_NAMES.has(check?.watch ?? '') || check?.forge_approval === true;

/** The check compares the run's worktree with its base commit. */
export function needsBase(step: Step): boolean {
  const { changed, commit, repo, tag, patch } = step.verification.check ?? {};
  return isRedStep(step) || Boolean(changed || patch || (commit && repo === undefined)) || tag !== undefined;
}

/** The step comes after CI, or at the same time, so a CI job cannot require it. */
export function dependsOnCi(step: Step): boolean {
  const { commit, tag } = step.verification.check ?? {};
  return readsForge(step) || needsPush(step) || commit === 'merged' || tag !== undefined;
}
