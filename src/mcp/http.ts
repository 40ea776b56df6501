import type { IncomingMessage, ServerResponse } from 'node:http';
import {
  NodeStreamableHTTPServerTransport,
  toNodeHandler,
  type NodeIncomingMessageLike,
} from '@modelcontextprotocol/node';
import { createMcpHandler, type McpHttpHandler } from '@modelcontextprotocol/server';
import { listTemplates } from '../client/set-watch.ts';
import type { Caller } from '../contract/caller.ts';
import { reportInternalError } from '../contract/internal-error.ts';
import type { Call, Handlers } from '../contract/operations/index.ts';
import { createLocalCall } from '../contract/operations/invoke.ts';
import { Refusal } from '../contract/refusal.ts';
import { isRecord } from '../core/json.ts';
import type { Log } from '../core/log.ts';
import { AckTracker } from './ack-tracker.ts';
import { PromptChangeMonitor } from './prompt-changes.ts';
import { createMcpServer } from './server.ts';

/** Serves MCP over Streamable HTTP. The endpoint is stateless, so each agent counts as one conversation. */
export class McpHttpEndpoint {
  readonly #handlers: Handlers;
  readonly #log: Log;
  readonly #agentEndpoints = new Map<string, { call: Call; handler: McpHttpHandler; ackTracker: AckTracker }>();

  constructor(handlers: Handlers, log: Log) {
    this.#handlers = handlers;
    this.#log = log;
  }

  async serve(agent: Caller, request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    const { call, handler, ackTracker } = this.#agentEndpoints.getOrInsertComputed(
      `${agent.tokenHash} ${agent.remote}`,
      () => this.#createAgentEndpoint(agent),
    );
    const reportPromptChanges = (notify: () => Promise<void> | void): Promise<void> => {
      const disconnect = new AbortController();
      response.once('close', () => disconnect.abort());
      return response.destroyed
        ? Promise.resolve()
        : new PromptChangeMonitor(() => call, notify, disconnect.signal).start();
    };
    // A client on the 2025 revision receives notifications on a GET stream, which the SDK's handler does not serve.
    if (request.method === 'GET') {
      const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await reportPromptChanges(() => transport.send({ jsonrpc: '2.0', method: 'notifications/prompts/list_changed' }));
      return transport.handleRequest(request, response);
    }
    // A handler notifies all of its streams, so each stream has its own.
    if (isRecord(body) && body['method'] === 'subscriptions/listen') {
      const { handler: streamHandler } = this.#createAgentEndpoint(agent);
      await reportPromptChanges(() => streamHandler.notify.promptsChanged());
      return toNodeHandler(streamHandler)(request as NodeIncomingMessageLike, response, body);
    }
    ackTracker.handleMessage(body);
    return toNodeHandler(handler)(request as NodeIncomingMessageLike, response, body);
  }

  async close(): Promise<void> {
    for (const { handler, ackTracker } of this.#agentEndpoints.values())
      await Promise.all([handler.close(), ackTracker.flush()]);
  }

  #createAgentEndpoint(agent: Caller) {
    const callDirectly = createLocalCall(this.#handlers, agent);
    // Tools expect errors as the REST API reports them. A wait recognises a store outage by that form.
    const call: Call = (name, request, signal) =>
      callDirectly(name, request, signal).catch((error: unknown) => {
        throw error instanceof Refusal ? error : reportInternalError(error, this.#log);
      });
    const ackTracker = new AckTracker();
    const getContext = () => Promise.resolve({ call, session: undefined, workingDirectory: undefined });
    const onerror = (err: Error): void => this.#log.warn({ err }, 'an MCP request failed');
    const hasWorkingDirectory = false;
    const createServer = () =>
      createMcpServer(
        () => listTemplates(call),
        { getContext, getCall: () => call },
        ackTracker,
        {},
        hasWorkingDirectory,
      );
    return { call, ackTracker, handler: createMcpHandler(createServer, { onerror }) };
  }
}
