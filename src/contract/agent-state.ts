import * as z from 'zod';
import { unixMs } from './fields.ts';
import type { Observation } from './journal.ts';
import { PLACEHOLDER_PREFIX } from './placeholder-schema.ts';

const placeholder = z.string().startsWith(PLACEHOLDER_PREFIX, 'must be a placeholder');

/** The manifest's `agent` field: what a script may read about its own agent. */
export const agentGrant = z.strictObject({
  session: placeholder.optional(),
  members: placeholder.optional(),
  fail_on: placeholder.optional(),
});

/** `agentGrant` with its placeholders filled in. */
export interface AgentGrant {
  session?: string;
  /** Makes the watch a set of these watches. */
  set?: { memberIds: string[]; failOnIds: string[] };
}

export const sessionStatus = z.object({
  session: z.string(),
  worktree: z.string(),
  state: z
    .enum(['working', 'waiting', 'idle', 'closed'])
    .describe('`waiting` and `idle` have both stopped; `idle` has no live watch, unread notice or undecided request'),
  stopped_at: unixMs.nullable().describe('Null if a turn is unfinished, or none has been taken'),
  last_turn_at: unixMs,
  watches: z.array(z.string()).describe('The live watches that it asked for'),
  unread_count: z.int(),
  request_count: z.int(),
});

export type SessionStatus = z.infer<typeof sessionStatus>;

/** One watch of a set, as `agent.members()` returns it. */
export type SetMember = {
  id: string;
  fails_set: boolean;
  note: string | null;
  /** Why an unfinished member is not being checked. */
  problem: 'disabled' | 'failing' | null;
  result: { outcome: 'met' | 'failed' | 'expired' | 'ended'; title: string; body: string; at: number | null } | null;
};

/** A question about the state of the watch's own agent, which only the daemon's main thread can answer. */
export type AgentQuery = { kind: 'session'; agentId: string; session: string } | { kind: 'members' };

/** `observation` is of the process whose exit would end the session, if that runs on this daemon's host. */
export type SessionReading = { status: SessionStatus | null; observation?: Observation };
export type AgentReading = SessionReading | SetMember[];
