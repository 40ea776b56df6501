// The parts of pi's extension API that the plugin uses, as of 1.12.0.

export const SESSION_VARIABLE = 'PI_SESSION_ID';

export interface CustomMessage {
  customType: string;
  content: string;
  display: boolean;
}

export interface ExtensionContext {
  cwd: string;
  mode: 'tui' | 'rpc' | 'json' | 'print';
  sessionManager: { getSessionId(): string; getEntries(): { type: string }[] };
  /** Aborted when the user interrupts the turn. */
  signal: AbortSignal | undefined;
  isIdle(): boolean;
}

interface Events {
  session_start: { reason: 'startup' | 'reload' | 'new' | 'resume' | 'fork' };
  session_shutdown: { reason: 'quit' | 'reload' | 'new' | 'resume' | 'fork' };
  session_compact: object;
  before_agent_start: { prompt?: string };
  message_end: { message: { content?: unknown } };
  tool_result: { toolName: string; input: { command?: unknown } };
  agent_before_settle: { entries: object[]; outcome: 'completed' | 'aborted' | 'error' };
  agent_settled: object;
}

export interface ExtensionApi {
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: ExtensionContext) => unknown): void;
  sendMessage(message: CustomMessage, options: { triggerTurn: boolean }): void;
  registerMcpServer(
    name: string,
    config: { command: string; args: string[]; env: Record<string, string>; exposure: 'direct' },
  ): void;
}
