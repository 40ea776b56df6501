import * as z from 'zod';
import { DAY, MINUTE } from '../../core/duration.ts';
import { VAULT_ROLES, PERSON_ROLES } from '../caller.ts';
import { HARNESS_NAMES } from '../enums.ts';
import { filePath, identifier } from '../fields.ts';
import { inboxItem } from '../inbox-item-schema.ts';
import { ACTIONS } from '../inbox-item.ts';
import { defineOperation, pageReply, pageRequest } from './declare.ts';

const sessionName = identifier.regex(/^\P{Cc}+$/u, 'must have no control characters');
export const session = sessionName.optional().describe('One conversation of the agent');

export const MAX_LEASE_MS = 5 * MINUTE;

const elapsedMs = z.int().min(0).max(DAY).default(0);
const worktrees = z.array(filePath).max(100).optional();
const itemSelection = {
  seqs: z.array(z.int()).max(10_000),
  session,
  worktrees: worktrees.describe('With no session, the same as in `inbox.wait`'),
};

export const inboxOperations = {
  'inbox.wait': defineOperation(
    'Read unacknowledged items, oldest first, waiting for one if there are none.',
    VAULT_ROLES,
    () => ({
      flow_id: identifier.optional(),
      session,
      after: z.int().min(0).optional(),
      timeout_ms: z.int().min(0).max(DAY).describe('With 0, the call returns without waiting'),
      limit: z.int().min(1).max(1000).default(100),
      actions: z.array(z.enum(ACTIONS)).min(1).max(ACTIONS.length).optional().describe('Only items with these actions'),
      run_id: identifier.optional().describe('Only items that concern this run'),
      worktrees: worktrees.describe(
        'A reader with no session, `flow_id` or `run_id` is offered only what was asked for in these. Empty means any',
      ),
      consumer: z
        .enum(['command', 'hook'])
        .optional()
        .describe(
          "Set by a reader that will reserve the items. A command with no session is not offered a live session's items, and a hook is not offered what a command of its session waits for",
        ),
      waiter: z
        .number()
        .optional()
        .describe("When this session's waiter started. A later waiter supersedes an earlier one"),
    }),
    () => ({ items: z.array(inboxItem), cursor: z.int(), superseded: z.literal(true).optional() }),
  ),
  'inbox.reserve': defineOperation(
    'Reserve unread items for delivery. No other consumer is offered them until the lease expires.',
    VAULT_ROLES,
    () => ({
      ...itemSelection,
      lease_ms: z.int().min(1).max(MAX_LEASE_MS),
    }),
    () => ({
      seqs: z.array(z.int()).describe('The items that were not reserved or read already'),
      reserved_until: z.int(),
    }),
  ),
  'inbox.release': defineOperation(
    'Offer reserved items again, because they were not delivered.',
    VAULT_ROLES,
    () => ({ ...itemSelection, reserved_until: z.int().min(1).describe('From the reply of inbox.reserve') }),
    () => ({}),
  ),
  'inbox.ack': defineOperation(
    'Mark items as read.',
    VAULT_ROLES,
    () => itemSelection,
    () => ({ acknowledged: z.int() }),
  ),
  'inbox.hold': defineOperation(
    "Keep a session's items from its hooks, while a command sets a watch whose result it may print.",
    ['agent'],
    () => ({
      session: sessionName,
      hold_id: identifier,
      flow_id: identifier.optional().describe('Only the items of this watch'),
      duration_ms: z.int().min(0).max(MINUTE).describe('0 releases the hold'),
    }),
    () => ({}),
  ),
  'inbox.list': defineOperation(
    'List items, newest first, without marking any as read.',
    PERSON_ROLES,
    () => ({
      agent_id: identifier.optional().describe('Every agent that the caller may see by default'),
      ...pageRequest,
    }),
    () => ({
      items: z.array(inboxItem.extend({ agent_id: z.string(), agent_name: z.string(), unread: z.boolean() })),
      ...pageReply,
    }),
  ),
  'session.open': defineOperation(
    'Record that a session is open and taking a turn. It inherits the watches and items of the ended sessions in its worktree whose last turn preceded its start.',
    ['agent'],
    () => ({
      session: sessionName,
      worktree: filePath,
      harness: z.enum(HARNESS_NAMES).optional(),
      pid: z.int32().min(1).optional().describe("The session ends when this process on the daemon's host exits"),
      resumed: z.boolean().optional().describe('The session started at an earlier time, which is unknown'),
      working: z.boolean().optional().describe('The session is in a turn, until `session.stop`'),
      elapsed_ms: elapsedMs.describe('With `working`, how long ago the turn began'),
      report_orphans: z.boolean().optional().describe('Fill in `orphans`'),
    }),
    () => ({
      inherited_from: z.array(z.string()),
      orphans: z
        .array(z.object({ worktree: z.string(), title: z.string(), count: z.int() }))
        .describe('The unread wake items of each ended session from which none inherits. Each is reported once'),
    }),
  ),
  'session.stop': defineOperation(
    'Record that a session has ended its turn. It counts as working again once it reserves an item.',
    ['agent'],
    () => ({
      session: sessionName,
      elapsed_ms: elapsedMs.describe('How long ago the turn ended'),
    }),
    () => ({}),
  ),
  'session.claim': defineOperation(
    'Subscribe a session to watches, in place of the caller that set them without a session.',
    ['agent'],
    () => ({
      session: sessionName,
      flow_ids: z.array(identifier).max(100),
      additional: z.boolean().optional().describe('Add the session, and keep every other subscriber'),
    }),
    () => ({}),
  ),
  'session.close': defineOperation(
    'End a session.',
    ['agent'],
    () => ({ session: identifier }),
    () => ({}),
  ),
};
