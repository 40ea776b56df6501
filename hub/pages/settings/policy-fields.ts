import type { EffectivePolicy } from '../../../src/contract/vault-policy.ts';
import type { VaultPolicy } from '../../../src/contract/operations/vaults.ts';

export type PolicyField = keyof EffectivePolicy;

export const POLICY_LABELS: Record<PolicyField, string> = {
  forbid_kinds: 'Forbidden kinds of step',
  forbid_capture: 'Forbid capture',
  session_extraction: 'Session extraction by default',
  capture_min_sessions: 'Sessions before a suggestion',
  capture_min_confidence: 'Lowest confidence listed',
  capture_max_per_session: 'Suggestions per session',
  capture_merge_overlap: 'Overlap for a merge',
};

export const POLICY_HINTS: Record<PolicyField, string> = {
  forbid_kinds: 'A procedure with such a proof or automation cannot be proposed',
  forbid_capture: 'Heed counts no routines in this project, even with the capture gate open',
  session_extraction: 'Whether agents may suggest saving a session, for a person who has not chosen',
  capture_min_sessions: 'The number of sessions in which something must recur',
  capture_min_confidence: 'A suggestion with less confidence stays out of the tray',
  capture_max_per_session: 'The most that one session may raise',
  capture_merge_overlap: 'The similarity to a procedure from which a merge is offered',
};

export const POLICY_FIELDS = Object.keys(POLICY_LABELS) as PolicyField[];

export function formatPolicyValue(value: VaultPolicy[PolicyField]): string {
  if (Array.isArray(value)) return value.join(', ') || 'none';
  return typeof value === 'boolean' ? (value ? 'yes' : 'no') : String(value);
}

/** Describes the fields that `policy` sets. */
export const describePolicy = (policy: VaultPolicy): string =>
  POLICY_FIELDS.filter((field) => policy[field] !== undefined)
    .map((field) => `${POLICY_LABELS[field].toLowerCase()} = ${formatPolicyValue(policy[field])}`)
    .join('; ') || 'nothing';
