import type { VaultPolicy } from './operations/vaults.ts';

export type EffectivePolicy = { [Field in keyof VaultPolicy]-?: NonNullable<VaultPolicy[Field]> };

/** The capture thresholds are those of the Flow specification's section 5.2. */
export const applyPolicyDefaults = (policy: VaultPolicy): EffectivePolicy => ({
  forbid_kinds: policy.forbid_kinds ?? [],
  forbid_capture: policy.forbid_capture ?? false,
  session_extraction: policy.session_extraction ?? false,
  capture_min_sessions: policy.capture_min_sessions ?? 3,
  capture_min_confidence: policy.capture_min_confidence ?? 'medium',
  capture_max_per_session: policy.capture_max_per_session ?? 2,
  capture_merge_overlap: policy.capture_merge_overlap ?? 0.8,
});
