import * as z from 'zod';
import { identifier } from '../fields.ts';
import { defineOperation } from './declare.ts';
import { sourceFields, version } from './templates.ts';

const instanceRefFields = { package: identifier, agent_id: identifier };

export const jobOperations = {
  'flow.install': defineOperation(
    "Install a script without parameters as a job, or move the job to this version. An agent's goes to the tray.",
    ['operator', 'agent'],
    () => sourceFields,
    () => ({
      flow_id: z.string(),
      version,
      code_hash: z.string(),
      state: z.enum(['approved', 'pending']),
      proposal_id: z.string().optional(),
    }),
  ),
  'flow.instance.ensure': defineOperation(
    'Give an agent its own copy of a package without parameters, on this version.',
    ['core', 'operator'],
    () => ({ ...instanceRefFields, version }),
    () => ({ flow_id: z.string(), new: z.boolean(), previous_version: version.nullable() }),
  ),
  'flow.instance.remove': defineOperation(
    "Stop an agent's copy of a package. Its stored values are kept.",
    ['core', 'operator'],
    () => instanceRefFields,
    () => ({
      flow_id: z.string(),
      removed: z.boolean(),
    }),
  ),
};
