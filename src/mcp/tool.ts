import type * as z from 'zod';
import type { AwaitedEvent } from '../client/conversations.ts';
import type { Reservation } from '../client/reservation.ts';
import type { Call } from '../contract/operations/index.ts';
import type { Task } from '../contract/operations/tasks.ts';

/** Clients time out a call after 60 s and discard its result. */
export const MAX_WAIT_S = 45;

/** The `_meta` of a tool call. */
export type CallMetadata = Record<string, unknown> | undefined;

/** The context of the conversation that calls a tool. */
export interface ToolContext {
  call: Call;
  session: string | undefined;
  /** The client's working directory, if the client is on this host. */
  workingDirectory: string | undefined;
  /** The root of the checkout or project that contains `workingDirectory`. */
  root?: string;
  canWake?: (event: AwaitedEvent) => boolean;
  /** Whether a wait may be returned as a task. A context sets it to false if its conversation is unknown. */
  acceptsTasks?: boolean;
}

/** The functions run for each request, so that a client started before `heed init` works afterwards. */
export interface ContextSource {
  /** With `isPassive`, calls do not start a daemon that was stopped. */
  getContext: (metadata?: CallMetadata, options?: { isPassive: boolean }) => Promise<ToolContext>;
  /** Opens no session. A client lists prompts at start-up, when a new session could inherit in place of its conversation. */
  getCall: () => Call;
  /**
   * Runs before the prompts are listed. `notify` tells this server's client that the list has changed. Resolves to
   * false if the list must be empty until that call.
   */
  onPromptsListing?: (notify: () => Promise<void>) => Promise<boolean>;
}

export interface ToolReply {
  /** What the model reads. Outside content must be quoted, and must appear once. */
  text: string;
  /** What a program reads. */
  data: object;
  /** The items included in `text`, which are acknowledged unless the client cancels the call. */
  reservation?: Reservation;
}

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  description: string;
  /** A flat object with no union types. Some model APIs reject every request if any tool has a more complex schema. */
  input: Input;
  readOnly: boolean;
  /** The tool can remove or end something. Other tools only add. */
  destructive?: true;
  /** The Flow v0 contract requires the same reply as the CLI's and REST's, so `data` is sent as `structuredContent`. */
  isContractReply?: true;
  run(input: z.output<Input>, context: ToolContext, signal: AbortSignal): Promise<ToolReply | Task>;
}

export const defineTool = <Input extends z.ZodObject>(definition: Tool<Input>): Tool => definition;
