import * as z from 'zod';
import { checkError, checkState, hostCallRecord } from '../check.ts';
import { createBoundedJsonSchema, createDurationSchema, identifier, json } from '../fields.ts';
import { rawParams } from '../params.ts';
import { defineOperation } from './declare.ts';
import { version } from './templates.ts';

const dryRunCheck = z.object({
  trigger: json,
  state: checkState,
  result: json,
  error: checkError.nullable(),
  calls: z.array(hostCallRecord.extend({ action: z.enum(['captured', 'local', 'refused']) })),
  calls_omitted: z.int(),
  logs: z.array(z.string()),
});

export const dryRunOperations = {
  'flow.dry_run': defineOperation(
    'Run a script with its host calls recorded instead of made. Nothing is stored.',
    ['agent', 'operator'],
    () => ({
      flow_id: identifier.describe("A watch's or a job's id, or a template's name"),
      version: version.optional(),
      params: rawParams.nullish(),
      template: json.optional().describe('Always refused. Name a template in flow_id'),
      trigger: createBoundedJsonSchema(128 * 1024)
        .optional()
        .describe('The value of the `trigger` global in the script'),
      window: createDurationSchema('1s', '7d')
        .optional()
        .describe('Instead, replay the newest 10 due times of this period; 24h by default'),
      mode: z.literal('capture', 'must be "capture"; a dry run is never live').optional(),
    }),
    () => ({
      flow_id: z.string(),
      version,
      state_reset: z.boolean(),
      summary: z.object({ runs: z.array(dryRunCheck) }),
    }),
  ),
};

export type DryRunCheck = z.infer<typeof dryRunCheck>;
