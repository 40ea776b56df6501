// The parts of `@github/copilot-sdk/extension` that the plugin uses, as of Copilot CLI 1.0.102.

interface EventData {
  'user.message': { content: string };
  /** Unlike `session.idle`, this does not wait for background commands and subagents. */
  'assistant.idle': { aborted?: boolean };
  'session.compaction_complete': { success: boolean };
  'session.context_changed': { cwd: string };
}

export interface McpServerConfig {
  command: string;
  args: string[];
  tools: string[];
}

export interface Session {
  sessionId: string;
  capabilities: { ui?: { canvases?: boolean } };
  /** Only a subagent's events have `agentId`. */
  on<Name extends keyof EventData>(
    name: Name,
    handler: (event: { agentId?: string; data: EventData[Name] }) => unknown,
  ): void;
  getEvents(): Promise<{ type: string }[]>;
  send(message: { prompt: string; source: 'system'; mode: 'immediate' }): Promise<string>;
  /** Shows `text` to the user, and not to the model. */
  log(text: string): Promise<void>;
  rpc: {
    mcp: {
      list(): Promise<{ servers: { name: string }[] }>;
      startServer(request: { serverName: string; config: McpServerConfig }): Promise<void>;
    };
  };
}

/** In a subagent, `input.sessionId` is the subagent's id. */
export type Hook<Input, Output> = (input: Input & { sessionId: string }) => Promise<Output | undefined>;
export type ContextHook<Input> = Hook<Input, { additionalContext: string }>;

export interface ToolInput {
  toolName: string;
  toolArgs?: { command?: unknown } | null;
}

export type JoinSession = (config: {
  mcpServers: Record<string, McpServerConfig>;
  hooks: {
    onUserPromptSubmitted: ContextHook<{ prompt: string }>;
    onPostToolUse: ContextHook<ToolInput>;
    onPostToolUseFailure: ContextHook<ToolInput>;
    onAgentStop: Hook<{ stopHookActive?: boolean }, { decision: 'block'; reason: string }>;
  };
}) => Promise<Session>;
