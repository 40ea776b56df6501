// An opencode session never ends. Its conversation is open while a terminal has it open, or while it is in a turn.
import { hasProcessExited } from '../../../core/process-info.ts';
import type { Conversation, PluginClient } from '../../plugin/client.ts';
import type { ToolCall, WakeStatus } from '../../plugin/protocol.ts';
import type { ServiceContext, SessionInfo, TerminalReport } from './api.ts';

const SYNC_INTERVAL_MS = 500;
/** A prompt can be stored or rejected without starting a turn, and no event says so. */
const TURN_START_TIMEOUT_MS = 30_000;

interface TrackedConversation {
  root: string;
  conversation: Conversation;
  terminalPid: number | undefined;
  /** The root session and the subagents' sessions that are in a turn. */
  busySessions: Set<string>;
  /** When a prompt arrived that no model request has followed yet. */
  promptedAt?: number | undefined;
}

const toWakeStatus = (pid: number | undefined): WakeStatus => ({
  pid,
  wakeObstacle: pid === undefined ? 'no opencode terminal on this machine has it open' : undefined,
});

/** Maps the sessions of one directory to conversations. */
export class SessionTracker {
  readonly #context: ServiceContext;
  readonly #client: PluginClient;
  /** Keyed by the root session, and by each subagent's. */
  readonly #conversations = new Map<string, TrackedConversation>();
  readonly #sessionsByTerminal = new Map<number, string[]>();
  readonly #timer = setInterval(() => this.#syncConversations(), SYNC_INTERVAL_MS).unref();
  #isDisposed = false;

  constructor(context: ServiceContext, client: PluginClient) {
    this.#context = context;
    this.#client = client;
  }

  async updateTerminal({ pid, sessions }: TerminalReport): Promise<void> {
    this.#sessionsByTerminal.set(pid, sessions);
    this.#syncConversations();
    if (this.#sessionsByTerminal.has(pid)) await Promise.all(sessions.map((session) => this.#track(session)));
  }

  async reportPrompt(session: string, prompt: string): Promise<void> {
    const tracked = await this.#track(session);
    if (tracked?.root !== session) return;
    if (!tracked.busySessions.has(session)) tracked.promptedAt = Date.now();
    tracked.busySessions.add(session);
    await this.#addContext(session, await tracked.conversation.reportPrompt(prompt));
  }

  /** Starts a turn that has no prompt: a subagent's, or one that a wake or a background command caused. */
  async reportModelRequest(session: string): Promise<void> {
    const tracked = await this.#track(session);
    if (!tracked) return;
    if (session === tracked.root) tracked.promptedAt = undefined;
    if (tracked.busySessions.has(session)) return;
    tracked.busySessions.add(session);
    if (session === tracked.root) await this.#addContext(session, await tracked.conversation.reportPrompt(''));
    else await tracked.conversation.reportSubagent(session);
  }

  async reportToolCall(session: string, call: ToolCall): Promise<void> {
    const tracked = this.#conversations.get(session);
    const isSubagent = tracked?.root !== session;
    await this.#addContext(session, await tracked?.conversation.reportToolCall({ ...call, isSubagent }));
  }

  async reportCompaction(session: string): Promise<void> {
    await this.#addContext(session, await this.#findRootConversation(session)?.reportCompaction());
  }

  async reportStop(session: string): Promise<void> {
    const text = await this.#findRootConversation(session)?.reportStop();
    if (text) await this.#sendMessage(session, text, true);
  }

  endTurn(session: string, isInterrupted: boolean): void {
    const tracked = this.#conversations.get(session);
    if (!tracked?.busySessions.delete(session) || tracked.root !== session) return;
    tracked.promptedAt = undefined;
    tracked.conversation.reportIdle(isInterrupted);
  }

  async removeSession(root: string, method: 'close' | 'detach'): Promise<void> {
    const conversation = this.#findRootConversation(root);
    if (!conversation) return;
    for (const [session, tracked] of this.#conversations)
      if (tracked.root === root) this.#conversations.delete(session);
    await conversation[method]();
  }

  /** A conversation that a terminal has open continues when the plugin is loaded again. */
  async dispose(): Promise<void> {
    this.#isDisposed = true;
    clearInterval(this.#timer);
    await Promise.all(
      [...this.#conversations.values()].map(({ root, terminalPid }) =>
        this.removeSession(root, terminalPid === undefined ? 'close' : 'detach'),
      ),
    );
  }

  #findRootConversation(session: string): Conversation | undefined {
    const tracked = this.#conversations.get(session);
    return tracked?.root === session ? tracked.conversation : undefined;
  }

  #findTerminalPid(root: string): number | undefined {
    for (const [pid, sessions] of this.#sessionsByTerminal) if (sessions.includes(root)) return pid;
    return undefined;
  }

  /** Returns undefined for a session that belongs to another directory. */
  async #track(session: string): Promise<TrackedConversation | undefined> {
    if (this.#conversations.has(session)) return this.#conversations.get(session);
    const info = await this.#context.session.get({ sessionID: session });
    if (this.#isDisposed || info.location.directory !== this.#context.location.directory) return undefined;
    const tracked = info.parentID
      ? await this.#track(info.parentID)
      : (this.#conversations.get(session) ?? this.#openConversation(info));
    if (tracked) this.#conversations.set(session, tracked);
    return tracked;
  }

  #openConversation({ id: root, location, time }: SessionInfo): TrackedConversation {
    const terminalPid = this.#findTerminalPid(root);
    const conversation = this.#client.openConversation({
      ...toWakeStatus(terminalPid),
      session: root,
      directory: location.directory,
      isResumed: time.idle !== undefined,
      wake: (text) => this.#sendMessage(root, text, true).then(() => true),
    });
    return { root, conversation, terminalPid, busySessions: new Set() };
  }

  #syncConversations(): void {
    for (const pid of this.#sessionsByTerminal.keys()) if (hasProcessExited(pid)) this.#sessionsByTerminal.delete(pid);
    for (const tracked of new Set(this.#conversations.values())) {
      const { root, promptedAt, busySessions } = tracked;
      if (promptedAt !== undefined && Date.now() - promptedAt > TURN_START_TIMEOUT_MS) this.endTurn(root, true);
      const terminalPid = this.#findTerminalPid(root);
      if (terminalPid === undefined && busySessions.size === 0) void this.removeSession(root, 'close');
      else if (terminalPid !== tracked.terminalPid) tracked.conversation.updateWakeStatus(toWakeStatus(terminalPid));
      tracked.terminalPid = terminalPid;
    }
  }

  async #addContext(session: string, text: string | undefined): Promise<void> {
    if (text) await this.#sendMessage(session, text, false);
  }

  /** opencode stores the message before this resolves. With `resume`, it starts a turn in an idle session. */
  async #sendMessage(sessionID: string, text: string, resume: boolean): Promise<void> {
    await this.#context.session.synthetic({ sessionID, text, description: text, resume });
  }
}
