import type { ComponentChildren } from 'preact';
import type { Step } from '../../../src/contract/procedure.ts';
import { escapeControlCharacters } from '../../../src/core/text.ts';
import { hasOwnCheck } from '../../../src/procedures/format/check-kinds.ts';
import { listDefaultedLabels } from '../../../src/procedures/format/markdown/defaults.ts';
import { describeProofCheck, STEP_FIELDS } from '../../../src/procedures/format/projection/step-text.ts';
import { PROOF_DESCRIPTIONS } from './describe-field.ts';

export type Fact = [label: string, value: ComponentChildren];

function renderValue(value: ComponentChildren): ComponentChildren {
  if (!Array.isArray(value)) return typeof value === 'string' ? escapeControlCharacters(value) : value;
  const entries = (value as ComponentChildren[]).map(renderValue);
  return entries.length === 1 ? (
    entries
  ) : (
    <ul class="lines">
      {entries.map((entry) => (
        <li>{entry}</li>
      ))}
    </ul>
  );
}

/** A description list of the facts that have a value. */
export function FactList({ facts }: { facts: Fact[] }) {
  const rows = facts.filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value));
  if (rows.length === 0) return null;
  return (
    <dl>
      {rows.map(([label, value]) => (
        <>
          <dt>{label}</dt>
          <dd>{renderValue(value)}</dd>
        </>
      ))}
    </dl>
  );
}

/** No procedure can contain this character, so it can delimit the code in a description. */
const CODE_DELIMITER = '\0';

function describeProof(step: Step): string {
  const { kind, check, evidence_required } = step.verification;
  if (check && (hasOwnCheck(step) || kind === 'human_review'))
    return describeProofCheck(check, (code) => CODE_DELIMITER + code + CODE_DELIMITER);
  if (!evidence_required) return 'none: the step finishes unverified';
  return PROOF_DESCRIPTIONS[kind === 'artifact_exists' || kind === 'agent_check' ? kind : 'human_review'];
}

function ProofText({ step }: { step: Step }) {
  const parts = describeProof(step).split(CODE_DELIMITER).map(escapeControlCharacters);
  return <span class="procedure-proof">{parts.map((part, index) => (index % 2 ? <code>{part}</code> : part))}</span>;
}

/** Lists the step's fields, without those that have their default value. */
export function listStepFacts(step: Step): Fact[] {
  const omittedLabels = [...listDefaultedLabels(step), 'Proof', 'Check', step.automatable === 'manual' && 'Automation'];
  const facts = Object.entries(STEP_FIELDS).flatMap(([label, getValue]): Fact[] =>
    omittedLabels.includes(label) ? [] : [[label, getValue(step)]],
  );
  return [...facts, ['Proof', <ProofText step={step} />]];
}
