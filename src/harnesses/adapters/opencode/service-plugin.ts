import { PluginClient } from '../../plugin/client.ts';
import { TERMINAL_RPC, type CleanUp, type ServiceContext, type ServiceEvent } from './api.ts';
import { SessionTracker } from './session-tracker.ts';

/** All directories of a service share one bridge. */
const clientsByLauncher = new Map<string, PluginClient>();

async function handleEvent(tracker: SessionTracker, { type, data: { sessionID } }: ServiceEvent): Promise<void> {
  if (!sessionID) return;
  switch (type) {
    case 'session.execution.succeeded':
      return tracker.endTurn(sessionID, false);
    case 'session.execution.failed':
    case 'session.execution.interrupted':
      return tracker.endTurn(sessionID, true);
    case 'session.compaction.ended':
      return tracker.reportCompaction(sessionID);
    case 'session.moved':
      return tracker.removeSession(sessionID, 'detach');
    case 'session.deleted':
      return tracker.removeSession(sessionID, 'close');
  }
}

async function forwardEvents({ event }: ServiceContext, tracker: SessionTracker): Promise<void> {
  for await (const serviceEvent of event.subscribe()) void ignoreFailure(handleEvent(tracker, serviceEvent));
}

/** A hook that rejects would fail the turn. */
const ignoreFailure = (task: Promise<void>): Promise<void> => task.catch(() => undefined);

export async function setUpService(context: ServiceContext, launcher: string): Promise<CleanUp> {
  const { mcp, rpc, session, tool } = context;
  const client = clientsByLauncher.get(launcher) ?? new PluginClient({ launcher, harness: 'opencode' });
  clientsByLauncher.set(launcher, client);
  const tracker = new SessionTracker(context, client);

  await mcp.transform((editor) => {
    if (!editor.get('heed')) editor.set('heed', { type: 'local', command: [launcher, 'mcp'], codemode: false });
  });
  await rpc.register(TERMINAL_RPC, { report: (report) => tracker.updateTerminal(report).then(() => true) });
  await session.hook('prompt', ({ sessionID, prompt }) => ignoreFailure(tracker.reportPrompt(sessionID, prompt.text)));
  await session.hook('context', ({ sessionID }) => ignoreFailure(tracker.reportModelRequest(sessionID)));
  await session.hook('experimental.idle', ({ sessionID }) => ignoreFailure(tracker.reportStop(sessionID)));
  await tool.hook('execute.after', ({ sessionID, tool: toolName, input }) => {
    const command = typeof input?.command === 'string' ? input.command : '';
    return ignoreFailure(tracker.reportToolCall(sessionID, { toolName, command }));
  });
  void ignoreFailure(forwardEvents(context, tracker));
  return () => tracker.dispose();
}
