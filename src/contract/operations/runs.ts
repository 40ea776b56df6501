import * as z from 'zod';
import { PERSON_ROLES, VAULT_ROLES } from '../caller.ts';
import { createBoundedRecordSchema, createByteLimitSchema, filePath, identifier, unixMs } from '../fields.ts';
import { pointer } from '../pointer.ts';
import { createProseSchema, stepRecord } from '../procedure.ts';
import { reportRecord } from '../report.ts';
import { fileHunks, reviewedChange } from '../run-review.ts';
import { nextStep, runRecord, scalar, type NextStep, type RunRecord } from '../run.ts';
import { defineOperation, pageReply, pageRequest } from './declare.ts';
import { session } from './inbox.ts';
import { vaultFields, procedureRefFields } from './procedures.ts';

const values = createBoundedRecordSchema(z.string().max(64), scalar, 64, 'entries');
const reason = createProseSchema(1000);
const runRefFields = { ...vaultFields, run_id: identifier, flow_id: identifier.optional() };
const stepRefFields = {
  ...runRefFields,
  step_id: identifier.optional().describe('An id or an ordinal; the next step by default'),
  session,
};
const runProgressFields = { run: runRecord, next: nextStep.nullable() };

const reviewRefFields = {
  ...runRefFields,
  step_id: identifier.optional().describe('An id or an ordinal; by default, the first step that waits for a person'),
};

const runLabels = z.object({
  title: z.string().describe("The procedure's title, or its id once it is deleted"),
  runner: z.string().nullable().describe('The name of the principal that started the run'),
  worktree: z.string().nullable(),
});

const testPlan = z.object({
  step_id: z.string(),
  command: z.array(z.string()),
  worktree: z.string(),
  files: z.string(),
  cwd: z.string().describe('Relative to the worktree'),
  timeout_ms: z.int().optional(),
  expect: z.enum(['success', 'failure']),
  isolation: z
    .object({ base: z.string(), test_files: z.array(z.string()) })
    .optional()
    .describe('Other files differ too, so run it on a copy of `base` that has only these files from the worktree'),
});

export const runOperations = {
  'run.start': defineOperation(
    'Start a run, pinned to a version, once every gate, template and bound that it will need is in place.',
    VAULT_ROLES,
    () => ({
      ...procedureRefFields,
      flow_version: identifier.optional(),
      inputs: values.default({}),
      task_ref: pointer.nullish(),
      worktree: filePath.optional().describe("The vault's directory by default"),
      base: createByteLimitSchema(1, 255)
        .optional()
        .describe('The branch that the change will be merged into, if not the default branch'),
      harness: z
        .string()
        .regex(/^[\w.-]{1,40}$/, 'must be a short label')
        .default('api'),
      session,
    }),
    () => ({
      ...runProgressFields,
      worktree: z.string().nullable().describe('The directory that its proofs are checked in'),
    }),
  ),
  'run.get': defineOperation(
    'Show a run and its next step, marking any proof that has gone stale.',
    VAULT_ROLES,
    () => ({
      ...runRefFields,
      wait_ms: z.int().min(0).max(60_000).default(0).describe('How long to wait while there is nothing to do'),
      refresh_timeout_ms: z
        .int()
        .min(0)
        .max(60_000)
        .optional()
        .describe('How long to wait for the check for stale proofs'),
    }),
    () => ({
      ...runProgressFields,
      is_refreshing: z
        .boolean()
        .optional()
        .describe('True if refresh_timeout_ms elapsed, so that any proof may be stale'),
    }),
  ),
  'run.list': defineOperation(
    'List runs, newest first.',
    VAULT_ROLES,
    () => ({
      ...vaultFields,
      flow_id: identifier.optional(),
      open: z.boolean().optional().describe('Only unfinished ones'),
      mine: z.boolean().optional(),
      session: session.describe('Only those that this session last advanced'),
      worktree: filePath
        .nullish()
        .describe('Omits the runs of a removed worktree that had this path. Null selects the runs that have none'),
      refresh: z.boolean().default(true).describe('False skips the check for stale proofs'),
      with_labels: z.boolean().optional(),
      ...pageRequest,
      limit: z.int().min(1).max(1000).default(50),
    }),
    () => ({
      runs: z.array(runRecord),
      labels: z
        .array(
          runLabels.extend({ step_title: z.string().nullable().describe('The title of the first unfinished step') }),
        )
        .optional()
        .describe('With with_labels: one for each run, in the same order'),
      ...pageReply,
    }),
  ),
  'run.review': defineOperation(
    'Show a run with what a reviewer needs: its steps, what each proof consisted of, and a summary of its change.',
    PERSON_ROLES,
    () => ({
      ...reviewRefFields,
      refresh: z.boolean().default(true).describe('False shows the worktree as it was last read'),
    }),
    () => ({
      run: runRecord,
      ...runLabels.shape,
      steps: z.array(stepRecord).describe('Empty once the procedure is deleted'),
      proof_details: z.array(z.array(z.string())).describe("For each step, its command or the forge's checks"),
      can_sign: z.boolean(),
      can_abandon: z.boolean(),
      change: reviewedChange.nullable(),
      revision: z.string().describe('Identifies the change. Pass it to run.diff and tray.decide'),
      problem: z.string().nullable().describe('Why the worktree was not read, so that the change may be out of date'),
    }),
  ),
  'run.diff': defineOperation(
    "List the changed lines of an open run's files, for a person who may sign its steps.",
    PERSON_ROLES,
    () => ({
      ...reviewRefFields,
      revision: identifier.describe('From run.review. Any other change is refused with state_conflict'),
      ...pageRequest,
      limit: z.int().min(1).max(100).default(25),
    }),
    () => ({ files: z.array(fileHunks), ...pageReply }),
  ),
  'run.history': defineOperation(
    'List the actions on a run with their actors and times, newest first.',
    VAULT_ROLES,
    () => ({ ...runRefFields, ...pageRequest }),
    () => ({
      entries: z.array(
        z.object({
          at: unixMs,
          actor: z.string(),
          action: z.string(),
          ordinal: z.int().nullable(),
          detail: z.string().nullable(),
        }),
      ),
      ...pageReply,
    }),
  ),
  'run.advance': defineOperation(
    'Advance a step. `done` asks Heed to check its proof; `in_progress` on a finished step reopens it and those after it.',
    VAULT_ROLES,
    () => ({
      ...stepRefFields,
      to_status: z.enum(['in_progress', 'blocked', 'done', 'skipped']),
      evidence_ref: pointer.nullish(),
      outputs: values.default({}),
      reason: reason.nullish(),
      ask: z.boolean().optional().describe('Ask a person to sign off a step that has no check'),
    }),
    () => runProgressFields,
  ),
  'run.verify': defineOperation(
    "Report how a step's test command ended. Without exit_code, it returns the command and the state of the files to run it on.",
    VAULT_ROLES,
    () => ({
      ...stepRefFields,
      exit_code: z.int32().optional(),
      interruption: z.enum(['not_started', 'killed', 'timeout']).optional().describe('Why the command gave no result'),
      files: identifier.optional().describe('The value that the first call returned'),
      isolated: z.boolean().optional().describe('It ran in a temporary worktree, as the first call required'),
      output_hash: z
        .string()
        .regex(/^[0-9a-f]{64}$/, 'must be a SHA-256 in hex')
        .optional(),
      outputs: values.default({}),
    }),
    () => ({
      ...runProgressFields,
      test: testPlan.optional(),
    }),
  ),
  'run.abandon': defineOperation(
    'Abandon a run. An agent must give a reason, which goes to the tray.',
    VAULT_ROLES,
    () => ({ ...runRefFields, reason: reason.nullish() }),
    () => runProgressFields,
  ),
  'run.report': defineOperation(
    "Get a run's report, as Markdown for a pull request's description.",
    VAULT_ROLES,
    () => runRefFields,
    () => ({ markdown: z.string(), record: reportRecord }),
  ),
  'run.migrate': defineOperation(
    'Move a run to a newer version. It keeps the finished steps that have not changed.',
    VAULT_ROLES,
    () => ({ ...runRefFields, flow_version: identifier.optional() }),
    () => runProgressFields,
  ),
};

export type TestPlan = z.infer<typeof testPlan>;
export type RunProgress = { run: RunRecord; next: NextStep | null };
