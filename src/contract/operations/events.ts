import * as z from 'zod';
import { PRINCIPAL_ROLES } from '../caller.ts';
import {
  createBoundedJsonSchema,
  createBoundedRecordSchema,
  createByteLimitSchema,
  identifier,
  unixMs,
} from '../fields.ts';
import { eventName } from '../manifest.ts';
import { defineOperation } from './declare.ts';
import { version } from './templates.ts';

const event = z.strictObject({
  module: eventName,
  name: eventName,
  version,
  event_key: createByteLimitSchema(1, 256).describe(
    'An event with a key that was seen in the last seven days is a duplicate',
  ),
  headers: createBoundedRecordSchema(eventName, createByteLimitSchema(0, 1024), 32, 'headers').default({}),
  body: createBoundedJsonSchema(64 * 1024).default(null),
});

export const eventOperations = {
  'event.publish': defineOperation(
    'Publish events to the watches that match them. An agent publishes as the module `agent`, to its own watches.',
    ['operator', 'core', 'agent'],
    () => ({ events: z.array(event).max(10_000) }),
    () => ({
      accepted: z.int().describe('New events that every matching watch has queued'),
      overflowed: z.int().describe('New events that a watch with a full queue has dropped'),
      duplicates: z.int(),
    }),
  ),
  events_get: defineOperation(
    "Fetch a lifecycle event's body. Events are visible only to the core role.",
    PRINCIPAL_ROLES,
    () => ({ event_key: identifier, event_name: identifier, version: z.int().optional() }),
    () => ({
      body: z.string().describe('Canonical JSON, byte for byte'),
      digest: z.string(),
      event_key: z.string(),
      event_name: z.string(),
      published_at: unixMs.nullable(),
    }),
  ),
};

export type PublishedEvent = z.infer<typeof event>;
