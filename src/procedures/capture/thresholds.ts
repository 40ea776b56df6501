import type { Candidate } from '../../contract/candidate.ts';
import { CONFIDENCES } from '../../contract/enums.ts';
import type { VaultPolicy } from '../../contract/operations/vaults.ts';
import { applyPolicyDefaults } from '../../contract/vault-policy.ts';

export interface CaptureThresholds {
  minSessionCount: number;
  minConfidence: Candidate['confidence'];
  maxCandidatesPerSession: number;
  /** The similarity to a procedure from which a candidate is offered as a merge. */
  mergeOverlap: number;
}

export function getCaptureThresholds(storedPolicy: VaultPolicy): CaptureThresholds {
  const policy = applyPolicyDefaults(storedPolicy);
  return {
    minSessionCount: policy.capture_min_sessions,
    minConfidence: policy.capture_min_confidence,
    maxCandidatesPerSession: policy.capture_max_per_session,
    mergeOverlap: policy.capture_merge_overlap,
  };
}

export const classifyConfidence = (sessionCount: number, minSessionCount: number): Candidate['confidence'] =>
  sessionCount < minSessionCount ? 'low' : sessionCount < minSessionCount + 2 ? 'medium' : 'high';

/** A person opts in to session extraction, and it does not recur, so `minConfidence` does not apply to it. */
export const meetsMinConfidence = (
  { confidence, trigger_signal }: Pick<Candidate, 'confidence' | 'trigger_signal'>,
  { minConfidence }: CaptureThresholds,
): boolean =>
  trigger_signal === 'session_extraction' || CONFIDENCES.indexOf(confidence) >= CONFIDENCES.indexOf(minConfidence);
