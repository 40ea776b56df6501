import type { JSONRPCMessage } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import type { Connection } from '../client/connection.ts';
import { waitUnlessHung } from '../client/report-wait.ts';
import { hasClaimingHooks } from '../harnesses/hook-files.ts';
import { superviseQueueWaiters } from '../harnesses/hooks/supervise-waiters.ts';
import { findUnregisteredSession } from '../harnesses/shell-session.ts';
import { isTransientOutage } from '../client/outage.ts';
import { resolveWorkspaceRoot } from '../client/project.ts';
import { listTemplates } from '../client/set-watch.ts';
import { Refusal } from '../contract/refusal.ts';
import type { Harness } from '../contract/enums.ts';
import { generateId } from '../core/digest.ts';
import { CHANNEL_CAPABILITY, sendChannelNotifications } from './channel.ts';
import { AckTracker } from './ack-tracker.ts';
import { PromptChangeMonitor } from './prompt-changes.ts';
import { createMcpServer } from './server.ts';
import { readMetadataField, resolveConversationContext } from './resolve-context.ts';
import type { ContextSource } from './tool.ts';

/** Harnesses send SIGKILL about 500 ms after the first termination signal. */
const SHUTDOWN_TIMEOUT_MS = 400;
const REOPEN_TIMEOUT_MS = 5000;
/** A harness may hold its first prompt until the server has listed its tools and prompts. */
const LIST_TIMEOUT_MS = 1500;

function waitForDisconnect(): Promise<void> {
  return new Promise((resolve) => {
    // The SDK's transport does not detect the end of stdin.
    process.stdin.once('end', resolve).once('close', resolve);
    process.stdout.on('error', resolve);
    process.once('SIGINT', resolve).once('SIGTERM', resolve);
  });
}

export interface StdioOptions {
  session?: string | undefined;
  harness?: Harness;
  channel?: boolean;
}

/** Serves one conversation on stdin and stdout, and resolves when the client disconnects. */
export async function serveMcpOnStdio(
  toolConnection: Connection,
  workingDirectory: string,
  options: StdioOptions,
): Promise<void> {
  let session = options.session ?? generateId('mcp', 12);
  const ackTracker = new AckTracker();
  let isSessionOpen = false;
  const taskConnection = toolConnection.withStartPolicy('after-crash');
  const promptConnection = toolConnection.withStartPolicy('never');

  const getContext: ContextSource['getContext'] = async (metadata, { isPassive } = { isPassive: false }) => {
    const connection = isPassive ? taskConnection : toolConnection;
    const conversationContext = options.session ? undefined : resolveConversationContext(connection, metadata);
    if (conversationContext) return conversationContext;
    const root = resolveWorkspaceRoot(connection, workingDirectory);
    // One server handles all conversations of this harness, and the hooks assign each watch to its session later.
    // They find the watch in a tool's result, which a task would withhold.
    if (options.harness && hasClaimingHooks(root, options.harness))
      return {
        call: connection.createAgentCall(workingDirectory, ''),
        session: undefined,
        workingDirectory,
        root,
        acceptsTasks: false,
      };
    // With the harness's own id, the conversation's hooks get these watches once they have registered it.
    const harnessSession = readMetadataField(metadata, 'sessionField') ?? findUnregisteredSession(connection, root);
    session = options.session ?? harnessSession ?? session;
    const call = connection.createAgentCall(workingDirectory, session);
    await call(
      'session.open',
      {
        session,
        worktree: root,
        harness: options.harness,
        pid: connection.remoteUrl ? undefined : process.pid,
      },
      isSessionOpen ? AbortSignal.timeout(REOPEN_TIMEOUT_MS) : undefined,
    ).catch((error: unknown) => {
      // The session is already open, so a wait that starts during an outage can proceed.
      if (!isSessionOpen || (error instanceof Refusal && !isTransientOutage(error))) throw error;
    });
    isSessionOpen = true;
    return { call, session, workingDirectory, root };
  };
  const getCall = () => toolConnection.createAgentCall(workingDirectory);
  const fetchTemplates = async () => {
    const call = toolConnection.withStartPolicy('unless-failed').createAgentCall(workingDirectory);
    return (await waitUnlessHung(toolConnection, LIST_TIMEOUT_MS, listTemplates(call))) ?? [];
  };
  const templates = fetchTemplates().catch(() => []);
  let promptMonitor: PromptChangeMonitor | undefined;
  const onPromptsListing = async (notify: () => Promise<void>): Promise<boolean> => {
    // That request starts the daemon, which the monitor does not.
    await templates;
    promptMonitor ??= new PromptChangeMonitor(() => promptConnection.createAgentCall(workingDirectory), notify);
    const start = promptMonitor.start().then(() => true);
    if (await waitUnlessHung(promptConnection, LIST_TIMEOUT_MS, start)) return true;
    start.then(notify).catch(() => undefined);
    return false;
  };

  const transport = new StdioServerTransport();
  const createServer = () =>
    createMcpServer(
      () => templates,
      { getContext, getCall, onPromptsListing },
      ackTracker,
      options.channel ? CHANNEL_CAPABILITY : {},
    );
  if (options.channel) {
    // A direct `connect` uses the legacy handshake, which channels require.
    const server = createServer();
    server.server.oninitialized = () => void sendChannelNotifications(server, getContext);
    await server.connect(transport);
  } else {
    serveStdio(createServer, { transport });
  }
  const forwardMessage = transport.onmessage;
  transport.onmessage = (message: JSONRPCMessage) => {
    ackTracker.handleMessage(message);
    forwardMessage?.(message);
  };

  superviseQueueWaiters(toolConnection.conversations, process.ppid);
  await waitForDisconnect();
  const shutDown = async (): Promise<void> => {
    await ackTracker.flush();
    // A local daemon detects the exit of this process by its pid.
    if (isSessionOpen && toolConnection.remoteUrl)
      await toolConnection.createAgentCall(workingDirectory)('session.close', { session });
  };
  await Promise.race([
    shutDown().catch(() => undefined),
    new Promise((resolve) => setTimeout(resolve, SHUTDOWN_TIMEOUT_MS)),
  ]);
}
