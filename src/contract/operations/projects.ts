import * as z from 'zod';
import { filePath } from '../fields.ts';
import { VAULT_ROLES } from '../caller.ts';
import { newPassphrase } from './access.ts';
import { boundsFields } from './bounds.ts';
import { defineOperation } from './declare.ts';
import { testCommand } from './procedures.ts';

const listedProject = z.object({
  project_id: z.string().describe('Also the name of its directory of `heed exec` logs'),
  project: z.string().describe('The main checkout'),
  vault_id: z.string(),
  agent_id: z.string().nullable(),
  exists: z.boolean().describe("Whether the checkout exists on the daemon's host"),
});

export const projectOperations = {
  'project.init': defineOperation(
    "Approve the bundled templates for a project and enrol its agent. The home's first call creates the operator.",
    ['setup', 'operator'],
    () => ({
      project: filePath,
      ...boundsFields,
      passphrase: newPassphrase.optional(),
      starters: z.boolean().default(true).describe('Give a new vault the starter procedures'),
      test_command: testCommand.optional().describe('The test command of the starter procedures'),
    }),
    () => ({
      agent_id: z.string(),
      agent_token: z.string(),
      operator_token: z.string().optional(),
      recovery_code: z.string().optional(),
    }),
  ),
  'project.list': defineOperation(
    "List the projects of the caller's vaults.",
    VAULT_ROLES,
    () => ({}),
    () => ({ projects: z.array(listedProject) }),
  ),
  'project.move': defineOperation(
    "Record that a project's directory has moved. Its agent, watches, runs and procedures follow it.",
    ['operator'],
    () => ({ from: filePath, to: filePath }),
    () => ({ from: z.string(), to: z.string(), moved_watches: z.int() }),
  ),
  'project.remove': defineOperation(
    "Remove a project, its agent and its allowed directories. The vault's shared procedures stay.",
    ['operator'],
    () => ({ project: filePath }),
    () => ({ project: z.string(), vault_id: z.string(), warnings: z.array(z.string()) }),
  ),
};

export type ListedProject = z.infer<typeof listedProject>;
