import * as z from 'zod';
import { json, unixMs } from './fields.ts';
import { ACTIONS, OUTCOMES } from './inbox-item.ts';

export const inboxItem = z.object({
  seq: z.int(),
  flow_id: z.string().nullable(),
  incarnation: z.int().nullable(),
  kind: z.enum(['digest', 'expired', 'failing', 'recovered', 'disabled', 'revoked', 'decision', 'ended']),
  action: z.enum(ACTIONS),
  outcome: z.enum(OUTCOMES).optional(),
  note: z.string().optional(),
  run_id: z.string().optional().describe('The run that the item concerns'),
  repeat: z
    .literal(true)
    .optional()
    .describe('A consumer reserved the item and crashed, so it may have been delivered'),
  inherited: z.literal(true).optional().describe('A session that has ended asked for the item'),
  outdated: z.literal(true).optional().describe('The reader has set the watch again since this result'),
  title: z.string(),
  body: z.string(),
  data: json,
  links: z.array(z.object({ kind: z.literal('url'), url: z.string() })),
  at: unixMs,
});
