import { readdirSync, rmSync } from 'node:fs';
import type { Harness } from '../contract/enums.ts';
import { sha256 } from '../core/digest.ts';
import { skipIfFileMissing } from '../core/errors.ts';
import type { Home } from './home.ts';

/** Whether a harness is configured in one project's files, or in the user's for all projects. */
export type ConfigScope = 'project' | 'user';

/**
 * The record of one conversation, which its hooks update. The CLI and the MCP server read it. A record written by
 * 0.1.0 has only `session`, `pid` and `canWake` until the conversation's next prompt.
 */
export interface ConversationRecord {
  /** The id of the root conversation, which its subagents share. */
  session: string;
  /** The ids by which some harnesses name the conversation's subagents in their shells and MCP calls. */
  subagentSessions?: string[];
  /** The sessions that the harness's own environment names, because it was started from their shell. */
  outerSessions?: string[];
  harness?: Harness;
  startedAt?: number;
  /** The top of the checkout that the conversation works in. */
  worktree?: string;
  /** The directory in `worktree` against which the MCP server resolves relative paths. */
  directory?: string;
  /** The main checkout, which still identifies the agent after `worktree` is deleted. */
  project?: string;
  /** The process whose exit ends the conversation. */
  pid?: number | undefined;
  /** The process that runs the conversation's hooks and MCP server. */
  hostPid?: number | undefined;
  transcriptPath?: string;
  /** The scope of the hooks that serve the conversation. */
  hookScope?: ConfigScope | undefined;

  /** There is evidence that a notice will start a turn, so the agent may end the current turn. */
  canWake: boolean;
  /** The stop hook blocks while a watch is live, which does not cover a wait for a person. */
  isHeld?: boolean;
  /** Why `canWake` is false. */
  wakeObstacle?: string | undefined;
  /** The harness has run a `stop` or `hold` hook for this conversation. */
  hasStopped?: boolean;
  /** The turn has ended, and the harness will not show the model what a command that is still running prints. */
  ignoresCommandOutput?: boolean;
  /** The number of consecutive stops that hooks have blocked with no tool call between them. */
  continuationCount?: number;
  /** The number of wakes since the last tool call. */
  consecutiveWakeCount?: number;
  /** The user has interrupted the last turn. */
  isInterrupted?: boolean;
  /** Items in the start hook's output, which the model reads only if a turn follows. */
  unconfirmedSeqs?: number[] | undefined;
  /** The start hook could not reach the daemon, so a later hook gives the briefing. */
  isBriefingDue?: boolean;
  /** A plugin has given the conversation its briefing since it was started, resumed or compacted. */
  isBriefed?: boolean;

  captures?: boolean;
  /** Identifies the step attempt for which the stop hook last sent a reminder. */
  remindedAttemptKey?: string;
  /** The time of a stop at which the daemon was unavailable. The waiter gives a reminder, or else reports that stop. */
  deferredStopAt?: number | undefined;
  /** The start time of the latest background waiter that has found the daemon unavailable. */
  retryingWaiterStartedAt?: number;
  /** The timestamps of recent wakes, oldest first. */
  wakes?: number[];
}

export const CONVERSATIONS_DIRECTORY = 'conversations';

export class Conversations {
  readonly #home: Home;
  readonly #shellSessions: string[];

  /** `shellSessions` are the session ids that harnesses put in this process's environment. */
  constructor(home: Home, shellSessions: (string | undefined)[]) {
    this.#home = home;
    this.#shellSessions = shellSessions.flatMap((session) => session || []);
  }

  /** For a subagent's session, returns the root conversation. */
  findBySession(session: string | undefined): ConversationRecord | undefined {
    if (!session) return undefined;
    return (
      this.#read(this.getFileName(session)) ?? this.list().find((record) => record.subagentSessions?.includes(session))
    );
  }

  /**
   * Returns the conversation whose shell runs this process. If one harness was started from another's shell, the
   * environment names both, and the inner one's record names the outer one. Without that evidence the inner one is the
   * one that started later, and if either is unregistered it could be the inner one.
   */
  findCurrent(): ConversationRecord | undefined {
    const outerSessions = this.#shellSessions.flatMap((session) => this.findBySession(session)?.outerSessions ?? []);
    const innerSessions = this.#shellSessions.filter((session) => !outerSessions.includes(session));
    const records = innerSessions.flatMap((session) => this.findBySession(session) ?? []);
    if (records.length < innerSessions.length) return undefined;
    return records.toSorted((a, b) => (b.startedAt ?? 0) - (a.startedAt ?? 0))[0];
  }

  /** In a hook of `session`, returns the sessions that its harness has inherited through the environment. */
  listOuterSessions(session: string): string[] {
    return this.#shellSessions.filter((shellSession) => shellSession !== session);
  }

  /** Returns the latest conversation of process `pid`. An MCP server outlives `/clear`, so its environment goes stale. */
  findByPid(pid: number | undefined): ConversationRecord | undefined {
    const conversation = this.findBySession(this.#home.read(`${CONVERSATIONS_DIRECTORY}/pid-${pid}`));
    return conversation?.pid === pid ? conversation : undefined;
  }

  list(): ConversationRecord[] {
    const names = skipIfFileMissing(() => readdirSync(this.#home.getPath(CONVERSATIONS_DIRECTORY))) ?? [];
    return names.flatMap(
      (name) => (/^[0-9a-f]{32}$/.test(name) && this.#read(`${CONVERSATIONS_DIRECTORY}/${name}`)) || [],
    );
  }

  /** Replaces the whole record. Hooks call `updateRecord`, which preserves concurrent changes. */
  save(conversation: ConversationRecord): void {
    const { session, pid } = conversation;
    this.#writeIfChanged(this.getFileName(session), JSON.stringify(conversation));
    if (pid) this.#writeIfChanged(`${CONVERSATIONS_DIRECTORY}/pid-${pid}`, session);
  }

  remove({ session, pid }: ConversationRecord): void {
    if (this.findByPid(pid)?.session === session)
      rmSync(this.#home.getPath(`${CONVERSATIONS_DIRECTORY}/pid-${pid}`), { force: true });
    for (const suffix of ['', '.seen', '.waiter'])
      rmSync(this.#home.getPath(this.getFileName(session) + suffix), { force: true });
  }

  /** Returns the process id of the last waiter that started for `session`. It may have exited. */
  findWaiterPid(session: string): number | undefined {
    return Number(this.#home.read(`${this.getFileName(session)}.waiter`)) || undefined;
  }

  /** The pid has a file of its own, because a waiter starts while another hook is saving the record. */
  saveWaiterPid(session: string, pid: number): void {
    this.#home.write(`${this.getFileName(session)}.waiter`, String(pid));
  }

  removeWaiterPid(session: string): void {
    rmSync(this.#home.getPath(`${this.getFileName(session)}.waiter`), { force: true });
  }

  /** Records the directory of one tool call by a subagent that works outside its conversation's worktree. */
  saveCallDirectory(callId: string, directory: string): void {
    this.#home.write(`${this.getFileName(callId)}.call`, directory);
  }

  takeCallDirectory(callId: string): string | undefined {
    const name = `${this.getFileName(callId)}.call`;
    const directory = this.#home.read(name);
    if (directory) rmSync(this.#home.getPath(name), { force: true });
    return directory;
  }

  getFileName(id: string): string {
    return `${CONVERSATIONS_DIRECTORY}/${sha256(id).slice(0, 32)}`;
  }

  #read(name: string): ConversationRecord | undefined {
    const text = this.#home.read(name);
    return text ? (JSON.parse(text) as ConversationRecord) : undefined;
  }

  #writeIfChanged(name: string, text: string): void {
    if (this.#home.read(name) !== text) this.#home.write(name, text);
  }
}

/** What a conversation waits for. */
export type AwaitedEvent = 'watch' | 'decision';

/** Whether there is evidence that `event` will wake `conversation`. 0.1.0 set `canWake` without evidence. */
export function canWakeConversation(
  conversation: ConversationRecord | undefined,
  event: AwaitedEvent = 'watch',
): boolean {
  return conversation?.harness !== undefined && conversation.canWake && (event === 'watch' || !conversation.isHeld);
}

/** Ends every reply that sets a watch. `fallbackHint` tells the agent how to wait when `canWake` is false. */
export const formatWakeHint = (canWake: boolean | undefined, fallbackHint: string): string =>
  canWake
    ? 'You can end your turn: Heed will wake this conversation.'
    : `Heed cannot wake you here by itself. ${fallbackHint}`;
