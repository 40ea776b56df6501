import * as z from 'zod';
import { PERSON_ROLES, PRINCIPAL_ROLES } from '../caller.ts';
import { SCOPES } from '../enums.ts';
import { identifier, unixMs } from '../fields.ts';
import { defineOperation, pageReply, pageRequest } from './declare.ts';

const tokenId = z.string().regex(/^[0-9a-f]{16}$/, 'must be an id from principal.list');

const listedPrincipal = z.object({
  id: z.string(),
  name: z.string(),
  role: z.enum(PRINCIPAL_ROLES),
  owner_id: z.string().nullable(),
  owner_name: z.string().nullable(),
  scopes: z.array(z.enum(SCOPES)),
  vaults: z.array(z.string()).describe('An operator can use every vault'),
  project: z.string().nullable(),
  has_passphrase: z.boolean(),
  tokens: z.array(z.object({ token_id: z.string(), created_at: unixMs })),
});

export const tokenOperations = {
  'principal.list': defineOperation(
    'List people, agents and services. Only the operator sees those of others.',
    PERSON_ROLES,
    () => pageRequest,
    () => ({ principals: z.array(listedPrincipal), ...pageReply }),
  ),
  'principal.remove': defineOperation(
    'Remove an agent, a service, or a person with their agents and personal procedures. This cannot be undone.',
    ['operator'],
    () => ({ principal_id: identifier }),
    () => ({}),
  ),
  'token.revoke': defineOperation(
    "Revoke a token. Revoking another principal's last token also deletes its passphrase, revokes its agents and stops its work.",
    PERSON_ROLES,
    () => ({
      principal_id: identifier,
      token_id: tokenId.optional().describe("All of the principal's tokens by default"),
    }),
    () => ({}),
  ),
  'token.issue': defineOperation(
    "Replace another person's tokens, passphrase and sign-ins with a new token, shown once.",
    ['operator'],
    () => ({ principal_id: identifier }),
    () => ({ token: z.string() }),
  ),
  'token.rotate': defineOperation(
    "Replace all of a principal's tokens with a new one, shown once.",
    PERSON_ROLES,
    () => ({ principal_id: identifier }),
    () => ({ token: z.string() }),
  ),
};

export type ListedPrincipal = z.infer<typeof listedPrincipal>;
