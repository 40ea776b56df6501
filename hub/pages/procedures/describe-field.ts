import type { ProcedureChange } from '../../../src/contract/procedure-change.ts';
import type { ProofCheck, Step } from '../../../src/contract/procedure.ts';
import { listFieldLabels } from '../../../src/procedures/format/markdown/field-paths.ts';
import { describeProofCheck } from '../../../src/procedures/format/projection/step-text.ts';
import { capitalize } from '../../lib/text.ts';

type ChangedField = ProcedureChange['fields'][number];

/** The fields to which the Markdown form gives no label of their own. */
const FIELD_LABELS: Record<string, string> = {
  flow_id: 'Id',
  owned_job: 'Title',
  'verification.evidence_required': 'Proof required',
};

export const PROOF_DESCRIPTIONS: Record<Step['verification']['kind'], string> = {
  human_review: 'a person signs',
  agent_check: 'another agent signs',
  artifact_exists: 'the agent names a file, commit or proposal from this run',
  test_pass: 'a test passes',
  value_match: 'a value matches',
};

const VALUE_FORMATTERS: Record<string, (text: string) => string> = {
  'verification.kind': (kind) => PROOF_DESCRIPTIONS[kind as Step['verification']['kind']],
  'verification.evidence_required': (text) => (text === 'true' ? 'yes' : 'no'),
  // The JSON stays, because a reviewer must see every key of what will run.
  'verification.check': (json) => `${describeProofCheck(JSON.parse(json) as ProofCheck)}\n${json}`,
};

/** Returns the field with the label and the wording that the procedure's page uses. */
export function describeField({ field, before, after }: ChangedField): ChangedField {
  const formatValue = (text: string | null): string | null => text && (VALUE_FORMATTERS[field]?.(text) ?? text);
  const label = FIELD_LABELS[field] ?? listFieldLabels(field)[0] ?? capitalize(field);
  return { field: label, before: formatValue(before), after: formatValue(after) };
}
