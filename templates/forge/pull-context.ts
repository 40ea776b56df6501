import type { CiEvaluation, CiParams } from './ci-evaluation.ts';
import type { RepoClient, RepoParams } from './client.ts';
import type { Pull } from './forge.ts';

export interface PullWatchParams extends RepoParams, CiParams {
  number: number;
  until: 'activity' | 'approved' | 'reviewed' | 'mergeable' | 'merged' | 'closed';
  branch: string;
  head: string;
  commit: string;
  /** Alternatives, one on each line. */
  base: string;
  repeat: 'no' | 'yes';
}

/** The state of a pull request in one check. */
export interface PullContext {
  repo: RepoClient;
  pull: Pull;
  /** `owner/name#12` */
  subject: string;
  /** The time since this watch first observed the current head commit. */
  getHeadAgeMs: () => number;
  evaluateCi: (ignoresOptionalChecks: boolean) => Promise<CiEvaluation>;
}
