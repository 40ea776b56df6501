// The interface between a forge's API and the rules that every forge shares.
import type { RepoClient } from './client.ts';

/** A job, or a group of jobs: a workflow run or a pipeline. */
export interface CiResult {
  kind: 'job' | 'group';
  id: number;
  name: string;
  /** The groups that contain this result. `required` and `ignore` match their names as well. */
  groups: { id: number; name: string }[];
  /** `delayed` waits for a timer or an app, and `blocked` for a person. `neutral` finished without succeeding or failing the commit. */
  state: 'queued' | 'running' | 'delayed' | 'blocked' | 'succeeded' | 'skipped' | 'neutral' | 'failed';
  /** If `allow_failure` has changed `state`: the state that applies instead when `required` matches one of `names`. */
  ifRequired?: { names: string[]; state: CiResult['state'] } | undefined;
  /** The forge's own word for the state. */
  status: string;
  /**
   * - `direct`: it tests this commit on this ref. Only this is evidence that CI passed.
   * - `indirect`: it concerns this commit but may run other code, or its trigger is unknown.
   * - `other_ref`: it ran for this commit on another ref.
   * - `incidental`: something else triggered it while this commit was a branch's tip.
   */
  relevance: 'direct' | 'indirect' | 'other_ref' | 'incidental';
  /** The trigger and ref, such as `push on main`. */
  origin?: string | undefined;
  /** In Unix milliseconds; NaN if the forge reports no time. */
  completedAt: number;
  url: string | null;
  appId?: number | undefined;
  workflowPath?: string | undefined;
  /** The command that unblocks a blocked result. */
  unblockCommand?: string | undefined;
  logCommand?: string | undefined;
  /** Identifies the job's log, if the forge has one. */
  log?: { repo: string; job: number } | undefined;
  fetchAnnotations?: (() => Promise<string[]>) | undefined;
}

/** A job or workflow that a branch's rules require. */
export type Requirement = { name: string; appId?: number | undefined } | { name: string; isWorkflowPath: true };

export interface CiReport {
  results: CiResult[];
  requirements: Requirement[];
  /** What could not be read. The notice repeats each one. */
  caveats: string[];
  /** For a commit that is in a pull request without being its head: whether that is a draft. */
  isDraft?: boolean | undefined;
}

/** A comment or a review. */
export interface Comment {
  id: number;
  author: string | undefined;
  association?: string | undefined;
  isBot: boolean;
  body: string;
  url: string;
  /** For a review: `APPROVED`, `CHANGES_REQUESTED` or another of the forge's states. */
  state?: string | undefined;
  /** The reviewed commit, if the forge records it. */
  commit?: string | undefined;
  path?: string | undefined;
  isReply?: boolean;
}

export interface Discussion {
  reviews: Comment[];
  /** `reviews` has each reviewer's current state instead of a history, so an id can disappear and return. */
  isReviewSnapshot: boolean;
  inlineComments: Comment[];
  comments: Comment[];
}

export interface Reviews {
  approvals: Comment[];
  changeRequests: Comment[];
  isApproved: boolean;
  /** The forge refuses a merge until there is another approval. */
  isApprovalMissing: boolean;
  /** Somebody has been asked for a review and has not given it. */
  hasRequestedReviewer: boolean;
}

/** The latest reviews, with what the forge says about the accounts that gave them. */
export interface ReviewAudit {
  /** An approval has a `commit` only if it is known to be for that commit. */
  approvals: (Comment & { hasWriteAccess: boolean })[];
  /** The outstanding requests for changes, to any commit. */
  changeRequests: Comment[];
  /** The forge reports an outstanding request for changes, which `changeRequests` may lack. */
  isChangeRequested: boolean;
  /** The account that Heed's token belongs to. */
  credentialAccount: string;
}

export interface ReviewThread {
  id: string;
  path: string | undefined;
  line: number | undefined;
  isOutdated: boolean;
  author: string | undefined;
  body: string;
  url: string;
}

export type BlockerKind =
  | 'changes_requested'
  | 'conflict'
  | 'ci_failed'
  | 'ci_blocked'
  | 'ci_required'
  | 'ci_running'
  | 'dequeued'
  | 'auto_merge_disabled'
  | 'draft'
  | 'behind'
  | 'unresolved_threads'
  | 'no_reviewer'
  | 'review_required'
  | 'policy'
  | 'unexplained'
  | 'checking'
  | 'scheduled';

/** Something that prevents a merge. */
export interface Blocker {
  kind: BlockerKind;
  /** The forge's status or reason. It is untrusted text. */
  detail?: string | undefined;
  /** Distinguishes two occurrences of one kind. */
  id?: string;
}

export interface MergeStatus {
  /** The forge's word for the state. */
  status: string;
  /** Empty only if the forge would merge now. */
  blockers: Blocker[];
  /** Null if they cannot be read. */
  unresolvedThreads: ReviewThread[] | null;
  /** The forge will merge by itself, whatever the checks that its rules do not require. */
  ignoresOptionalChecks: boolean;
}

/** A pull request or merge request, as one check read it. */
export interface Pull {
  number: number;
  state: 'open' | 'merged' | 'closed';
  sha: string;
  branch: string | undefined;
  baseBranch: string;
  author: string | undefined;
  url: string;
  isDraft: boolean;
  /** In Unix milliseconds; NaN if the forge reports no time. */
  updatedAt: number;
  /** Null while the forge is computing it. */
  hasConflict: boolean | null;
  /** The command that deals with each blocker. */
  commands: Partial<Record<BlockerKind, string>>;
  /** Leaves out the run `ownRunId`. Returns null if a list changed during pagination. */
  fetchCiReport(ownRunId: string): Promise<CiReport | null>;
  fetchDiscussion(): Promise<Discussion>;
  fetchReviews(): Promise<Reviews>;
  /** Requires a token. */
  fetchReviewAudit(): Promise<ReviewAudit | { unreadableReason: string }>;
  fetchMergeStatus(): Promise<MergeStatus>;
}

/** One repository on a forge. Each check creates its own instance. */
export interface Forge {
  repo: RepoClient;
  /** `pull request` or `merge request` */
  pullNoun: string;
  /** Precedes a pull request's number: `#` or `!`. */
  pullSigil: string;
  createPullCommand: string;
  /** Returns the commit that a branch, tag or abbreviated SHA names. `fork` is the repository, if not this one. */
  resolveRef(ref: string, fork?: string): Promise<string | undefined>;
  /** Like `Pull.fetchCiReport`, for a commit without a pull request. `ref` is its branch or tag, if known. */
  fetchCiReport(sha: string, ref: string | undefined, ownRunId: string): Promise<CiReport | null>;
  fetchPull(number: number): Promise<Pull | null>;
  /** Lists pull requests that may contain `sha`. */
  listPullsByCommit(sha: string): Promise<PullSummary[]>;
  /** `owner` identifies a fork. Lists the newest first, with the fork's path if it is known. */
  listPullsByBranch(
    branch: string,
    owner: string | undefined,
  ): Promise<(PullSummary & { fork?: string | undefined })[]>;
}

export type PullSummary = Pick<Pull, 'number' | 'state' | 'sha' | 'branch'>;
