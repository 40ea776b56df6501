// The client that every plugin uses. It runs in the harness's runtime, which may be Bun or an older Node, so it leaves
// the work to a bridge process that runs Heed's hook logic. No method throws or rejects.
import { sendMessage, spawnBridge, type BridgeOptions, type BridgeProcess } from './bridge-process.ts';
import type {
  BridgeMessage,
  ConversationEvent,
  ConversationIdentity,
  Offer,
  ToolCall,
  WakeStatus,
} from './protocol.ts';

/** How long the harness waits for a reply. After one timeout it does not wait again until a request has succeeded. */
const REPLY_TIMEOUT_MS = 1500;
/** Counts from opening a conversation, which may have to wait for the bridge and the daemon to start. */
const OPEN_TIMEOUT_MS = 3000;
const MIN_RESTART_DELAY_MS = 250;
const MAX_RESTART_DELAY_MS = 60_000;

export interface ConversationOptions extends ConversationIdentity {
  /** The conversation has had a turn before. A new one is not woken until its first turn has ended. */
  isResumed: boolean;
  /** Starts a turn with `text`, and resolves within 20 s to whether the conversation has it. */
  wake(text: string): Promise<boolean>;
}

/** A method that resolves to text has delivered its notices, so the caller must give that text to the model. */
export interface Conversation {
  /** Call at the start of every turn, including one that `wake` starts. */
  reportPrompt(prompt: string): Promise<string | undefined>;
  reportToolCall(call: ToolCall): Promise<string | undefined>;
  /** For a harness that gives a subagent's shells and MCP calls the subagent's own session id. Call before its tools. */
  reportSubagent(subagentSession: string): Promise<unknown>;
  /** During a turn, resolves to the briefing. Otherwise the next turn gets that. */
  reportCompaction(): Promise<string | undefined>;
  /** For a harness in which a plugin can prolong a turn that is about to end. Resolves to the text to continue with. */
  reportStop(): Promise<string | undefined>;
  /** Call at the end of every turn. `isInterrupted` is true after Esc or an API error. */
  reportIdle(isInterrupted: boolean): void;
  updateWakeStatus(status: WakeStatus): void;
  /** Ends the conversation, so that another can inherit its watches. */
  close(): Promise<void>;
  /** Stops serving a conversation that continues, as when the harness reloads its plugins. */
  detach(): Promise<void>;
}

interface ConversationState {
  options: ConversationOptions;
  isInTurn: boolean;
  /** The value of `performance.now()` before which no request times out. */
  openDeadline: number;
  /** The `expiresAt` of the wake that the harness has not confirmed yet. */
  pendingWakeExpiresAt?: number | undefined;
}

/** Serves any number of conversations with one bridge, which runs only while there is one. */
export class PluginClient {
  readonly #options: BridgeOptions;
  readonly #conversations = new Map<string, ConversationState>();
  /** The resolvers of the requests for which the harness is still waiting. */
  readonly #waitingRequests = new Map<number, (text?: string) => void>();
  #bridge: BridgeProcess | undefined;
  #lastRequestId = 0;
  #isResponsive = true;
  #restartDelayMs = MIN_RESTART_DELAY_MS;

  constructor(options: BridgeOptions) {
    this.#options = options;
  }

  openConversation(options: ConversationOptions): Conversation {
    const state = { options: { ...options }, isInTurn: false, openDeadline: performance.now() + OPEN_TIMEOUT_MS };
    this.#conversations.set(options.session, state);
    if (this.#bridge) this.#sendOpenEvent(state);
    else this.#startBridge();

    const isOpen = (): boolean => this.#conversations.get(options.session) === state;
    const request = async (event: ConversationEvent) => (isOpen() ? this.#request(state, event) : undefined);
    const remove = async (type: 'close' | 'detach'): Promise<void> => {
      if (!isOpen()) return;
      this.#conversations.delete(options.session);
      await this.#request(state, { type });
      if (this.#conversations.size === 0) this.#stopBridge();
    };
    return {
      reportPrompt(prompt) {
        state.isInTurn = state.options.isResumed = true;
        return request({ type: 'prompt', prompt });
      },
      reportToolCall: (call) => request({ type: 'tool', ...call }),
      reportSubagent: (subagentSession) => request({ type: 'subagent', subagentSession }),
      reportCompaction: () => request({ type: 'compact' }),
      reportStop: () => request({ type: 'stop' }),
      reportIdle: (isInterrupted) => {
        state.isInTurn = false;
        if (isOpen()) this.#sendEvent(state, { type: 'idle', isInterrupted });
      },
      updateWakeStatus: (status) => {
        Object.assign(state.options, status);
        if (isOpen()) this.#sendOpenEvent(state);
      },
      close: () => remove('close'),
      detach: () => remove('detach'),
    };
  }

  #sendEvent({ options }: ConversationState, event: ConversationEvent): number {
    const { session, directory, wakeObstacle, pid } = options;
    const id = ++this.#lastRequestId;
    sendMessage(this.#bridge, { type: 'event', id, conversation: { session, directory, wakeObstacle, pid }, event });
    return id;
  }

  /** Sent as a request, so that its timeout detects an unresponsive daemon before the first prompt. */
  #sendOpenEvent(state: ConversationState): void {
    void this.#request(state, { type: 'open', isResumed: state.options.isResumed, isInTurn: state.isInTurn });
  }

  async #request(state: ConversationState, event: ConversationEvent): Promise<string | undefined> {
    const id = this.#sendEvent(state, event);
    if (!this.#bridge || !this.#isResponsive) return undefined;
    const timeoutMs = Math.max(REPLY_TIMEOUT_MS, state.openDeadline - performance.now());
    return new Promise((resolve) => {
      const finish = (text?: string): void => {
        clearTimeout(timer);
        this.#waitingRequests.delete(id);
        resolve(text);
      };
      const timer = setTimeout(() => {
        this.#isResponsive = false;
        finish();
      }, timeoutMs);
      this.#waitingRequests.set(id, finish);
    });
  }

  async #offerWake(session: string, { text, expiresAt }: Offer): Promise<boolean> {
    // A suspended harness, as after Ctrl-Z, reads every offer that the bridge has made since.
    if (Date.now() > expiresAt) return false;
    const state = this.#conversations.get(session);
    // At the end of a turn, the stop hook and the waiter may both offer a wake. A plugin can confirm only one.
    if (!state || state.isInTurn || Date.now() < (state.pendingWakeExpiresAt ?? 0)) return false;
    state.pendingWakeExpiresAt = expiresAt;
    return state.options.wake(text).finally(() => (state.pendingWakeExpiresAt = undefined));
  }

  async #handleMessage(bridge: BridgeProcess, message: BridgeMessage): Promise<void> {
    const { offer } = message;
    let isDelivered = false;
    if (message.type === 'wake') {
      isDelivered = await this.#offerWake(message.session, message.offer).catch(() => false);
    } else if (message.type === 'reply') {
      this.#isResponsive = !message.hasFailed;
      // The text of a late reply is declined, and a later event or a wake delivers it.
      isDelivered = this.#waitingRequests.has(message.id);
      this.#waitingRequests.get(message.id)?.(offer?.text);
    }
    if (offer) sendMessage(bridge, { type: 'receipt', offerId: offer.offerId, isDelivered });
  }

  #startBridge(): void {
    if (this.#bridge || this.#conversations.size === 0) return;
    const startedAt = Date.now();
    try {
      const bridge = spawnBridge(this.#options, {
        onMessage: (message) => void this.#handleMessage(bridge, message),
        onExit: () => this.#bridge === bridge && this.#scheduleRestart(startedAt),
      });
      this.#bridge = bridge;
    } catch {
      return this.#scheduleRestart(startedAt);
    }
    for (const state of this.#conversations.values()) this.#sendOpenEvent(state);
  }

  #stopBridge(): void {
    this.#bridge?.stdin.end();
    this.#bridge = undefined;
    for (const finish of this.#waitingRequests.values()) finish();
  }

  #scheduleRestart(previousStartedAt: number): void {
    this.#stopBridge();
    if (Date.now() - previousStartedAt > MAX_RESTART_DELAY_MS) this.#restartDelayMs = MIN_RESTART_DELAY_MS;
    setTimeout(() => this.#startBridge(), this.#restartDelayMs).unref();
    this.#restartDelayMs = Math.min(this.#restartDelayMs * 2, MAX_RESTART_DELAY_MS);
  }
}
