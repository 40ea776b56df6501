import * as z from 'zod';
import type { Json } from '../core/json.ts';
import { json, unixMs } from './fields.ts';
import { paramValues } from './params.ts';

export const checkState = z.enum(['succeeded', 'failed', 'cancelled']);
export const checkError = z.object({
  code: z.string(),
  message: z.string(),
  detail: z
    .object({ flow_id: z.string(), expires_at_ms: unixMs })
    .exactOptional()
    .describe('For sink_instance_expired'),
});

export const hostCallRecord = z.object({
  position: z.int(),
  kind: z.string(),
  args: json.describe('Long arguments are truncated to a string'),
  result: json.optional(),
  error: checkError.optional(),
});

export const checkRecord = z.object({
  run_id: z.string(),
  version: z.int(),
  incarnation: z.int(),
  params: paramValues.describe('The value of the `params` global in the script'),
  trigger: json,
  state: checkState,
  result: json,
  error: checkError.nullable(),
  started_at: unixMs,
  ended_at: unixMs,
  calls: z.array(hostCallRecord),
  calls_omitted: z.int(),
  logs: z.array(z.string()),
});

export type CheckState = z.infer<typeof checkState>;
export type CheckError = z.infer<typeof checkError>;
export type HostCallRecord = z.infer<typeof hostCallRecord>;
export type CheckRecord = z.infer<typeof checkRecord>;
export type CheckTrace = Pick<CheckRecord, 'calls' | 'calls_omitted' | 'logs'>;

/** The value of a script's `trigger` global. Times are Unix milliseconds. */
export type Trigger = { first?: true } & (
  { kind: 'schedule'; due: number; catch_up?: true; dry_run?: true } | { kind: 'change'; due: number } | { event: Json }
);
