import * as z from 'zod';
import { VAULT_ROLES, PERSON_ROLES, PRINCIPAL_ROLES } from '../caller.ts';
import { createUniqueListSchema, identifier, json, text, unixMs } from '../fields.ts';
import { principalName } from '../principal-name.ts';
import { GATES, SCOPES } from '../enums.ts';
import { defineOperation, pageReply, pageRequest } from './declare.ts';

export const newPassphrase = text.min(8, 'must be at least 8 characters').max(1024);
const secret = text.max(1024);

const gateState = { gate: z.enum(GATES), open: z.boolean() };

export const accessOperations = {
  whoami: defineOperation(
    'Return the principal that the token authenticates.',
    PRINCIPAL_ROLES,
    () => ({}),
    () => ({
      id: z.string(),
      name: z.string(),
      role: z.string(),
      scopes: z.array(z.enum(SCOPES)),
      vaults: z.array(z.string()),
    }),
  ),
  'operation.list': defineOperation(
    "List the operations that the caller's role may call.",
    PRINCIPAL_ROLES,
    () => ({}),
    () => ({ operations: z.array(z.string()) }),
  ),
  'principal.add': defineOperation(
    'Add a person, an agent or a service, and show its token once.',
    ['operator'],
    () => ({
      name: principalName,
      role: z.enum(PRINCIPAL_ROLES),
      owner: identifier.optional().describe("An agent's person; the caller by default"),
      scopes: createUniqueListSchema(z.enum(SCOPES)).optional(),
      vaults: createUniqueListSchema(identifier).optional(),
    }),
    () => ({ id: z.string(), token: z.string() }),
  ),
  'passphrase.login': defineOperation(
    "Exchange a person's passphrase for a token that lasts five minutes.",
    ['guest', ...PRINCIPAL_ROLES],
    () => ({
      passphrase: secret,
      name: identifier.optional().describe('The name of the person; the first operator by default'),
    }),
    () => ({ token: z.string(), expires_at: unixMs }),
  ),
  'hub.sign_in': defineOperation(
    "Exchange a person's passphrase or token for a token that lasts 12 hours.",
    ['guest', ...PRINCIPAL_ROLES],
    () => ({
      secret,
      name: identifier.optional().describe("Whose passphrase it is; the first operator's by default"),
    }),
    () => ({ token: z.string(), expires_at: unixMs }),
  ),
  'hub.sign_out': defineOperation(
    "End the caller's sign-ins.",
    PERSON_ROLES,
    () => ({ all: z.boolean().default(true).describe('False ends only the sign-in that makes this call') }),
    () => ({}),
  ),
  'passphrase.change': defineOperation(
    "Set the caller's passphrase, and show a new recovery code once.",
    PERSON_ROLES,
    () => ({ passphrase: newPassphrase }),
    () => ({ recovery_code: z.string() }),
  ),
  'passphrase.reset': defineOperation(
    'Replace a forgotten passphrase. Consumes the recovery code and returns a new one, shown once.',
    ['guest', ...PRINCIPAL_ROLES],
    () => ({ recovery_code: secret, passphrase: newPassphrase }),
    () => ({ recovery_code: z.string() }),
  ),
  'gate.set': defineOperation(
    'Open or close a gate.',
    ['operator'],
    () => gateState,
    () => gateState,
  ),
  'gate.list': defineOperation(
    'List the gates and whether each is open.',
    VAULT_ROLES,
    () => ({}),
    () => ({ gates: z.array(z.object(gateState)) }),
  ),
  'audit.list': defineOperation(
    'List decisions, newest first.',
    PERSON_ROLES,
    () => pageRequest,
    () => ({
      entries: z.array(
        z.object({ at: unixMs, actor: z.string(), action: z.string(), subject: z.string(), detail: json }),
      ),
      ...pageReply,
    }),
  ),
};
