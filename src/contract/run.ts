import * as z from 'zod';
import { createCharLimitSchema } from './fields.ts';
import type { PatchSummary } from './patch.ts';
import { procedureIdSchema, isoTime, scope, semver, stepIdSchema, stepRecord } from './procedure.ts';

export const provenance = z.strictObject({ actor: z.string().describe('A salted hash'), harness: z.string() });
export const scalar = z.union(
  [createCharLimitSchema(4000), z.number(), z.boolean()],
  'must be text of at most 4,000 characters, a number or a boolean',
);
export const scalars = z.record(z.string(), scalar);

const wait = z.discriminatedUnion('on', [
  z.object({ on: z.literal('watch'), flow_id: z.string() }),
  z.object({
    on: z.literal('person'),
    for: z.enum(['sign_off', 'skip']),
    proposal_id: z.string(),
    flow_id: z.string().optional().describe("The watch for the forge's approval, which also proves the step"),
  }),
  z.object({ on: z.literal(['push', 'another_agent']) }),
]);

const signedPatch = z.object({
  of: z.enum(['commit', 'worktree']),
  id: z.string(),
  base: z.string(),
  content: z.string(),
  committed: z.string().describe('The id of the part that was committed'),
});

const ties = z.object({
  head: z.string().optional(),
  tree: z.string().optional(),
  tests: z.record(z.string(), z.string()).optional().describe('The hash of each test file that failed'),
  patch: signedPatch.optional(),
  artifact: z.literal(true).optional(),
});

export const stepState = z.object({
  step_id: stepIdSchema,
  status: z.enum(['pending', 'in_progress', 'blocked', 'done', 'skipped']),
  verified: z.boolean(),
  evidence_ref: z.string().optional(),
  // The remaining fields are Heed's extensions to the record.
  evidence_hash: z.string().optional(),
  proof: z
    .enum(['observed', 'attested', 'reviewed'])
    .optional()
    .describe('Observed by Heed, attested by an agent, or reviewed by a person'),
  bound: scalars.optional().describe('The values that the proof is about'),
  tied: ties.optional().describe('What must stay the same for the proof to hold'),
  summary: z.string().optional().describe("The forge's result, with the checks that passed or the approver"),
  link: z.string().optional().describe('The pull request'),
  stale: z.boolean().optional().describe('It was proven, but for another commit or other files'),
  waiting: wait.optional(),
  attempt: z.int().optional(),
  outputs: scalars.optional(),
  reason: z.string().optional().describe('Why it was skipped, or is blocked or open again'),
});

export const runRecord = z.object({
  schema: z.literal('knowtation.flow_run/v0'),
  run_id: z.string().regex(/^run_[a-z0-9_]{1,48}$/),
  flow_id: procedureIdSchema,
  flow_version: semver,
  scope,
  status: z.enum(['pending', 'in_progress', 'blocked', 'done', 'abandoned']),
  step_states: z.array(stepState),
  started: isoTime,
  provenance,
  task_ref: z.string().nullable().optional(),
  inputs: scalars.optional(),
});

export const nextStep = z.object({
  step: stepRecord,
  of: z.int(),
  inputs: scalars,
  proof: z.string().describe('What will prove it, and how to ask for that'),
  is_waiting: z.boolean().describe('There is nothing to do until a watch resolves or another principal decides'),
  newer_version: z.string().optional(),
});

export type RunRecord = z.infer<typeof runRecord>;
export type StepState = z.infer<typeof stepState>;
export type NextStep = z.infer<typeof nextStep>;
export type Scalars = z.infer<typeof scalars>;
export type ProofLabel = NonNullable<StepState['proof']>;
export type ProofTies = z.infer<typeof ties>;
export type SignedPatch = z.infer<typeof signedPatch>;

/** The commit from which a run's change is measured. */
export interface RunBase {
  commit: string;
  /** The refs of the branch that the change will be merged into. Without any, `commit` never moves. */
  refs: string[];
  /** That branch's names on a forge. The default branch can have one for each remote. */
  branchNames: string[];
  /** The last HEAD that was not on that branch. */
  ownHead?: string | undefined;
  /** The last branch other than that one on which a step was submitted. */
  ownBranch?: string | undefined;
  /** An earlier commit. The runner chose or made the commits from there to `commit`, so their tampering counts too. */
  trustedCommit?: string | undefined;
  /** Whoever started the run named the branch. */
  isRequested?: boolean | undefined;
}

/** A run's change, as it was when its worktree was last read. */
export interface StoredChange {
  head: string;
  /** The working directory's difference from the base. */
  working: PatchSummary;
  /** HEAD's difference from the base, if that is not the same. */
  committed?: PatchSummary | undefined;
  /** A tracked file or a failing test has changes that are not committed. */
  hasUncommittedWork: boolean;
}

/** The stored state of a run that is not part of its record. */
export interface RunContext {
  /** The session that last advanced the run, and that is woken for it. */
  session?: string | undefined;
  /** The run was started from another host, whose files Heed cannot read. */
  remote?: boolean | undefined;
  /** The daemon that started the run, and whose host has the worktree. */
  daemon: string;
  /** The worktree's HEAD when the run started. Earlier commits do not count as fresh. */
  startHead?: string | undefined;
  /** Once a proof is bound to `git.head`, the run follows that branch, even while another is checked out. */
  followed?: { branch: string | null; head: string } | undefined;
  /** Missing if the worktree was not a git repository with a commit. */
  base?: RunBase | undefined;
  change?: StoredChange | undefined;
  /** The blob id at the start of each file that was uncommitted or that a check names, by its absolute path's hash. */
  startBlobs?: Record<string, string> | undefined;
  /** The ids of the tampering flags that a person has accepted. */
  acceptedFlags?: string[] | undefined;
  /** Each step's last sign-off, by step id. It holds again if the change returns to what was signed. */
  signOffs?: Record<string, Pick<StepState, 'evidence_ref' | 'tied' | 'summary' | 'link'>> | undefined;
}
