import * as z from 'zod';
import { sessionStatus } from '../agent-state.ts';
import { PERSON_ROLES } from '../caller.ts';
import { HARNESS_NAMES } from '../enums.ts';
import { identifier, unixMs } from '../fields.ts';
import { stepState } from '../run.ts';
import { defineOperation, pageReply, pageRequest } from './declare.ts';
import { session } from './inbox.ts';
import { foundWatch, waitStatus } from './watches.ts';

const agentFields = { agent_id: z.string(), agent_name: z.string() };

const runPosition = z.object({
  run_id: z.string(),
  vault_id: z.string(),
  title: z.string().describe("The procedure's title"),
  ordinal: z.int(),
  step_count: z.int(),
  step_title: z.string(),
  waiting: stepState.shape.waiting,
  updated_at: unixMs.describe('When the last action was logged'),
});

const problem = z.object({
  kind: z.enum(['failed_wait', 'failing_watch', 'untaken_notice', 'stale_run', 'stalled_run']),
  ...agentFields,
  session: z.string().nullable().describe('The conversation that set the watch, started the run or was sent the items'),
  sessions: z
    .array(z.string())
    .describe('Every affected conversation, live ones first. A successor replaces one that has ended'),
  worktree: z.string().nullable(),
  title: z.string(),
  detail: z.string().nullable(),
  since: unixMs,
  flow_id: z.string().optional().describe('The watch'),
  run: runPosition.optional(),
  unread_count: z.int().optional(),
  last_seq: z.int().optional().describe('The newest of the unread items'),
});

const conversation = z.object({
  session: z.string().nullable().describe('Null for the watches and runs that belong to no conversation'),
  harness: z.enum(HARNESS_NAMES).nullable(),
  worktree: z.string().nullable(),
  state: sessionStatus.shape.state,
  since: unixMs.nullable().describe('When the current turn started, or the last one ended'),
  watches: z.array(foundWatch).describe('Its four oldest watches'),
  watch_count: z.int(),
  unread_count: z.int(),
  request_count: z.int(),
  run: runPosition.nullable().describe('Its newest open run'),
});

const agentActivity = z.object({
  ...agentFields,
  project: z.string().nullable(),
  conversations: z.array(conversation).describe('At most 50'),
  conversation_count: z.int(),
});

const wait = z.object({
  flow_id: z.string(),
  ...agentFields,
  summary: z.string(),
  wait_status: waitStatus,
  opened_at: unixMs,
  closed_at: unixMs.nullable(),
});

const limit = z.int().min(1).max(1000);

export const overviewOperations = {
  'overview.problems': defineOperation(
    'List failed waits, failing watches, notices that no session has read, and stale or stalled runs, newest first.',
    PERSON_ROLES,
    () => ({ limit: z.int().min(0).max(1000).default(50).describe('With 0, the reply has only the count') }),
    () => ({ problems: z.array(problem), total: z.int() }),
  ),
  'overview.conversations': defineOperation(
    "List each project's conversations, with what they wait for and their current step.",
    PERSON_ROLES,
    () => ({ ...pageRequest, limit: z.int().min(1).max(100).default(20) }),
    () => ({ agents: z.array(agentActivity), ...pageReply }),
  ),
  'overview.timeline': defineOperation(
    'List the waits that are live or that finished in the last day, latest first.',
    PERSON_ROLES,
    () => ({ limit: limit.default(300).describe('Applies to the live waits and the finished waits separately') }),
    () => ({ as_of: unixMs, waits: z.array(wait), is_truncated: z.boolean() }),
  ),
  'overview.dismiss_wait': defineOperation(
    'Stop listing a failed wait as a problem.',
    ['operator', 'editor'],
    () => ({ flow_id: identifier }),
    () => ({}),
  ),
  'overview.dismiss_notices': defineOperation(
    'Stop listing unread items as a problem. They stay unread.',
    ['operator', 'editor'],
    () => ({ agent_id: identifier, session, last_seq: z.int().describe('Later items are not affected') }),
    () => ({}),
  ),
};

export type Problem = z.infer<typeof problem>;
export type Conversation = z.infer<typeof conversation>;
export type AgentActivity = z.infer<typeof agentActivity>;
export type RunPosition = z.infer<typeof runPosition>;
export type TimelineWait = z.infer<typeof wait>;
