import { existsSync } from 'node:fs';
import type { Connection } from '../../client/connection.ts';
import type { ConversationRecord } from '../../client/conversations.ts';
import type { Call } from '../../contract/operations/index.ts';
import type { Harness } from '../../contract/enums.ts';
import type { HarnessAdapter, HookInput } from '../harness.ts';
import { updateRecord } from './record-updates.ts';
import type { Reporter } from './reporter.ts';

/** A hook or a waiter is either a process, or a task of a plugin's bridge. */
export interface Lifetime {
  /** In milliseconds since the epoch. */
  startedAt: number;
  /** Ends a task, and aborts its requests. A process exits instead. */
  signal?: AbortSignal;
}

export interface HookLifetime extends Lifetime {
  /** Cancels the timeout that limits how long a hook blocks the harness. A hook calls this before a long wait. */
  cancelTimeout(): void;
  /** Runs `cleanUp` when the hook ends, also after an error or its timeout. The last one deferred runs first. */
  defer(cleanUp: () => void): void;
}

/** The context of any hook or waiter that acts for one conversation. */
export interface ConversationContext extends Lifetime {
  harness: Harness;
  adapter: HarnessAdapter;
  connection: Connection;
  call: Call;
  conversation: ConversationRecord;
  /** Merges `changes` into the stored record, which other hooks may have updated concurrently. */
  updateConversation(changes: Partial<ConversationRecord>): void;
}

/** The context of one hook that the harness runs. Its `call` first waits for the hook's reports to be applied. */
export interface HookContext extends ConversationContext, HookLifetime {
  reporter: Reporter;
  /** The parsed stdin of the hook. */
  input: HookInput;
  /** The conversation's worktree. */
  root: string;
}

/** Returns an existing directory in which the conversation's agent is enrolled. */
export const getAgentDirectory = ({ directory = '', project = '' }: ConversationRecord): string =>
  existsSync(directory) ? directory : project;

export function createConversationContext(
  connection: Connection,
  harness: Harness,
  adapter: HarnessAdapter,
  conversation: ConversationRecord,
  lifetime: Lifetime = { startedAt: performance.timeOrigin },
): ConversationContext {
  const { session } = conversation;
  const call = connection.createAgentCall(getAgentDirectory(conversation), session);
  return {
    ...lifetime,
    harness,
    adapter,
    connection,
    conversation,
    call: (name, body, signal = lifetime.signal) => call(name, body, signal),
    updateConversation(changes) {
      Object.assign(conversation, changes);
      updateRecord(connection, session, changes);
    },
  };
}
