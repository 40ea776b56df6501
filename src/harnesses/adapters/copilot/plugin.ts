// Runs in a process that Copilot CLI starts for each session, and that ends with it. Stdout is reserved for the SDK.
import { PluginClient, type Conversation } from '../../plugin/client.ts';
import type { ContextHook, JoinSession, McpServerConfig, Session, ToolInput } from './api.ts';

/** Translates the hooks and events of one session into calls of the shared client. */
class SessionRelay {
  readonly #session: Session;
  readonly #client: PluginClient;
  #conversation: Conversation;
  #directory = process.cwd();
  #hasHadTurn: boolean;
  #hasCompletedTurn = false;
  /** An event handler cannot add context, so the next hook reports the compaction. */
  #hasCompacted = false;
  #pendingWake: { text: string; resolve(isDelivered: boolean): void } | undefined;

  constructor(session: Session, launcher: string, hasHadTurn: boolean) {
    this.#session = session;
    this.#client = new PluginClient({ launcher, harness: 'copilot' });
    this.#hasHadTurn = hasHadTurn;
    this.#conversation = this.#openConversation();

    // A wake that steers a running turn does not run the prompt hook.
    session.on('user.message', ({ data }) => this.#confirmWake(data.content));
    session.on('assistant.idle', ({ agentId, data }) => {
      if (!agentId) this.#conversation.reportIdle(data.aborted === true || !this.#hasCompletedTurn);
    });
    session.on('session.compaction_complete', ({ agentId, data }) => {
      if (!agentId && data.success) this.#hasCompacted = true;
    });
    session.on('session.context_changed', ({ agentId, data }) => {
      if (agentId || data.cwd === this.#directory) return;
      this.#directory = data.cwd;
      this.#conversation = this.#openConversation();
    });
  }

  async handlePrompt(sessionId: string, prompt: string): Promise<string | undefined> {
    if (sessionId !== this.#session.sessionId) return undefined;
    this.#confirmWake(prompt);
    [this.#hasHadTurn, this.#hasCompletedTurn] = [true, false];
    return this.#reportAfterCompaction(() => this.#conversation.reportPrompt(prompt));
  }

  async handleToolCall(sessionId: string, { toolName, toolArgs }: ToolInput): Promise<string | undefined> {
    const call = { toolName, command: typeof toolArgs?.command === 'string' ? toolArgs.command : '' };
    if (sessionId !== this.#session.sessionId) return this.#conversation.reportToolCall({ ...call, isSubagent: true });
    return this.#reportAfterCompaction(() => this.#conversation.reportToolCall(call));
  }

  async handleStop(sessionId: string, isContinuation: boolean): Promise<string | undefined> {
    if (sessionId !== this.#session.sessionId) return undefined;
    this.#hasCompletedTurn = true;
    // Copilot CLI attributes a continuation to the user, and limits consecutive ones, so a wake is preferred.
    return this.#isInteractive || isContinuation ? undefined : this.#conversation.reportStop();
  }

  /** This capability is the only difference that the SDK shows between the terminal and `copilot -p`. */
  get #isInteractive(): boolean {
    return this.#session.capabilities.ui?.canvases === true;
  }

  #openConversation(): Conversation {
    return this.#client.openConversation({
      session: this.#session.sessionId,
      directory: this.#directory,
      isResumed: this.#hasHadTurn,
      wakeObstacle: this.#isInteractive ? undefined : 'it is not interactive',
      wake: (text) => this.#wake(text),
    });
  }

  async #reportAfterCompaction(report: () => Promise<string | undefined>): Promise<string> {
    const briefing = this.#hasCompacted ? await this.#conversation.reportCompaction() : undefined;
    this.#hasCompacted = false;
    return [briefing, await report()].filter(Boolean).join('\n');
  }

  #wake(text: string): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.#pendingWake = { text, resolve };
      // The terminal does not show a system message.
      this.#session.log(text).catch(() => undefined);
      this.#session.send({ prompt: text, source: 'system', mode: 'immediate' }).catch(reject);
    });
  }

  #confirmWake(text: string): void {
    if (text === this.#pendingWake?.text) this.#pendingWake.resolve(true);
  }
}

/** Copilot CLI drops an extension's MCP servers when it reloads its own, as at the first prompt after `/cwd`. */
async function restoreMcpServer({ rpc: { mcp } }: Session, config: McpServerConfig): Promise<void> {
  const { servers } = await mcp.list();
  if (!servers.some(({ name }) => name === 'heed')) await mcp.startServer({ serverName: 'heed', config });
}

const toContextReply = (text: string | undefined) => (text ? { additionalContext: text } : undefined);

/** Resolves to true, which tells the loader that the extension has joined its session. */
export default async function registerPlugin(joinSession: JoinSession, launcher: string): Promise<true> {
  // A hook can run before `joinSession` has resolved.
  const { promise: relay, resolve: resolveRelay } = Promise.withResolvers<SessionRelay>();
  const handleToolCall: ContextHook<ToolInput> = async (input) =>
    toContextReply(await (await relay).handleToolCall(input.sessionId, input));

  const server = { command: launcher, args: ['mcp'], tools: ['*'] };
  const session: Session = await joinSession({
    // This replaces the entry of the same name in `.mcp.json`, which Copilot CLI also loads.
    mcpServers: { heed: server },
    hooks: {
      async onUserPromptSubmitted({ sessionId, prompt }) {
        const text = await (await relay).handlePrompt(sessionId, prompt);
        await restoreMcpServer(session, server).catch(() => undefined);
        return toContextReply(text);
      },
      onPostToolUse: handleToolCall,
      onPostToolUseFailure: handleToolCall,
      async onAgentStop({ sessionId, stopHookActive = false }) {
        const reason = await (await relay).handleStop(sessionId, stopHookActive);
        return reason ? { decision: 'block', reason } : undefined;
      },
    },
  });
  const hasHadTurn = (await session.getEvents()).some(({ type }) => type === 'user.message');
  resolveRelay(new SessionRelay(session, launcher, hasHadTurn));
  return true;
}
