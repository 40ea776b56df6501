import * as z from 'zod';
import { CONFIDENCES } from './enums.ts';
import { procedureIdSchema, scope } from './procedure.ts';
import { provenance } from './run.ts';

export const candidateRecord = z.strictObject({
  schema: z.literal('knowtation.flow_candidate/v0'),
  candidate_id: z.string().regex(/^cand_[a-z0-9]{4,32}$/, 'must be cand_ and 4 to 32 of a-z and 0-9'),
  suggested_title: z.string(),
  scope_hint: scope,
  trigger_signal: z.enum(['repetition', 're_explanation', 'repeated_correction', 'review_debt', 'session_extraction']),
  observed_count: z.int().min(0),
  evidence_refs: z.array(z.string()),
  draft_steps: z.array(z.string()).optional(),
  confidence: z.enum(CONFIDENCES),
  status: z.string().regex(/^(pending_review|promoted|rejected|merged_into:flow_[a-z0-9_]{1,64})$/),
  provenance,
  merge_into: procedureIdSchema.optional().describe('An existing procedure that is nearly the same'),
});

export type Candidate = z.infer<typeof candidateRecord>;
