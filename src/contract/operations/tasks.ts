import * as z from 'zod';
import { DAY } from '../../core/duration.ts';
import { createByteLimitSchema, identifier, unixMs } from '../fields.ts';
import { inboxItem } from '../inbox-item-schema.ts';
import { defineOperation } from './declare.ts';
import { session } from './inbox.ts';

const taskRefFields = { task_id: identifier, session };

const taskResult = z.object({
  status: z.enum(['done', 'failed', 'expired', 'stopped', 'timeout']),
  items: z.array(inboxItem),
  has_more: z.boolean().optional().describe('The watch has further unread items'),
  was_delivered: z.boolean().optional().describe('Another consumer has already given `items` to the session'),
});

const task = z.object({
  task_id: z.string(),
  flow_id: z.string(),
  state: z.enum(['working', 'completed', 'cancelled']),
  remarks: z.array(z.string()),
  result: taskResult.nullable(),
  updated_at: unixMs,
});

export const taskOperations = {
  'task.create': defineOperation(
    "Store a wait for one incarnation of a watch. While the task is polled, the session's hooks leave that watch's items to it.",
    ['agent'],
    () => ({
      flow_id: identifier,
      incarnation: z.int32().min(0),
      session,
      lifetime_ms: z
        .int()
        .min(1)
        .max(365 * DAY)
        .optional()
        .describe('After this time the task completes with the status timeout'),
      remarks: z.array(createByteLimitSchema(0, 8192)).max(10).default([]).describe('Returned with the task'),
    }),
    () => task.shape,
  ),
  'task.get': defineOperation(
    'Show a task, waiting for its result if it has none. A task that has finished never changes.',
    ['agent'],
    () => ({ ...taskRefFields, wait_ms: z.int().min(0).max(30_000).default(0) }),
    () => ({
      ...task.shape,
      seqs: z.array(z.int()).describe('The items to acknowledge once the result is handed over'),
      reserved_until: z.int().optional().describe('For inbox.release'),
    }),
  ),
  'task.cancel': defineOperation(
    'Stop a task. Its watch continues, and its items stay unread.',
    ['agent'],
    () => taskRefFields,
    () => ({}),
  ),
};

export type Task = z.infer<typeof task>;
export type TaskResult = z.infer<typeof taskResult>;
