// The parts of opencode's plugin API that the plugin uses, as of 2.2.5.

export interface SessionInfo {
  id: string;
  /** Set in a subagent's session. */
  parentID?: string;
  location: { directory: string };
  /** `idle` is set once a turn has ended. */
  time: { idle?: number };
}

export interface ServiceEvent {
  type: string;
  data: { sessionID?: string };
}

export type CleanUp = () => Promise<void> | void;

/** Lists the root sessions of one directory that the terminal process `pid` has open. */
export interface TerminalReport {
  pid: number;
  sessions: string[];
}

/** The method through which the plugin in a terminal calls the plugin in the service. */
export const TERMINAL_RPC = {
  id: 'heed',
  methods: { report: { input: { type: 'object' }, output: { type: 'boolean' } } },
  events: {},
};

interface SessionHooks {
  prompt: { sessionID: string; prompt: { text: string } };
  context: { sessionID: string };
  'experimental.idle': { sessionID: string };
}

interface McpEditor {
  get(name: string): unknown;
  set(name: string, config: { type: 'local'; command: string[]; codemode: boolean }): void;
}

/** The service sets a plugin up once for each directory. Hooks are for that directory, but events are for all. */
export interface ServiceContext {
  location: { directory: string };
  session: {
    get(input: { sessionID: string }): Promise<SessionInfo>;
    synthetic(input: { sessionID: string; text: string; description: string; resume: boolean }): Promise<unknown>;
    hook<Name extends keyof SessionHooks>(
      name: Name,
      run: (event: SessionHooks[Name]) => Promise<void>,
    ): Promise<unknown>;
  };
  tool: {
    hook(
      name: 'execute.after',
      run: (event: { sessionID: string; tool: string; input?: { command?: unknown } | null }) => Promise<void>,
    ): Promise<unknown>;
  };
  mcp: { transform(edit: (editor: McpEditor) => void): Promise<unknown> };
  rpc: {
    register(
      definition: typeof TERMINAL_RPC,
      handlers: { report(report: TerminalReport): Promise<boolean> },
    ): Promise<unknown>;
  };
  event: { subscribe(): AsyncIterable<ServiceEvent> };
}

export interface TerminalContext {
  client: {
    rpc(definition: typeof TERMINAL_RPC): {
      report(report: TerminalReport, options: { location: { directory: string } }): Promise<boolean>;
    };
  };
  data: {
    listen(listener: () => void): () => void;
    session: { get(session: string): SessionInfo | undefined; root(session: string): string };
  };
  ui: {
    router: { current(): { type: string; sessionID?: string } };
    tabs: { list(): readonly { sessionID: string }[] };
  };
}
