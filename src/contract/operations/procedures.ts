import * as z from 'zod';
import { DAY } from '../../core/duration.ts';
import { VAULT_ROLES } from '../caller.ts';
import { createByteLimitSchema, createCharLimitSchema, identifier, json, unixMs } from '../fields.ts';
import { pointer } from '../pointer.ts';
import { procedureChange } from '../procedure-change.ts';
import { bundleRecord, procedureRecord, projectionRecord, createProseSchema, scope, stepRecord } from '../procedure.ts';
import { PROJECTION_FORMATS } from '../enums.ts';
import { defineOperation, pageReply, pageRequest } from './declare.ts';

export const vaultFields = { vault_id: identifier.optional().describe("The caller's first vault by default") };
export const procedureRefFields = {
  ...vaultFields,
  flow_id: identifier,
  scope: scope.optional().describe('personal selects your own procedure when a shared one has its id'),
};
const versionRefFields = { ...procedureRefFields, version: identifier.optional().describe('The latest by default') };
const intent = createProseSchema(2000).describe('The reason for the change, for the reviewer');
/** Validated by the handler, which reports all issues at once. */
const draftFields = { flow: json.optional(), steps: json.optional() };

const authorName = z.string().nullable().describe("A principal's name, if one is recorded");
const sourceText = createByteLimitSchema(0, 1024 * 1024);

export const testCommand = z.array(createByteLimitSchema(1, 4096)).min(1).max(64);

export const proposalReply = {
  schema: z.literal('knowtation.flow_proposal/v0'),
  proposal_id: z.string(),
  flow_id: z.string(),
  status: z.literal('proposed'),
  warnings: z.array(z.string()).optional(),
};

const retired = z
  .array(identifier)
  .max(100_000)
  .describe('Each a deleted `FLOW_ID`, or a deprecated `FLOW_ID VERSION`');

const sharedFile = z.object({
  name: z.string(),
  flow_id: z.string().nullable(),
  standing: z
    .enum(['same', 'behind', 'gone', 'pending', 'refused'])
    .describe('behind: Heed may replace the file. gone: it may remove it. pending: it is newer, and waits in the tray'),
  reason: z.string().optional(),
  is_newer: z.boolean().optional().describe('It is refused only for its tools, and would otherwise be pending'),
});

export const procedureOperations = {
  'procedure.list': defineOperation(
    'List the latest version of each procedure that the caller may see.',
    VAULT_ROLES,
    () => ({
      ...vaultFields,
      scope: scope.optional(),
      tag: identifier.optional(),
      q: createCharLimitSchema(200).optional().describe('Words, or their beginnings, that the procedure must all have'),
      include_hidden: z.boolean().optional().describe('Also your personal procedures whose ids shared ones have'),
      ...pageRequest,
      limit: z.int().min(1).max(1000).default(100),
    }),
    () => ({
      schema: z.literal('knowtation.flow_list/v0'),
      vault_id: z.string(),
      effective_scope: scope,
      flows: z.array(procedureRecord),
      hidden_ids: z
        .array(z.string())
        .optional()
        .describe('With include_hidden: the ids of the hidden procedures on this page'),
      truncated: z.boolean(),
      ...pageReply,
    }),
  ),
  'procedure.wait': defineOperation(
    "Wait until the caller's list of procedures has a revision other than `after`.",
    VAULT_ROLES,
    () => ({ ...vaultFields, after: identifier.optional(), timeout_ms: z.int().min(0).max(DAY) }),
    () => ({ revision: z.string() }),
  ),
  'procedure.get': defineOperation(
    'Fetch a procedure with its steps.',
    VAULT_ROLES,
    () => versionRefFields,
    () => ({
      schema: z.literal('knowtation.flow_get/v0'),
      vault_id: z.string(),
      flow: procedureRecord,
      steps: z.array(stepRecord),
      state_id: z.string(),
    }),
  ),
  'procedure.versions': defineOperation(
    "List a procedure's versions, newest first.",
    VAULT_ROLES,
    () => ({ ...procedureRefFields, ...pageRequest }),
    () => ({
      versions: z.array(
        z.object({
          version: z.string(),
          state_id: z.string(),
          deprecated: z.boolean(),
          approved_at: unixMs,
          proposed_by: authorName,
          approved_by: authorName,
        }),
      ),
      ...pageReply,
    }),
  ),
  'procedure.diff': defineOperation(
    'List the differences between two versions, step by step.',
    VAULT_ROLES,
    () => ({ ...versionRefFields, from: identifier }),
    () => ({ changes: z.array(procedureChange) }),
  ),
  'procedure.export': defineOperation(
    'Fetch a bundle that another vault can import.',
    VAULT_ROLES,
    () => versionRefFields,
    () => bundleRecord.shape,
  ),
  'procedure.project': defineOperation(
    'Render a procedure for a harness.',
    VAULT_ROLES,
    () => ({ ...versionRefFields, harness: z.enum(PROJECTION_FORMATS) }),
    () => ({
      schema: z.literal('knowtation.flow_project/v0'),
      vault_id: z.string(),
      projection: projectionRecord,
      staleness: z.object({ stale: z.boolean(), projection_version: z.string(), latest_version: z.string() }),
    }),
  ),
  'procedure.propose': defineOperation(
    'Ask a person to approve a new procedure or a new version.',
    VAULT_ROLES,
    () => ({
      ...vaultFields,
      ...draftFields,
      intent,
      base_state_id: identifier.nullish().describe('For an edit: the state_id of the version that it starts from'),
      external_ref: pointer.nullish(),
    }),
    () => proposalReply,
  ),
  'procedure.source': defineOperation(
    'Return a procedure as editable text, or a blank procedure if flow_id is omitted.',
    VAULT_ROLES,
    () => ({
      ...versionRefFields,
      flow_id: identifier.optional(),
      format: z.enum(['yaml', 'markdown']).default('yaml'),
    }),
    () => ({ text: z.string(), state_id: z.string().nullable(), version: z.string().nullable() }),
  ),
  'procedure.convert': defineOperation(
    'Read a bundle, or any Markdown document with steps, as `heed flow import` does. Nothing is stored.',
    VAULT_ROLES,
    () => ({ ...vaultFields, name: createCharLimitSchema(255).describe("The file's name"), text: sourceText }),
    () => ({
      bundle: bundleRecord,
      warnings: z.array(z.string()),
    }),
  ),
  'procedure.validate': defineOperation(
    'Validate Markdown, YAML or JSON, and list the changes that proposing it would make. An unchanged version is incremented.',
    VAULT_ROLES,
    () => ({
      ...vaultFields,
      text: sourceText,
      format: z.literal('markdown').optional().describe('Detected from the text by default'),
      base_state_id: identifier.nullish().describe('Also check it as procedure.propose does; null for a new procedure'),
    }),
    () => ({
      faults: z.array(
        z.object({
          line: z.int().nullable(),
          path: z.string(),
          message: z.string(),
          code: z.string().optional().describe("The refusal's code, for a fault that has no path"),
        }),
      ),
      bundle: bundleRecord.nullable(),
      changes: z.array(procedureChange),
      warnings: z.array(z.string()),
    }),
  ),
  'procedure.import': defineOperation(
    "Propose a bundle from elsewhere, keeping its time and lineage. Its tools must be on the vault's allowlist.",
    VAULT_ROLES,
    () => ({ ...vaultFields, ...draftFields, lineage: json.optional(), intent: intent.optional() }),
    () => proposalReply,
  ),
  'procedure.deprecate': defineOperation(
    'Propose that a version no longer counts as the latest.',
    VAULT_ROLES,
    () => ({ ...procedureRefFields, version: identifier, intent }),
    () => proposalReply,
  ),
  'procedure.delete': defineOperation(
    'Propose deleting a procedure. Its id cannot be used again.',
    VAULT_ROLES,
    () => ({ ...procedureRefFields, intent }),
    () => proposalReply,
  ),
  'procedure.shared': defineOperation(
    'List the procedures that a repository should contain: all but personal ones.',
    VAULT_ROLES,
    () => ({ ...vaultFields, with_bundles: z.boolean().optional(), ...pageRequest }),
    () => ({
      procedures: z.array(
        z.object({
          flow_id: z.string(),
          digest: z.string().describe('SHA-256 of its export'),
          bundle: z.string().optional(),
        }),
      ),
      retired,
      ...pageReply,
    }),
  ),
  'procedure.sync': defineOperation(
    "Compare a checkout's bundles with the store, and submit one import proposal for those that are newer.",
    VAULT_ROLES,
    () => ({
      ...vaultFields,
      files: z
        .array(z.strictObject({ name: identifier, document: json }))
        .max(10_000)
        .optional()
        .describe('Omit it to get the last reply for this fingerprint'),
      retired: retired.default([]),
      fingerprint: identifier.optional().describe("A value that changes whenever one of the checkout's files does"),
    }),
    () => ({
      files: z.array(sharedFile),
      proposal_id: z.string().nullable(),
      needs_files: z
        .boolean()
        .optional()
        .describe('The files were omitted, and there is no current reply for the fingerprint'),
    }),
  ),
  'procedure.starters': defineOperation(
    "Propose the starters that fit the vault's checkout, in place of older or unedited ones.",
    VAULT_ROLES,
    () => ({
      ...vaultFields,
      test_command: testCommand.optional().describe("The default is the vault's test command"),
    }),
    () => ({ proposal_ids: z.array(z.string()) }),
  ),
  'procedure.mirrors': defineOperation(
    'Write missing Markdown mirrors, and propose the hand edits of the others.',
    VAULT_ROLES,
    () => vaultFields,
    () => ({
      mirrors: z.array(
        z.object({
          flow_id: z.string(),
          path: z.string(),
          proposal_id: z.string().optional(),
          problem: z.string().optional(),
        }),
      ),
    }),
  ),
};

export type SharedFile = z.infer<typeof sharedFile>;
