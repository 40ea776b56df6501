import * as z from 'zod';
import { VAULT_ROLES } from '../caller.ts';
import { CONFIDENCES, FORBIDDABLE_STEP_KINDS } from '../enums.ts';
import { filePath } from '../fields.ts';
import { createProseSchema } from '../procedure.ts';
import { defineOperation } from './declare.ts';
import { vaultFields } from './procedures.ts';

const policy = z.strictObject({
  forbid_capture: z.boolean().optional(),
  session_extraction: z
    .boolean()
    .optional()
    .describe('The default for a person who has not chosen with capture.preferences'),
  capture_min_sessions: z
    .int()
    .min(2)
    .max(50)
    .optional()
    .describe('Sessions in which something must recur; 3 by default'),
  capture_min_confidence: z
    .enum(CONFIDENCES)
    .optional()
    .describe('The lowest confidence that is listed; medium by default'),
  capture_max_per_session: z
    .int()
    .min(1)
    .max(10)
    .optional()
    .describe('Candidates that one session may list; 2 by default'),
  capture_merge_overlap: z
    .number()
    .min(0.1)
    .max(1)
    .optional()
    .describe('The overlap with a procedure from which a merge is offered; 0.8 by default'),
  forbid_kinds: z.array(z.enum(FORBIDDABLE_STEP_KINDS)).optional().describe('Kinds of proof, or of automation'),
});
const vault = { policy, vault_id: z.string(), root: z.string().nullable(), tools: z.array(z.string()) };

const toolNames = z.array(createProseSchema(1000)).min(1).max(64);

export const vaultOperations = {
  'vault.add': defineOperation(
    'Add a vault: a separate set of procedures.',
    ['operator'],
    () => ({
      vault_id: z.string().regex(/^[\w-]{1,64}$/, 'must be 1 to 64 letters, digits, dashes or _'),
      root: filePath.nullish().describe('The directory that its Markdown mirrors are written in'),
    }),
    () => vault,
  ),
  'vault.list': defineOperation(
    'List the vaults that the caller may use.',
    VAULT_ROLES,
    () => ({}),
    () => ({ vaults: z.array(z.object(vault)) }),
  ),
  'vault.allow': defineOperation(
    "Let imported procedures name these programs and tools. An agent's call goes to the tray.",
    ['operator', 'agent'],
    () => ({ ...vaultFields, tools: toolNames }),
    () => ({ status: z.enum(['approved', 'proposed']), proposal_id: z.string().optional() }),
  ),
  'vault.disallow': defineOperation(
    'Stop later imports from naming these tools. Procedures that are already approved are unchanged.',
    ['operator'],
    () => ({ ...vaultFields, tools: toolNames }),
    () => ({ tools: z.array(z.string()).describe('The tools that stay allowed') }),
  ),
  'vault.policy': defineOperation(
    "Change a vault's policy. Omitted fields are unchanged.",
    ['operator'],
    () => ({ ...vaultFields, ...policy.shape }),
    () => vault,
  ),
};

export type VaultPolicy = z.infer<typeof policy>;
