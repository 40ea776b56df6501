import * as z from 'zod';
import { PERSON_ROLES, PRINCIPAL_ROLES } from '../caller.ts';
import { createCharLimitSchema, identifier, text, unixMs } from '../fields.ts';
import { paramDeclarations, templateLimits } from '../params.ts';
import { defineOperation, pageReply, pageRequest } from './declare.ts';

export const version = z.int32().min(1);
export const sourceFields = { script: text, manifest: text };
const versionRefFields = { package: identifier, version };
const approvalState = z.enum(['pending', 'approved', 'revoked']);
const approvalFields = { package: z.string(), version, state: approvalState };

const listedPackage = z.object({
  package: z.string(),
  version,
  purpose: z.string(),
  params: paramDeclarations.nullable(),
  template: templateLimits.nullable(),
  explanation: z.string().nullable(),
  fires_at: z.string().nullable().describe("The parameter that holds a one-shot's time"),
  bundled: z.boolean().describe('The version came with Heed'),
});

const listedVersion = z.object({
  ...approvalFields,
  purpose: z.string(),
  is_template: z.boolean().describe('False for a package without parameters'),
  bundled: z.boolean(),
  registered_at: unixMs,
  live_count: z.int().describe('Its open watches that the caller may see'),
});

const cardFields = {
  ...approvalFields,
  code_hash: z.string(),
  title: z.string().nullable(),
  purpose: z.string(),
  explanation: z.string().nullable(),
  changes: z.string().nullable(),
  params: paramDeclarations.nullable(),
  template: templateLimits.nullable(),
  state_epoch: z.int(),
  trigger: z.array(z.string()),
  grants: z.array(z.string()),
  widens: z.array(z.string()).describe('What this version allows that the approved version does not'),
  warnings: z.array(z.string()),
  script: z.string(),
  manifest: z.string(),
  text: z.string(),
};

export const templateOperations = {
  'package.register': defineOperation(
    'Register one version of a template. It waits in the tray for approval.',
    ['operator', 'core'],
    () => sourceFields,
    () => ({ package: z.string(), version, code_hash: z.string(), new: z.boolean() }),
  ),
  'package.propose': defineOperation(
    'Ask a person to register and approve a version. Nothing is registered until they do.',
    ['agent'],
    () => ({ ...sourceFields, intent: createCharLimitSchema(1000).min(1) }),
    () => ({ proposal_id: z.string() }),
  ),
  'package.get': defineOperation(
    "Fetch a version's exact text, and the epochs that its instances are in.",
    ['core'],
    () => ({ package: identifier, version: version.optional().describe('The newest by default') }),
    () => ({
      ...approvalFields,
      ...sourceFields,
      code_hash: z.string(),
      state_epoch: z.int(),
      instance_state_epochs: z.record(z.string(), z.int()).optional(),
    }),
  ),
  'package.card': defineOperation(
    'Show what approving a version allows.',
    PERSON_ROLES,
    () => ({ package: identifier, version: version.optional().describe('The newest by default') }),
    () => cardFields,
  ),
  'package.approve': defineOperation(
    'Approve exactly the bytes that have this code hash.',
    ['operator'],
    () => ({ ...versionRefFields, code_hash: identifier }),
    () => approvalFields,
  ),
  'package.revoke': defineOperation(
    'Withdraw a version, and stop its watches.',
    ['operator'],
    () => versionRefFields,
    () => ({
      ...approvalFields,
      stopped: z.int(),
    }),
  ),
  'package.versions': defineOperation(
    'List every registered version, by name and then newest first.',
    PERSON_ROLES,
    () => ({ package: identifier.optional(), ...pageRequest }),
    () => ({ versions: z.array(listedVersion), ...pageReply }),
  ),
  'package.list': defineOperation(
    'List the newest approved version of each package.',
    PRINCIPAL_ROLES,
    () => pageRequest,
    () => ({
      packages: z.array(listedPackage),
      ...pageReply,
    }),
  ),
};

export type ApprovalState = z.infer<typeof approvalState>;
export type ListedTemplate = z.infer<typeof listedPackage>;
export type ListedVersion = z.infer<typeof listedVersion>;
