import { McpServer, type CallToolResult, type ServerCapabilities } from '@modelcontextprotocol/server';
import { declaresTasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { releaseItems } from '../client/reservation.ts';
import type { ApprovedTemplate } from '../client/set-watch.ts';
import { Refusal } from '../contract/refusal.ts';
import { VERSION } from '../core/installation.ts';
import { escapeControlCharacters } from '../core/text.ts';
import { createInputSchema } from './input-schema.ts';
import { procedureTools } from './procedure-tools.ts';
import { addProcedurePrompts } from './prompts.ts';
import type { AckTracker } from './ack-tracker.ts';
import { buildToolResult, QUOTATION_HINT, truncateToolReply, reservePiggybackItems } from './replies.ts';
import { flowRunTool } from './run-tool.ts';
import { createTasksExtension } from './tasks/extension.ts';
import { formatTask } from './tasks/format-task.ts';
import type { ContextSource } from './tool.ts';
import { createWatchTools, describeWatchCreateTool } from './watch-tools.ts';

const INSTRUCTIONS = `Heed tells you when something happens: a line in a log, a file, a git ref, a port, a time. Set a watch instead of sleeping or polling. It also keeps the project's procedures, and checks the proof of each step. ${QUOTATION_HINT}`;

export function createMcpServer(
  getTemplates: () => Promise<ApprovedTemplate[]>,
  contextSource: ContextSource,
  ackTracker: AckTracker,
  capabilities: ServerCapabilities = {},
  hasWorkingDirectory = true,
): McpServer {
  const server = new McpServer(
    { name: 'heed', version: VERSION },
    {
      instructions: INSTRUCTIONS,
      capabilities: { tools: { listChanged: false }, ...capabilities },
      extensions: [createTasksExtension(contextSource, ackTracker)],
    },
  );
  for (const [name, tool] of Object.entries({
    ...createWatchTools(hasWorkingDirectory),
    ...procedureTools,
    flow_run: flowRunTool,
  })) {
    // `openWorldHint` is false, because a watch can access only the directories and hosts that the operator allows.
    const annotations = {
      readOnlyHint: tool.readOnly,
      destructiveHint: tool.destructive ?? false,
      openWorldHint: false,
    };
    const config = { description: tool.description, inputSchema: createInputSchema(tool.input), annotations };
    const registeredTool = server.registerTool(name, config, async (input, request): Promise<CallToolResult> => {
      using trackedCall = ackTracker.open(request.mcpReq);
      try {
        const context = await contextSource.getContext(request.mcpReq._meta);
        const acceptsTasks = context.acceptsTasks ?? declaresTasksExtension(request);
        const reply = await tool.run(input, { ...context, acceptsTasks }, trackedCall.signal);
        if ('task_id' in reply) return { resultType: 'task', content: [], ...formatTask(reply) };
        const { reservation, ...truncatedReply } = truncateToolReply(reply);
        const piggyback = await reservePiggybackItems(context);
        // After the piggyback items are chosen, so that they do not repeat the truncated ones.
        if (reply.reservation && !reservation) await releaseItems(context.call, reply.reservation);
        trackedCall.addReservation(context.call, reservation);
        trackedCall.addReservation(context.call, piggyback?.reservation);
        return buildToolResult(tool, truncatedReply, piggyback?.text);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        const text = `${error.code}: ${escapeControlCharacters(error.message)}`;
        return { ...buildToolResult(tool, { text, data: error.toJSON() }), isError: true };
      }
    });
    // The handshake does not wait for the templates, because a client that times it out falls back to one without tasks.
    if (name === 'watch_create')
      server.server.use('tools/list', async (request, context, next) => {
        registeredTool.description = describeWatchCreateTool(await getTemplates(), hasWorkingDirectory);
        return next(request, context);
      });
  }
  addProcedurePrompts(server, contextSource);
  return server;
}
