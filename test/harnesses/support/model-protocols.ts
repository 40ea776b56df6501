// The streaming APIs that the harnesses speak, reduced to what a scripted model needs.
import { randomUUID } from 'node:crypto';

const flattenText = (content) =>
  typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('\n');

const USAGE = { input_tokens: 1, output_tokens: 1 };

const formatNamedEvents = (events) =>
  events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');

/** Anthropic's Messages API. */
const messagesProtocol = {
  getSessionId: ({ headers }) => headers['x-claude-code-agent-id'] ?? headers['x-claude-code-session-id'],

  listInputs: ({ messages }) =>
    messages
      .filter(({ role }) => role !== 'assistant')
      .flatMap(({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content))
      .map((block) =>
        block.type === 'tool_result'
          ? { kind: 'tool-result', text: flattenText(block.content) }
          : { kind: 'message', text: block.text ?? '' },
      ),

  createShellCall: (command) => ({ tool: 'Bash', input: { command } }),
  createMcpCall: (name, input) => ({ tool: `mcp__heed__${name}`, input }),

  formatResponse({ tool, input, text }, { model }) {
    const [content_block, delta] = tool
      ? [
          { type: 'tool_use', id: `toolu_${randomUUID()}`, name: tool, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(input) },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text },
        ];
    const message = { id: `msg_${randomUUID()}`, type: 'message', role: 'assistant', model, content: [], usage: USAGE };
    return formatNamedEvents([
      { type: 'message_start', message },
      { type: 'content_block_start', index: 0, content_block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: tool ? 'tool_use' : 'end_turn' }, usage: USAGE },
      { type: 'message_stop' },
    ]);
  },
};

/** OpenAI's Responses API. */
const responsesProtocol = {
  getSessionId: ({ headers }) => headers['thread-id'] ?? headers['session-id'],

  listInputs: ({ input }) =>
    input.flatMap((item) => {
      if (item.type === 'function_call_output') return { kind: 'tool-result', text: flattenText(item.output) };
      return item.role && item.role !== 'assistant' ? { kind: 'message', text: flattenText(item.content) } : [];
    }),

  createShellCall: (cmd) => ({ tool: 'exec_command', input: { cmd, login: false, yield_time_ms: 30_000 } }),
  createMcpCall: (name, input) => ({ tool: name, namespace: 'mcp__heed', input }),

  formatResponse({ tool, namespace, input, text }) {
    const id = randomUUID();
    const item = tool
      ? { type: 'function_call', call_id: id, name: tool, namespace, arguments: JSON.stringify(input) }
      : { type: 'message', role: 'assistant', id, content: [{ type: 'output_text', text }] };
    return formatNamedEvents([
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id, usage: { ...USAGE, total_tokens: 2 } } },
    ]);
  },
};

/** OpenAI's Chat Completions API. Each harness that uses it names its tools and its session differently. */
const chatCompletionsProtocol = {
  getSessionId: ({ headers }) => headers['x-session-affinity'],

  listInputs: ({ messages }) =>
    messages
      .filter(({ role }) => role !== 'assistant')
      .map(({ role, content }) => ({ kind: role === 'tool' ? 'tool-result' : 'message', text: flattenText(content) })),

  formatResponse({ tool, input, text }, { model }) {
    const id = randomUUID();
    const call = { index: 0, id, type: 'function', function: { name: tool, arguments: JSON.stringify(input) } };
    const choices = [
      { index: 0, delta: { role: 'assistant', ...(tool ? { tool_calls: [call] } : { content: text }) } },
      { index: 0, delta: {}, finish_reason: tool ? 'tool_calls' : 'stop' },
    ];
    const chunks = choices.map((choice) => ({ id, object: 'chat.completion.chunk', model, choices: [choice] }));
    return [...chunks.map((chunk) => JSON.stringify(chunk)), '[DONE]'].map((data) => `data: ${data}\n\n`).join('');
  },
};

const piProtocol = {
  ...chatCompletionsProtocol,
  createShellCall: (command) => ({ tool: 'bash', input: { command } }),
  createMcpCall: (name, input) => ({ tool: `mcp__heed__${name}`, input }),
};

const opencodeProtocol = {
  ...chatCompletionsProtocol,
  createShellCall: (command) => ({ tool: 'shell', input: { command } }),
  /** Unless a server's entry has `codemode: false`, its tools are called from a script. */
  createMcpCall: (name, input, { tools }) =>
    tools.some((tool) => tool.function.name === `heed_${name}`)
      ? { tool: `heed_${name}`, input }
      : { tool: 'execute', input: { code: `return await tools.heed.${name}(${JSON.stringify(input)})` } },
};

const copilotProtocol = {
  ...chatCompletionsProtocol,
  /** No header has the id, but the system prompt names the session's directory. */
  getSessionId: ({ body }) => /session-state\/([\w-]+)/.exec(flattenText(body.messages[0].content))?.[1],
  createShellCall: (command) => ({ tool: 'bash', input: { command, description: 'Run a command' } }),
  createMcpCall: (name, input) => ({ tool: `heed-${name}`, input }),
};

export const PROTOCOLS_BY_PATH = {
  '/v1/messages': messagesProtocol,
  '/v1/responses': responsesProtocol,
  '/pi/chat/completions': piProtocol,
  '/opencode/chat/completions': opencodeProtocol,
  '/copilot/chat/completions': copilotProtocol,
};
