import { ProtocolError, ProtocolErrorCode, type McpServer } from '@modelcontextprotocol/server';
import { isRefusal } from '../contract/refusal.ts';
import { truncateText, escapeLine } from '../core/text.ts';
import type { ContextSource } from './tool.ts';

/** Exposes each procedure as a prompt. Procedures are fetched per request, because they change during a connection. */
export function addProcedurePrompts({ server }: McpServer, { getCall, onPromptsListing }: ContextSource): void {
  server.registerCapabilities({ prompts: { listChanged: true } });

  server.setRequestHandler('prompts/list', async ({ params }) => {
    if ((await onPromptsListing?.(() => server.sendPromptListChanged())) === false) return { prompts: [] };
    const reply = await Promise.try(() => getCall()('procedure.list', { cursor: params?.cursor })).catch(
      (error: unknown) => {
        if (isRefusal(error, 'unauthenticated')) return { flows: [], next_cursor: null };
        throw error;
      },
    );
    const prompts = reply.flows.map(({ flow_id, title, summary }) => ({
      name: flow_id,
      title: escapeLine(title),
      description: escapeLine(truncateText(summary, 300)),
    }));
    return { prompts, ...(reply.next_cursor && { nextCursor: reply.next_cursor }) };
  });

  server.setRequestHandler('prompts/get', async ({ params }) => {
    const call = getCall();
    const { projection } = await call('procedure.project', { flow_id: params.name, harness: 'mcp_prompt' }).catch(
      (error: unknown) => {
        throw isRefusal(error, 'not_found') ? new ProtocolError(ProtocolErrorCode.InvalidParams, error.message) : error;
      },
    );
    return { messages: [{ role: 'user', content: { type: 'text', text: projection.rendered } }] };
  });
}
