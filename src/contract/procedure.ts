import * as z from 'zod';
import { createCharLimitSchema, duration, identifier } from './fields.ts';
import { PROJECTION_FORMATS, SCOPES, VERIFICATION_KINDS } from './enums.ts';

export const MAX_STEPS = 200;

export const procedureIdSchema = z
  .string()
  .regex(/^flow_[a-z0-9_]{1,64}$/, 'must be flow_ and 1 to 64 of a-z, 0-9 and _');
export const stepIdSchema = z
  .string()
  .regex(/^flow_[a-z0-9_]{1,64}#[1-9]\d*$/, 'must be the flow_id, # and an ordinal');
export const semver = z
  .string('must be text such as "1.0.0"')
  .regex(/^(0|[1-9]\d{0,8})(\.(0|[1-9]\d{0,8})){2}$/, 'must be MAJOR.MINOR.PATCH');
const stateIdField = z.string().regex(/^flowst1_[0-9a-f]{16}$/, 'must be flowst1_ and 16 hex digits');
export const scope = z.enum(SCOPES);
export const isoTime = z.iso.datetime({ offset: true, error: 'must be an ISO 8601 time such as 2027-01-31T09:00:00Z' });
export const createProseSchema = (max: number) => createCharLimitSchema(max).regex(/\S/, 'must not be empty');
const name = z.string().regex(/^[\p{L}\p{N}_-]{1,64}$/u, 'must be 1 to 64 letters, digits, dashes or _');
const createListSchema = <T extends z.ZodType>(item: T) => z.array(item).max(64);
const createHandleListSchema = <const Kind extends string>(...kinds: Kind[]) =>
  createListSchema(z.strictObject({ kind: z.enum(kinds), id: createProseSchema(1000) })).default([]);

/** Harnesses load some Markdown files as instructions by name or directory, so a mirror must not use such a path. */
const mirrorPath = createCharLimitSchema(500)
  .regex(
    /^(\.heed\/)?([^./\\~\p{Cc}][^/\\\p{Cc}]*\/)*[^./\\~\p{Cc}][^/\\\p{Cc}]*\.md$/u,
    "must be a .md file inside the vault's directory, and in no hidden directory except .heed",
  )
  .refine(
    (path) => !/(^|\/)(agents|claude|gemini|skill)(\.\w+)?\.md$/i.test(path),
    'must not be a file that harnesses read as instructions',
  );

const binding = z.strictObject({ from: createCharLimitSchema(200) });
const commandArgument = z.union([createCharLimitSchema(4096), binding], 'must be text or {"from": …}');
const relativePath = createCharLimitSchema(500).regex(
  /^(?![/~])(?!(.*\/)?\.\.(\/|$))\P{Cc}+$/u,
  "must be relative to the worktree's root, and stay inside it",
);
const pattern = createCharLimitSchema(1000).optional().describe('An RE2 expression that the whole value must match');

const checkValue = z.union(
  [createCharLimitSchema(4096), z.number(), z.boolean(), binding],
  'must be a literal or {"from": …}',
);

/** How Heed verifies a step. Bundle validation enforces which fields may be combined for each verification kind. */
const check = z.strictObject({
  watch: identifier.optional(),
  params: z.record(z.string().regex(/^[a-z0-9_]{1,32}$/, "must be a parameter's name"), checkValue).optional(),
  expires_in: duration.optional(),
  path: checkValue.optional(),
  fresh: z.boolean().optional(),
  changed: z.literal(true).optional(),
  commit: z.enum(['new', 'merged']).optional(),
  repo: checkValue.optional(),
  tag: checkValue.optional(),
  command: createListSchema(commandArgument).min(1).optional(),
  cwd: relativePath.optional(),
  timeout: duration.optional(),
  expect: z.enum(['success', 'failure']).optional(),
  test_files: createListSchema(relativePath).min(1).optional(),
  value: checkValue.optional(),
  equals: checkValue.optional(),
  matches: checkValue.optional(),
  patch: z.boolean().optional(),
  forge_approval: z.boolean().optional(),
});

export const procedureRecord = z.strictObject({
  schema: z.literal('knowtation.flow/v0'),
  flow_id: procedureIdSchema,
  title: createProseSchema(500),
  version: semver,
  scope,
  summary: createProseSchema(4000),
  notes: createProseSchema(200_000).optional().describe('Markdown that belongs to no one step'),
  tags: createListSchema(createProseSchema(100)).default([]),
  steps: z.array(stepIdSchema),
  inputs: createListSchema(
    z.strictObject({ name, type: createProseSchema(100), required: z.boolean(), pattern }),
  ).default([]),
  vault_mirror_path: mirrorPath.nullable().default(null),
  updated: isoTime,
  truncated: z.boolean(),
});

export const stepRecord = z.strictObject({
  schema: z.literal('knowtation.flow_step/v0'),
  step_id: stepIdSchema,
  flow_id: procedureIdSchema,
  ordinal: z.int().min(1),
  owned_job: createProseSchema(1000),
  instruction: createProseSchema(20_000),
  trigger: createProseSchema(4000),
  when_not_to_run: createProseSchema(4000),
  requires: createHandleListSchema('vault_scope', 'tool', 'file', 'artifact'),
  boundaries: createListSchema(createProseSchema(4000)),
  skill_refs: createHandleListSchema('mcp_prompt', 'skill_pack', 'cli', 'external_tool'),
  inputs: createListSchema(z.strictObject({ name, from: createCharLimitSchema(200) })).default([]),
  outputs: createListSchema(z.strictObject({ name, type: createProseSchema(100), pattern })).default([]),
  output_shape: createProseSchema(4000),
  verification: z.strictObject({
    kind: z.enum(VERIFICATION_KINDS),
    evidence_required: z.boolean(),
    description: createProseSchema(4000),
    check: check.optional(),
  }),
  automatable: z.enum(['manual', 'agent_assisted', 'automatable']),
});

export const bundleRecord = z.strictObject({
  flow: procedureRecord,
  steps: z
    .array(stepRecord)
    .min(1, 'must have at least one step')
    .max(MAX_STEPS, `must have at most ${MAX_STEPS} steps`),
  lineage: z
    .strictObject({
      versions: z.array(z.strictObject({ version: semver, state_id: stateIdField })).default([]),
      external_ref: createProseSchema(500).optional(),
    })
    .optional(),
});

export const projectionRecord = z.strictObject({
  schema: z.literal('knowtation.flow_projection/v0'),
  flow_id: procedureIdSchema,
  flow_version: semver,
  harness: z.enum(PROJECTION_FORMATS),
  rendered: z.string(),
  generated_from_canonical: z.literal(true),
  editable: z.literal(false),
  fidelity: z.strictObject({ dropped_fields: z.array(z.string()), notes: z.string().optional() }).optional(),
});

export type ProcedureRecord = z.output<typeof procedureRecord>;
export type Step = z.output<typeof stepRecord>;
export type Bundle = z.output<typeof bundleRecord>;
export type Projection = z.output<typeof projectionRecord>;
export type ProofCheck = z.output<typeof check>;
export type CommandArgument = z.output<typeof commandArgument>;
export type CheckValue = z.output<typeof checkValue>;
export type VerificationKind = Step['verification']['kind'];
