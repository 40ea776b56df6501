import { isDeepStrictEqual } from 'node:util';
import gt from 'semver/functions/gt.js';
import inc from 'semver/functions/inc.js';
import type { VersionBump, ProcedureChange } from '../../contract/procedure-change.ts';
import type { Bundle, ProcedureRecord, Step } from '../../contract/procedure.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { toCanonicalJson, isRecord, toJson, type Json } from '../../core/json.ts';
import { toAuthoringForm } from './authoring-form.ts';
import { pairSteps } from './pair-steps.ts';

type ChangeClassification = Pick<ProcedureChange, 'bump' | 'why'>;

const BUMP_ORDER: VersionBump[] = ['patch', 'minor', 'major'];
const REWORDED: ChangeClassification = { bump: 'patch', why: 'is reworded' };
const STRUCTURAL_FIELDS = new Set([
  'scope',
  'inputs',
  'outputs',
  'requires',
  'skill_refs',
  'automatable',
  'verification.kind',
  'verification.evidence_required',
  'verification.check',
]);

/** Flattens the authored fields of `record` into name and text pairs. */
function flattenFields(record: Record<string, unknown> = {}, prefix = ''): [string, string][] {
  return Object.entries(record).flatMap(([name, value]): [string, string][] => {
    if (name === 'verification' && isRecord(value)) return flattenFields(value, 'verification.');
    const formatEntry = (entry: unknown): string =>
      typeof entry === 'string' ? entry : toCanonicalJson(entry as Json);
    const text = [value].flat().map(formatEntry).join('\n');
    return text && name !== 'version' ? [[prefix + name, text]] : [];
  });
}

function diffFields(
  previous: Record<string, unknown> | undefined,
  next: Record<string, unknown> | undefined,
): ProcedureChange['fields'] {
  const [before, after] = [new Map(flattenFields(previous)), new Map(flattenFields(next))];
  return deduplicateValues([...after.keys(), ...before.keys()])
    .map((field) => ({ field, before: before.get(field) ?? null, after: after.get(field) ?? null }))
    .filter((entry) => entry.before !== entry.after);
}

function classifyCompatibleChange(fields: ProcedureChange['fields']): ChangeClassification {
  const structural = fields.find(({ field }) => STRUCTURAL_FIELDS.has(field));
  return structural ? { bump: 'minor', why: `changes its ${structural.field}` } : REWORDED;
}

const hasNewPattern = (previous: Step['outputs'], next: Step['outputs']): boolean =>
  next.some(
    ({ name, pattern }) => pattern && previous.some((other) => other.name === name && other.pattern !== pattern),
  );

/** Verification kinds and checks have no ordering, so any different kind or check counts as stricter. */
function findBreakingStepChange(previous: Step, next: Step): string | undefined {
  const [previousVerification, nextVerification] = [previous.verification, next.verification];
  const isStricter =
    (nextVerification.evidence_required && !previousVerification.evidence_required) ||
    nextVerification.kind !== previousVerification.kind ||
    (nextVerification.check && !isDeepStrictEqual(nextVerification.check, previousVerification.check));
  const dropsProof = previousVerification.evidence_required && !nextVerification.evidence_required;
  if (isStricter) return dropsProof ? 'no longer requires its proof' : 'has tighter verification';
  if (hasNewPattern(previous.outputs, next.outputs)) return 'has a new pattern for an output';
  return previous.outputs.some(({ name }) => !next.outputs.some((output) => output.name === name))
    ? 'loses an output'
    : undefined;
}

function findBreakingProcedureChange(previous: ProcedureRecord, next: ProcedureRecord): string | undefined {
  const wasRequired = (name: string): boolean => previous.inputs.some((input) => input.name === name && input.required);
  if (next.inputs.some(({ name, required }) => required && !wasRequired(name))) return 'requires a new input';
  if (hasNewPattern(previous.inputs, next.inputs)) return 'has a new pattern for an input';
  return previous.inputs.some(({ name }) => !next.inputs.some((input) => input.name === name))
    ? 'loses an input'
    : undefined;
}

/** Rewrites the bindings of `step` to the new ordinals, so that renumbering alone is not a change. */
function renumberBindings(step: Step, pairs: Map<Step, Step>): Step {
  const mapOrdinal = (ordinal: string): number | string =>
    [...pairs].find(([, previous]) => previous.ordinal === Number(ordinal))?.[0].ordinal ?? ordinal;
  return JSON.parse(
    toJson(step).replace(/(?<="from":"flow_\w+#)\d+/g, (ordinal) => String(mapOrdinal(ordinal))),
  ) as Step;
}

/** Lists the changes from `previous` to `next`, each with its required bump. Without `previous`, all are additions. */
export function diffBundles(previous: Bundle | undefined, next: Bundle): ProcedureChange[] {
  const changes: ProcedureChange[] = [];
  const toStepForm = (step: Step | undefined) => step && toAuthoringForm({ flow: next.flow, steps: [step] }).steps[0];
  const classifyChange = (
    breakingReason: string | undefined,
    fields: ProcedureChange['fields'],
  ): ChangeClassification =>
    breakingReason ? { bump: 'major', why: breakingReason } : classifyCompatibleChange(fields);

  const procedureFields = diffFields(previous && toAuthoringForm(previous).flow, toAuthoringForm(next).flow);
  if (procedureFields.length > 0)
    changes.push({
      kind: 'procedure',
      ordinal: null,
      title: next.flow.title,
      fields: procedureFields,
      ...classifyChange(previous && findBreakingProcedureChange(previous.flow, next.flow), procedureFields),
    });

  const pairs = pairSteps(previous?.steps ?? [], next.steps);
  const pairedSteps = new Set(pairs.values());
  for (const step of previous?.steps.filter((candidate) => !pairedSteps.has(candidate)) ?? []) {
    changes.push({
      kind: 'removed',
      ordinal: step.ordinal,
      title: step.owned_job,
      fields: diffFields(toStepForm(step), undefined),
      bump: 'major',
      why: 'is removed',
    });
  }
  let maxPreviousOrdinal = 0;
  for (const step of next.steps) {
    const pairedStep = pairs.get(step);
    const previousStep = pairedStep && renumberBindings(pairedStep, pairs);
    const stepChange = {
      ordinal: step.ordinal,
      title: step.owned_job,
      fields: diffFields(toStepForm(previousStep), toStepForm(step)),
    };
    if (!previousStep) {
      const required = step.verification.evidence_required;
      changes.push({
        kind: 'added',
        ...stepChange,
        bump: required ? 'major' : 'minor',
        why: required ? 'is new and requires evidence' : 'is new and optional',
      });
      continue;
    }
    const moveReason =
      previousStep.ordinal < maxPreviousOrdinal ? `has moved from place ${previousStep.ordinal}` : undefined;
    maxPreviousOrdinal = Math.max(maxPreviousOrdinal, previousStep.ordinal);
    if (moveReason || stepChange.fields.length > 0)
      changes.push({
        kind: 'changed',
        ...stepChange,
        ...classifyChange(moveReason ?? findBreakingStepChange(previousStep, step), stepChange.fields),
      });
  }
  return changes;
}

/**
 * Returns the minimum version for `next`, and the change that requires it. The version exceeds `highestVersion`, which
 * may be deprecated.
 */
export function computeMinimumVersion(previous: Bundle, next: Bundle, highestVersion = previous.flow.version) {
  const [cause] = diffBundles(previous, next).toSorted(
    (a, b) => BUMP_ORDER.indexOf(b.bump) - BUMP_ORDER.indexOf(a.bump),
  );
  const bump = cause?.bump ?? 'patch';
  const minimumVersion = inc(previous.flow.version, bump) ?? '';
  return {
    bump,
    cause,
    version: gt(minimumVersion, highestVersion) ? minimumVersion : (inc(highestVersion, 'patch') ?? ''),
  };
}

/** Sets the minimum valid version if `next` has the same version as `previous`. A shared copy keeps its version. */
export function incrementVersionIfUnchanged(previous: Bundle, next: Bundle, highestVersion?: string): Bundle {
  const isShare = previous.flow.scope === 'personal' && next.flow.scope !== 'personal';
  return next.flow.version === previous.flow.version && !isShare
    ? { ...next, flow: { ...next.flow, version: computeMinimumVersion(previous, next, highestVersion).version } }
    : next;
}
