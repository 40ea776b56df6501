import type { Refusal } from '../../../contract/refusal.ts';
import { createVerificationError } from '../../../contract/verification-error.ts';
import type { Store } from '../../../store/store.ts';
import type { Run } from '../run.ts';
import type { WorktreeSnapshot } from '../worktree/snapshot.ts';
import type { WorktreeReader } from '../worktree/worktrees.ts';

export const EVIDENCE_FORMS = 'file:PATH, git:REPO@SHA or proposal:ID';

export const createNoRepositoryError = ({ row }: Run): Refusal =>
  createVerificationError(`The worktree of ${row.run_id} is no longer a git repository with a commit.`);

/** An artifact's pointer and hash. The content is never stored. */
export interface Artifact {
  evidence_ref: string;
  evidence_hash: string;
}

export interface ArtifactContext {
  store: Store;
  /** Reads with the runner's access. */
  reader: WorktreeReader;
  run: Run;
  snapshot: WorktreeSnapshot;
}
