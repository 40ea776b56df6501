import * as z from 'zod';
import { VAULT_ROLES, PERSON_ROLES } from '../caller.ts';
import { candidateRecord } from '../candidate.ts';
import { identifier } from '../fields.ts';
import { createProseSchema, scope } from '../procedure.ts';
import { defineOperation, pageReply, pageRequest } from './declare.ts';
import { vaultFields, proposalReply } from './procedures.ts';

const id = z.string().regex(/^[\w.:#/-]{1,80}$/, 'must be an id or a hash, never text');
const hash = z.string().regex(/^[0-9a-f]{16,64}$/, 'must be a hash in hex, never text');
const sessionFields = { ...vaultFields, session: id, harness: id.max(40).default('api') };
const draftFields = {
  title: createProseSchema(200).optional(),
  outline: z.array(createProseSchema(300)).max(30).optional(),
};
const candidateRefFields = { ...vaultFields, candidate_id: identifier };

export const captureOperations = {
  'capture.observe': defineOperation(
    'Record occurrences that are counted across sessions. Accepts only ids and hashes.',
    ['agent'],
    () => ({
      ...sessionFields,
      sequence: z.array(id).max(200).default([]).describe('The steps or tools used since the last call, in order'),
      instructions: z.array(hash).max(50).default([]).describe('Hashes of instructions that the person gave'),
      corrections: z.array(hash).max(50).default([]).describe('Hashes of corrections that the person made'),
    }),
    () => ({ candidates: z.array(candidateRecord).describe('The candidates that this call created') }),
  ),
  'capture.extract': defineOperation(
    "Suggest saving what a session did, if the agent's person has opted in.",
    ['agent'],
    () => ({ ...sessionFields, ...draftFields, title: createProseSchema(200) }),
    () => ({ candidates: z.array(candidateRecord) }),
  ),
  'capture.preferences': defineOperation(
    "Read or change the caller's own capture settings in a vault. Omitted fields are unchanged.",
    PERSON_ROLES,
    () => ({
      ...vaultFields,
      session_extraction: z.boolean().optional().describe("Let the caller's agents suggest saving what a session did"),
    }),
    () => ({ vault_id: z.string(), session_extraction: z.boolean() }),
  ),
  'capture.describe': defineOperation(
    'Give a candidate a title and an outline.',
    VAULT_ROLES,
    () => ({ ...candidateRefFields, ...draftFields }),
    () => ({ candidate: candidateRecord }),
  ),
  'capture.list': defineOperation(
    "List the candidates from the caller's own work, newest first.",
    VAULT_ROLES,
    () => ({
      ...vaultFields,
      all: z.boolean().optional().describe('Include decided ones, and those of low confidence'),
      ...pageRequest,
    }),
    () => ({ candidates: z.array(candidateRecord), ...pageReply }),
  ),
  'capture.promote': defineOperation(
    'Turn a candidate into a proposal, in the scope that the person confirms.',
    PERSON_ROLES,
    () => ({ ...candidateRefFields, scope }),
    () => proposalReply,
  ),
  'capture.merge': defineOperation(
    'Mark a candidate as covered by an existing procedure.',
    PERSON_ROLES,
    () => ({ ...candidateRefFields, flow_id: identifier }),
    () => ({ candidate: candidateRecord }),
  ),
  'capture.reject': defineOperation(
    'Reject a candidate. It is not suggested again.',
    PERSON_ROLES,
    () => candidateRefFields,
    () => ({
      candidate: candidateRecord,
    }),
  ),
};
