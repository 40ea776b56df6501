// The process that a plugin's client starts. It runs the hooks and the waiter of each of that client's conversations.
import { createInterface } from 'node:readline';
import type { Connection } from '../../client/connection.ts';
import type { Harness } from '../../contract/enums.ts';
import { toJson } from '../../core/json.ts';
import { QUEUE_TIMEOUT_MS } from '../harness.ts';
import { BridgedConversation } from './bridged-conversation.ts';
import type { BridgeMessage, ClientMessage, Offer } from './protocol.ts';

const sendMessage = (message: BridgeMessage): void => void process.stdout.write(`${toJson(message)}\n`);

/** Resolves once the client has closed stdin and every delivery has been acknowledged or released. */
export async function runBridge(connection: Connection, harness: Harness): Promise<void> {
  const conversations = new Map<string, BridgedConversation>();
  const receiptResolvers = new Map<number, (isDelivered: boolean) => void>();
  const tasks = new Set<Promise<unknown>>();
  let lastOfferId = 0;
  let isConnected = true;

  /** Resolves to whether the harness has `text`. */
  const offerText = async (text: string, buildMessage: (offer: Offer) => BridgeMessage): Promise<boolean> => {
    if (!isConnected) return false;
    const offerId = ++lastOfferId;
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const timer = setTimeout(resolve, QUEUE_TIMEOUT_MS, false);
    receiptResolvers.set(offerId, resolve);
    sendMessage(buildMessage({ offerId, text, expiresAt: Date.now() + QUEUE_TIMEOUT_MS / 2 }));
    const isDelivered = await promise;
    clearTimeout(timer);
    receiptResolvers.delete(offerId);
    return isDelivered;
  };

  const handleEvent = async ({ id, conversation: identity, event }: ClientMessage & { type: 'event' }) => {
    const { session } = identity;
    const wake = (text: string) => offerText(text, (offer) => ({ type: 'wake', session, offer }));
    const conversation = conversations.get(session) ?? new BridgedConversation(connection, harness, identity, wake);
    conversations.set(session, conversation);
    let hasReplied = false;
    const reply = (text: string): Promise<boolean> => {
      hasReplied = true;
      return offerText(text, (offer) => ({ type: 'reply', id, offer }));
    };
    const hasFailed = await conversation.handleEvent(identity, event, reply).then(
      () => false,
      () => true,
    );
    if (conversation.isFinished) conversations.delete(session);
    if (!hasReplied) sendMessage({ type: 'reply', id, hasFailed });
  };

  for await (const line of createInterface({ input: process.stdin })) {
    const message = JSON.parse(line) as ClientMessage;
    if (message.type === 'receipt') receiptResolvers.get(message.offerId)?.(message.isDelivered);
    if (message.type !== 'event') continue;
    const task = handleEvent(message).finally(() => tasks.delete(task));
    tasks.add(task);
  }

  isConnected = false;
  for (const resolve of receiptResolvers.values()) resolve(false);
  await Promise.allSettled([
    ...tasks,
    ...conversations.values().map((conversation) => conversation.handleDisconnect()),
  ]);
}
