import * as z from 'zod';
import { createByteLimitSchema, filePath, identifier, unixMs } from './fields.ts';

export const commandName = createByteLimitSchema(1, 256).regex(
  /^[^*\p{Cc}]+$/u,
  'must have no * and no control characters',
);
export const commandOutput = createByteLimitSchema(0, 4096);

/** What `heed exec` records about an execution before it starts. */
export const commandSpec = z.object({
  command_line: commandOutput.optional(),
  directory: filePath.optional(),
  retry_flow_id: identifier.optional().describe('The command is repeated only while this watch is live'),
});

const pid = z.int32().min(1);
const pinnedProcess = z.strictObject({
  pid,
  start_time: identifier.describe('Distinguishes the process from a later one with the same pid'),
});

const commandProcesses = z.strictObject({
  namespace: identifier.describe('The boot and PID namespace in which these ids are valid'),
  group_id: pid,
  supervisor: pinnedProcess,
  command: pinnedProcess.nullable(),
});

/** What a supervisor reports while its command runs. */
export const commandProgress = z.strictObject({
  processes: commandProcesses.nullable(),
  attempt_count: z.int().min(0),
  will_retry: z.boolean().describe('The command will be repeated if this attempt fails'),
  is_stopping: z.boolean().describe('The supervisor is ending the process group'),
});

/** Why an execution ended other than by its own exit. `watch_ended` applies only to a repeated command. */
export const stopReason = z.enum(['killed', 'timed_out', 'watch_ended']);

export const commandResult = z.object({
  status: z.int32().nullable().describe('Null if a signal ended the command, or if the status is not known'),
  signal: identifier.nullable(),
  stop_reason: stopReason.optional(),
  attempt_count: z.int().min(0).optional(),
});

export const commandExecution = z.object({
  agent_id: z.string(),
  run: z.string().describe("The execution's id"),
  name: z.string(),
  worktree: z
    .string()
    .nullable()
    .describe('`.` for the main checkout, and relative to it if inside it. Null if 0.1.0 started the command'),
  log: z.string(),
  phase: z.enum(['running', 'exited', 'vanished']),
  started_at: unixMs.nullable(),
  finished_at: unixMs.nullable(),
  ...commandSpec.shape,
  session: z.string().optional(),
  last_attempt: z.string().optional().describe('The status and output of the last failed attempt'),
  progress: commandProgress.nullable(),
  result: commandResult.nullable(),
});

export type CommandSpec = z.infer<typeof commandSpec> & Pick<CommandExecution, 'session' | 'last_attempt'>;
export type CommandProcesses = z.infer<typeof commandProcesses>;
export type CommandProgress = z.infer<typeof commandProgress>;
export type StopReason = z.infer<typeof stopReason>;
export type CommandResult = z.infer<typeof commandResult>;
export type CommandExecution = z.infer<typeof commandExecution>;
