import * as z from 'zod';
import { VAULT_ROLES, PRINCIPAL_ROLES } from '../caller.ts';
import { filePath, identifier } from '../fields.ts';
import { portNumber } from '../local-grants.ts';
import { defineOperation } from './declare.ts';

export const boundsFields = {
  roots: z.array(filePath).max(64).default([]),
  hosts: z.array(identifier).max(64).default([]),
};

const portsField = {
  ports: z.array(portNumber).max(64).default([]).describe('Loopback ports whose responses watches may search'),
};

const vaultField = {
  vault_id: identifier
    .optional()
    .describe(
      "The project's vault that roots and ports apply to. By default an agent's first, and all for an operator",
    ),
};

const allowedDirectory = z.object({
  vault_id: z.string(),
  project: z.string().nullable(),
  path: z.string(),
  source: z.enum(['checkout', 'git_directory', 'worktree', 'logs', 'person']),
  is_readable: z.boolean().describe('False if the path has become part of another project since it was allowed'),
});

const allowedPort = z.object({ vault_id: z.string(), project: z.string().nullable(), port: z.int() });

const summaryParagraph = z.object({
  text: z.string(),
  values: z.array(z.string()).optional().describe('The list that continues the text'),
});
export type SummaryParagraph = z.infer<typeof summaryParagraph>;

export const boundsOperations = {
  'bounds.card': defineOperation(
    'Show what allowing directories, ports and hosts, or initializing a project, would allow.',
    ['setup', ...PRINCIPAL_ROLES],
    () => ({
      ...boundsFields,
      ...portsField,
      ...vaultField,
      project: filePath.optional().describe('Show the card for project.init of this directory'),
    }),
    () => ({
      text: z.string(),
      summary: z.array(summaryParagraph).describe('The card in a few paragraphs'),
      changes: z.boolean(),
    }),
  ),
  'bounds.allow': defineOperation(
    "Allow directories and ports for a project, and hosts for all. An agent's call submits the card to the tray.",
    ['operator', 'agent'],
    () => ({ ...boundsFields, ...portsField, ...vaultField }),
    () => ({
      status: z.enum(['approved', 'unchanged', 'proposed']),
      proposal_id: z.string().optional(),
      text: z.string(),
    }),
  ),
  'bounds.remove': defineOperation(
    'Remove allowed directories, ports and hosts, and end the watches that needed them.',
    ['operator'],
    () => ({ ...boundsFields, ...portsField, ...vaultField }),
    () => ({ ended_watches: z.int(), warnings: z.array(z.string()) }),
  ),
  'bounds.list': defineOperation(
    "List the allowed directories and ports of the caller's vaults, and the allowed hosts.",
    VAULT_ROLES,
    () => ({ vault_id: identifier.optional() }),
    () => ({ directories: z.array(allowedDirectory), ports: z.array(allowedPort), hosts: z.array(z.string()) }),
  ),
  'package.upgrade_status': defineOperation(
    'Report whether upgraded bundled templates await approval. It needs no token.',
    ['guest', 'setup', ...PRINCIPAL_ROLES],
    () => ({}),
    () => ({ is_pending: z.boolean() }),
  ),
};

export type AllowedDirectory = z.infer<typeof allowedDirectory>;
