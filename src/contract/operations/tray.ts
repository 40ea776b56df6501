import * as z from 'zod';
import { PERSON_ROLES } from '../caller.ts';
import { createCharLimitSchema, identifier, json, unixMs } from '../fields.ts';
import { defineOperation, pageReply, pageRequest } from './declare.ts';

const trayItem = z.object({
  id: z.string(),
  kind: z.string(),
  title: z.string(),
  text: z.string().describe('The card, for a terminal'),
  subject: json,
  detail: json.optional().describe('The card as data, where it has more than the subject'),
  revision: z.string().describe('Identifies the content of the card, which can change while it is pending'),
  requested_by: z.object({ id: z.string(), name: z.string() }).nullable(),
  created_at: unixMs,
});

const refresh = z.boolean().default(true).describe('False skips the check of each sign-off against its worktree');

export const trayOperations = {
  'tray.list': defineOperation(
    "List what waits for a person's decision.",
    PERSON_ROLES,
    () => ({
      id: identifier.optional(),
      submitted: z.boolean().optional().describe("List the caller's own requests that wait for another person instead"),
      refresh,
      ...pageRequest,
    }),
    () => ({ items: z.array(trayItem), ...pageReply }),
  ),
  'tray.get': defineOperation(
    'Return the status of an item that the caller can decide or has submitted, with its card or its decision.',
    PERSON_ROLES,
    () => ({ id: identifier, refresh }),
    () => ({
      kind: z.string(),
      subject: json,
      status: z.enum(['pending', 'approved', 'rejected', 'withdrawn']),
      can_decide: z.boolean(),
      approval_error: z.string().nullable().describe('Why an approval by the caller would be refused now'),
      item: trayItem.nullable().describe('Null unless the item is pending'),
      decision: z
        .object({ actor: z.string(), at: unixMs, title: z.string().nullable(), reason: z.string().nullable() })
        .nullable()
        .describe('Null unless a person decided it in the tray'),
    }),
  ),
  'tray.count': defineOperation(
    'Count the items that the caller can decide.',
    PERSON_ROLES,
    () => ({}),
    () => ({ count: z.int() }),
  ),
  'tray.decide': defineOperation(
    'Approve or reject a tray item. The agent that asked is woken.',
    PERSON_ROLES,
    () => ({
      id: identifier,
      approve: z.boolean(),
      reason: createCharLimitSchema(1000).optional(),
      revision: identifier.optional().describe('Approve only if the card still has this revision'),
    }),
    () => ({ id: z.string(), status: z.enum(['approved', 'rejected']), title: z.string() }),
  ),
};

export type TrayItem = z.infer<typeof trayItem>;
