import * as z from 'zod';
import { unixMs } from './fields.ts';
import { paramValues } from './params.ts';

const commonBody = z.object({
  flow_id: z.string(),
  template: z.string(),
  version: z.int(),
  agent_id: z.string(),
  expires_at: unixMs,
  seq: z.int().describe('Increases with each change to the watch, across all four events'),
});

/** Each event's body. Bodies are not published on the bus, because `params` can be private. */
export const LIFECYCLE_BODIES = {
  created: commonBody.describe('A watch was created, or an ended one was reopened.'),
  extended: commonBody.describe('Setting a watch again changed its version or extended its expiry.'),
  ended: commonBody.describe('A watch was ended, or its one-shot check has run.'),
  expired: commonBody.extend({ params: paramValues }).describe("A watch's expires_at has passed."),
};

export type LifecycleChange = keyof typeof LIFECYCLE_BODIES;
export type LifecycleBody = z.infer<typeof commonBody> & { params?: z.infer<typeof paramValues> };

export const formatLifecycleEventName = (change: string): string => `flow_instance_${change}`;

export const formatSubjectPrefix = (account: string): string => `ck.${account}.event.basal`;

export const formatLifecycleSubject = (account: string, eventName: string): string =>
  `${formatSubjectPrefix(account)}.${eventName}.v1`;
