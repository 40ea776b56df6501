// Runs in pi, which loads it again for each session.
import { claimInstance } from '../../plugin/claim-instance.ts';
import { PluginClient, type Conversation } from '../../plugin/client.ts';
import { SESSION_VARIABLE, type CustomMessage, type ExtensionApi } from './api.ts';

const createMessage = (content: string): CustomMessage => ({ customType: 'heed', content, display: true });

export default function registerPlugin(pi: ExtensionApi, launcher: string): void {
  const client = new PluginClient({ launcher, harness: 'pi' });
  let conversation: Conversation | undefined;
  let releaseSession: (() => void) | undefined;
  let pendingWake: { text: string; resolve(isDelivered: boolean): void } | undefined;
  let hasCompletedTurn = false;

  /** Unlike a steering message, this one is stored even if the user interrupts the turn. */
  const addContext = (text: string | undefined): void => {
    if (text) pi.sendMessage(createMessage(text), { triggerTurn: false });
  };

  pi.on('session_start', ({ reason }, context) => {
    const { cwd, mode, sessionManager } = context;
    const session = sessionManager.getSessionId();
    releaseSession = claimInstance(session);
    if (!releaseSession) return;
    conversation = client.openConversation({
      session,
      directory: cwd,
      isResumed: reason !== 'fork' && sessionManager.getEntries().some(({ type }) => type === 'message'),
      wakeObstacle: mode === 'tui' || mode === 'rpc' ? undefined : `pi exits at its first stop in ${mode} mode`,
      wake: (text) =>
        new Promise((resolve) => {
          if (!context.isIdle()) return resolve(false);
          pendingWake = { text, resolve };
          pi.sendMessage(createMessage(text), { triggerTurn: true });
        }),
    });
    // pi's MCP calls do not name their session.
    const env = { [SESSION_VARIABLE]: session };
    pi.registerMcpServer('heed', { command: launcher, args: ['mcp'], env, exposure: 'direct' });
  });

  pi.on('message_end', ({ message }) => {
    if (message.content === pendingWake?.text) pendingWake?.resolve(true);
  });

  pi.on('before_agent_start', async ({ prompt = '' }) => {
    hasCompletedTurn = false;
    const text = await conversation?.reportPrompt(prompt);
    return text ? { message: createMessage(text) } : undefined;
  });

  pi.on('tool_result', async ({ toolName, input: { command } }, { signal }) => {
    // No model request follows an interrupted call, so its notices are left to a wake.
    if (signal?.aborted) return;
    addContext(await conversation?.reportToolCall({ toolName, command: typeof command === 'string' ? command : '' }));
  });

  pi.on('session_compact', async () => addContext(await conversation?.reportCompaction()));

  pi.on('agent_before_settle', async ({ entries, outcome }) => {
    hasCompletedTurn = outcome === 'completed';
    const text = hasCompletedTurn ? await conversation?.reportStop() : undefined;
    if (!text) return undefined;
    hasCompletedTurn = false;
    return { entries: [...entries, { type: 'custom_message', ...createMessage(text) }], continue: true };
  });

  pi.on('agent_settled', () => {
    pendingWake?.resolve(false);
    conversation?.reportIdle(!hasCompletedTurn);
  });

  pi.on('session_shutdown', ({ reason }) => {
    releaseSession?.();
    pendingWake?.resolve(false);
    return reason === 'reload' ? conversation?.detach() : conversation?.close();
  });
}
