import type { Candidate } from '../../contract/candidate.ts';
import type { Scope } from '../../contract/enums.ts';
import type { diffBundles } from './diff.ts';

/** The `subject` of a run's tray item. It has no text to erase when the procedure is deleted. */
export type RunReference = { run_id: string; vault_id: string; owner_id: string; scope: Scope };

export type StepApprovalRequest = RunReference & { ordinal: number; for: 'sign_off' | 'skip' };

/** One changed procedure on a proposal's card. */
export type ProcedureCardPart = {
  title: string;
  /** The procedure's scope, or its old and new scopes. */
  scope: string;
  /** The scope and the vault, under the name that the reply of `tray.list` has had since 0.1.0. */
  place: string;
  is_new: boolean;
  outdated: boolean;
  changes: ReturnType<typeof diffBundles>;
  references: string[];
  warnings: string[];
};

/** The `detail` of a proposal's tray item. */
export type ProcedureCardDetail = { intent: string; parts: ProcedureCardPart[] };

/** The `detail` of a candidate's tray item. `occurrence_times` is empty unless the candidate is a hashed prompt. */
export type CandidateCardDetail = Candidate & { occurrence_times: number[] };
