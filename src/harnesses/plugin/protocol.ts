// The JSON lines that a plugin's client and its bridge exchange. After an upgrade, a running client may restart its
// bridge from the new version, so a field can be added but not changed.

/** Names the process whose exit ends the bridge's conversations. */
export const HARNESS_PID_VARIABLE = 'HEED_HARNESS_PID';

export interface WakeStatus {
  /** Completes the phrase "it cannot be woken, because". Undefined if it can be. */
  wakeObstacle?: string | undefined;
  /** The process whose exit ends this conversation, if that is a client of the harness's process. */
  pid?: number | undefined;
}

export interface ConversationIdentity extends WakeStatus {
  /** The id of the root conversation. */
  session: string;
  /** The directory that the harness considers the conversation's. */
  directory: string;
}

export interface ToolCall {
  toolName: string;
  /** The shell command that the tool ran. */
  command?: string | undefined;
  isSubagent?: boolean | undefined;
}

export type ConversationEvent =
  | { type: 'open'; isResumed: boolean; isInTurn: boolean }
  | { type: 'prompt'; prompt: string }
  | ({ type: 'tool' } & ToolCall)
  | { type: 'subagent'; subagentSession: string }
  | { type: 'idle'; isInterrupted: boolean }
  | { type: 'compact' }
  | { type: 'stop' }
  | { type: 'close' }
  | { type: 'detach' };

export type ClientMessage =
  | { type: 'event'; id: number; conversation: ConversationIdentity; event: ConversationEvent }
  /** Says whether the harness has the text of an offer. */
  | { type: 'receipt'; offerId: number; isDelivered: boolean };

/** Text for the model. The bridge keeps its items reserved until the receipt. */
export interface Offer {
  offerId: number;
  text: string;
  /** In milliseconds since the epoch. A wake that starts later may end after the bridge has released the items. */
  expiresAt: number;
}

export type BridgeMessage =
  { type: 'reply'; id: number; offer?: Offer; hasFailed?: boolean } | { type: 'wake'; session: string; offer: Offer };
