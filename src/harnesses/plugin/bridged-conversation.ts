import type { Connection } from '../../client/connection.ts';
import type { ConversationRecord } from '../../client/conversations.ts';
import type { Harness } from '../../contract/enums.ts';
import { SECOND } from '../../core/duration.ts';
import { hasProcessExited } from '../../core/process-info.ts';
import { ADAPTERS } from '../adapters/index.ts';
import { createConversationContext, type HookContext, type Lifetime } from '../hooks/hook-context.ts';
import { prepareContext } from '../hooks/prepare-context.ts';
import { runQueueWaiter } from '../hooks/queue-waiter.ts';
import { updateRecord } from '../hooks/record-updates.ts';
import { HOOK_HANDLERS, reportStop, startSession } from '../hooks/roles.ts';
import { deliverContext, deliverContinuation, deliverWake, type HandOver } from './deliver.ts';
import { getRecordChanges, ROLES_BY_EVENT, toHookInput, type HookEvent } from './events.ts';
import type { ConversationEvent, ConversationIdentity } from './protocol.ts';

/** Counts from the event's arrival, so that events do not accumulate behind an unresponsive daemon. */
const EVENT_TIMEOUT_MS = 8 * SECOND;

interface Waiter {
  controller: AbortController;
  completion: Promise<void>;
}

/** Runs the hooks of one conversation in the order of its events, and its waiter. */
export class BridgedConversation {
  readonly #connection: Connection;
  readonly #harness: Harness;
  readonly #wake: HandOver;
  #identity: ConversationIdentity;
  #lastEvent: Promise<unknown> = Promise.resolve();
  #pendingEventCount = 0;
  #waiter: Waiter | undefined;
  #isOpen = true;
  #isInTurn = false;
  #hasHadTurn = false;

  constructor(connection: Connection, harness: Harness, identity: ConversationIdentity, wake: HandOver) {
    this.#connection = connection;
    this.#harness = harness;
    this.#identity = identity;
    this.#wake = wake;
  }

  /** The conversation is closed or detached, and no event is in progress. */
  get isFinished(): boolean {
    return !this.#isOpen && this.#pendingEventCount === 0;
  }

  /** Calls `reply` at most once, if there is text for the model. */
  handleEvent(identity: ConversationIdentity, event: ConversationEvent, reply: HandOver): Promise<void> {
    const lifetime = { startedAt: Date.now(), signal: AbortSignal.timeout(EVENT_TIMEOUT_MS) };
    this.#identity = identity;
    this.#updateState(event);
    const { promise: wakeOffer, resolve: markWakeOffered } = Promise.withResolvers<void>();
    const wake = (text: string): Promise<boolean> => {
      markWakeOffered();
      return this.#wake(text);
    };
    this.#pendingEventCount++;
    const result = this.#lastEvent
      .then(() => this.#runHook(identity, event, lifetime, event.type === 'idle' ? wake : reply))
      .finally(() => this.#pendingEventCount--);
    // The turn that a wake starts may report its prompt before the wake's receipt.
    this.#lastEvent = Promise.race([result.catch(() => undefined), wakeOffer]);
    return result;
  }

  /** The harness's process has exited. A conversation that belongs to another process outlives it. */
  async handleDisconnect(): Promise<void> {
    const type = this.#identity.pid === undefined ? 'close' : 'detach';
    if (this.#isOpen) await this.handleEvent(this.#identity, { type }, () => Promise.resolve(false));
  }

  #updateState(event: ConversationEvent): void {
    this.#isOpen = event.type !== 'close' && event.type !== 'detach';
    if (!this.#isOpen) this.#waiter?.controller.abort();
    if (event.type === 'open') [this.#isInTurn, this.#hasHadTurn] = [event.isInTurn, event.isResumed];
    if (event.type === 'prompt') this.#isInTurn = this.#hasHadTurn = true;
    if (event.type === 'idle') this.#isInTurn = false;
  }

  async #runHook(identity: ConversationIdentity, event: ConversationEvent, lifetime: Lifetime, handOver: HandOver) {
    const connection = this.#connection;
    if (this.#waiter?.controller.signal.aborted) await this.#waiter.completion;
    if ((event.type === 'close' || event.type === 'detach') && this.#isServedByAnotherBridge()) return;
    const record = connection.conversations.findBySession(identity.session);
    const changes = getRecordChanges(event, record);
    if (changes) updateRecord(connection, identity.session, changes);
    if (event.type === 'detach' || event.type === 'subagent') return;

    using cleanUps = new DisposableStack();
    cleanUps.defer(() => this.#ensureWaiter());
    const input = toHookInput(identity, event);
    const hook = prepareContext(connection, this.#harness, ROLES_BY_EVENT[event.type], input, {
      ...lifetime,
      cancelTimeout() {},
      defer: (cleanUp) => cleanUps.defer(cleanUp),
    });
    if (!hook) return;
    await this.#dispatchEvent(hook, event, handOver);
    await hook.reporter.sendRemaining();
  }

  async #dispatchEvent(hook: HookContext, event: HookEvent, handOver: HandOver): Promise<unknown> {
    switch (event.type) {
      case 'open':
        return startSession(hook);
      case 'prompt':
      case 'tool':
        return deliverContext(hook, await HOOK_HANDLERS[event.type](hook), handOver);
      case 'compact':
        return this.#isInTurn ? deliverContext(hook, undefined, handOver) : undefined;
      case 'stop':
        return deliverContinuation(hook, handOver);
      case 'idle': {
        const mayContinue = !event.isInterrupted && hook.conversation.canWake;
        const isStopHandled = mayContinue && (await deliverContinuation(hook, handOver));
        return isStopHandled || this.#isInTurn ? undefined : reportStop(hook);
      }
      case 'close':
        return HOOK_HANDLERS.end(hook);
    }
  }

  /** The conversation may have been resumed while this bridge was waiting for the daemon. */
  #isServedByAnotherBridge(): boolean {
    const pid = this.#connection.conversations.findWaiterPid(this.#identity.session);
    return pid !== undefined && pid !== process.pid && !hasProcessExited(pid);
  }

  #ensureWaiter(): void {
    const { conversations } = this.#connection;
    const record = conversations.findBySession(this.#identity.session);
    if (!this.#isOpen || !record?.canWake) return;
    this.#waiter ??= this.#startWaiter(record);
    // The start hook removes the pid, also of a waiter that is running.
    if (conversations.findWaiterPid(record.session) !== process.pid)
      conversations.saveWaiterPid(record.session, process.pid);
  }

  #startWaiter(record: ConversationRecord): Waiter {
    const controller = new AbortController();
    const lifetime = { startedAt: Date.now(), signal: controller.signal };
    const adapter = ADAPTERS[this.#harness];
    const context = createConversationContext(this.#connection, this.#harness, adapter, record, lifetime);
    const completion = runQueueWaiter(context, {
      acceptsMessage: ({ canWake }) => canWake && this.#hasHadTurn && !this.#isInTurn,
      queueMessage: (_session, text) => deliverWake(context, text, this.#wake),
    })
      .catch(() => undefined)
      .finally(() => (this.#waiter = undefined));
    return { controller, completion };
  }
}
