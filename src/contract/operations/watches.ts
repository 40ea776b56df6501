import * as z from 'zod';
import { sessionStatus } from '../agent-state.ts';
import { PERSON_ROLES, PRINCIPAL_ROLES } from '../caller.ts';
import { checkError, checkRecord, checkState } from '../check.ts';
import { createByteLimitSchema, duration, filePath, identifier, json, unixMs } from '../fields.ts';
import { inboxItem } from '../inbox-item-schema.ts';
import { rawParams, paramValues } from '../params.ts';
import { defineOperation, pageReply, pageRequest } from './declare.ts';
import { session } from './inbox.ts';
import { version } from './templates.ts';

const watchRefFields = { flow_id: identifier };
const watchState = z.enum(['enabled', 'disabled', 'ended', 'expired', 'revoked']);
export const waitStatus = z
  .enum(['waiting', 'failing', 'disabled', 'revoked', 'met', 'failed', 'expired', 'ended'])
  .describe('The health of a live watch, or the outcome of a finished one');
const watchGroup = z.enum(['problems', 'live', 'met', 'failed', 'unresolved']);
const stateChangeFields = { flow_id: z.string(), state: watchState, changed: z.boolean() };

const lastRun = z.object({
  run_id: z.string(),
  state: checkState,
  ended_at: unixMs,
  error_kind: z.string().nullable(),
  error: z.string().nullable(),
});

const listedWatch = z.object({
  flow_id: z.string(),
  kind: z.enum(['watch', 'job', 'persona']).describe("A persona is one agent's copy of a package without parameters"),
  package: z.string(),
  template: z.string().nullable(),
  version,
  agent_id: z.string(),
  params: paramValues.nullable(),
  summary: z.string().describe('What it waits for, in one line'),
  opened_at: unixMs,
  closed_at: unixMs.nullable(),
  expires_at: unixMs.nullable(),
  state: watchState,
  wait_status: waitStatus,
  state_epoch: z.int(),
  incarnation: z.int(),
  next_fire_at_ms: unixMs.nullable(),
  last_run: lastRun.nullable(),
  status: z.string().nullable().describe('The line that the script set with sink.status'),
  notes: z.array(z.string()).describe("The subscribers' notes. A session receives only its own"),
});

const watchHealth = listedWatch.extend({
  consecutive_failures: z.int(),
  queued_events: z.int(),
  overflowed_events: z.int(),
  last_state_reset_at: z.string().nullable(),
});

export const foundWatch = listedWatch.extend({
  agent_name: z.string(),
  result_title: z.string().nullable().describe('The title of the item that gave its outcome'),
});

const listRequest = {
  flow_id: identifier.optional(),
  agent_id: identifier.optional(),
  live: z.boolean().optional().describe('Omit ended and expired watches'),
  ...pageRequest,
};

export const instantiateInput = {
  template: identifier,
  version,
  params: rawParams.default({}),
  expires_in: duration,
  agent_id: identifier.optional().describe('The operator names the agent; an agent leaves this out'),
  notify: z.enum(['agent', 'me']).optional().describe("With `me`, its items go to the agent's owner instead"),
  note: createByteLimitSchema(0, 2000).optional().describe("Returned with each of the watch's items"),
  session,
  worktree: filePath.optional().describe("The root of the caller's checkout, which routes items if it has no session"),
};

export const watchOperations = {
  'flow.instantiate': defineOperation(
    'Create a watch. The same template, agent and values always identify the same watch.',
    ['agent', 'operator'],
    () => instantiateInput,
    () => ({
      flow_id: z.string(),
      template: z.string(),
      version,
      agent_id: z.string(),
      params: paramValues,
      expires_at: unixMs,
      new: z.boolean(),
      warning: z.string().optional().describe('Set while an upgrade of this bundled template awaits approval'),
    }),
  ),
  'flow.instance.end': defineOperation(
    'End a watch. A session ends it only if no other session is subscribed to it.',
    ['agent', 'operator'],
    () => ({ ...watchRefFields, session }),
    () => ({ flow_id: z.string(), ended: z.boolean() }),
  ),
  'flow.instance.live': defineOperation(
    'List every watch that has not ended, with its sequence number in the lifecycle events.',
    ['core'],
    () => ({}),
    () => ({
      instances: z.array(
        z.object({
          agent_id: z.string(),
          expires_at: unixMs,
          flow_id: z.string(),
          seq: z.int(),
          template: z.string(),
          version,
        }),
      ),
    }),
  ),
  'flow.disable': defineOperation(
    'Pause a watch. It keeps its slot and its expiry.',
    ['agent', 'operator'],
    () => watchRefFields,
    () => stateChangeFields,
  ),
  'flow.enable': defineOperation(
    'Resume a paused watch.',
    ['agent', 'operator'],
    () => watchRefFields,
    () => stateChangeFields,
  ),
  'flow.list': defineOperation(
    'List the watches that the caller may see.',
    PRINCIPAL_ROLES,
    () => listRequest,
    () => ({
      as_of: unixMs,
      flows: z.array(listedWatch),
      ...pageReply,
    }),
  ),
  'flow.health': defineOperation(
    'List watches with their failures and state resets.',
    PRINCIPAL_ROLES,
    () => listRequest,
    () => ({
      as_of: unixMs,
      flows: z.array(watchHealth),
      ...pageReply,
    }),
  ),
  'flow.search': defineOperation(
    'Search watches. Problems come first, then live watches, then finished ones, each newest first.',
    PERSON_ROLES,
    () => ({
      q: createByteLimitSchema(0, 1000)
        .regex(/^[^\0]*$/, 'must have no NUL character')
        .optional()
        .describe("Words that must each be in the watch's id, summary, values or notes, or its agent's name"),
      status: watchGroup.optional().describe('`unresolved` watches expired or were ended with no outcome'),
      agent_id: identifier.optional(),
      template: identifier.optional(),
      version: version.optional(),
      ...pageRequest,
      limit: z.int().min(1).max(1000).default(50),
    }),
    () => ({ flows: z.array(foundWatch), ...pageReply }),
  ),
  'flow.get': defineOperation(
    'Show one watch, with its last check result and last inbox item.',
    PRINCIPAL_ROLES,
    () => ({
      ...watchRefFields,
      wait_ms: z.int().min(0).max(30_000).default(0).describe('How long to wait for a check that is in flight'),
    }),
    () => ({
      ...watchHealth.shape,
      result: json.describe('What the last check returned, if it ran since the watch was opened'),
      last_item: inboxItem.nullable(),
      sessions: z.array(z.string()),
    }),
  ),
  'session.outlook': defineOperation(
    'List the watches and requests that a session is waiting for.',
    ['agent'],
    () => ({ session }),
    () => ({
      watches: z.array(listedWatch).describe('Its enabled watches, and those that a person set; at most 20'),
      requests: z.int().describe('The number of its pending requests in the tray'),
    }),
  ),
  'session.list': defineOperation(
    "List the agent's sessions: the open ones, and then ended ones that are still on record.",
    ['agent'],
    () => ({}),
    () => ({ sessions: z.array(sessionStatus) }),
  ),
  'flow.check': defineOperation(
    'Check a watch now, and reply when the check ends.',
    ['operator'],
    () => watchRefFields,
    () => ({
      run_id: z.string(),
      state: checkState,
      result: json,
      error: checkError.nullable(),
    }),
  ),
  'flow.recent': defineOperation(
    "List the final states of these watches' recent checks, oldest first.",
    PRINCIPAL_ROLES,
    () => ({ flow_ids: z.array(identifier).max(200) }),
    () => ({
      recent: z.record(z.string(), z.array(checkState)),
    }),
  ),
  'flow.history': defineOperation(
    "List a watch's recent checks, newest first, each with its host calls.",
    PRINCIPAL_ROLES,
    () => ({ ...watchRefFields, ...pageRequest }),
    () => ({ flow_id: z.string(), runs: z.array(checkRecord), ...pageReply }),
  ),
};

export type WatchState = z.infer<typeof watchState>;
export type WatchHealth = z.infer<typeof watchHealth>;
export type ListedWatch = z.infer<typeof listedWatch>;
export type FoundWatch = z.infer<typeof foundWatch>;
export type WaitStatus = z.infer<typeof waitStatus>;
export type WatchGroup = z.infer<typeof watchGroup>;
