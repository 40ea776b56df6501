import * as z from 'zod';
import { PERSON_ROLES, VAULT_ROLES } from '../caller.ts';
import {
  commandExecution,
  commandName,
  commandOutput,
  commandProgress,
  commandResult,
  commandSpec,
  stopReason,
} from '../command.ts';
import { filePath, identifier } from '../fields.ts';
import { defineOperation, pageReply, pageRequest } from './declare.ts';
import { session } from './inbox.ts';

const commandRefFields = { name: commandName, run: identifier };
const ownedRunFields = { run: identifier, agent_id: identifier.optional().describe('The caller by default') };
const worktree = filePath.optional().describe("The root of the caller's checkout. The main checkout by default");

export const commandOperations = {
  'command.start': defineOperation(
    'Record that an execution of a command has started. It becomes the newest of its name in its worktree.',
    ['agent'],
    () => ({ ...commandRefFields, log: filePath, worktree, ...commandSpec.shape }),
    () => ({ replaced: z.boolean().describe('The previous newest execution, or an earlier one, is still running') }),
  ),
  'command.hold': defineOperation(
    'Mark a command as supervised while this call is open. A command with no open call counts as vanished.',
    ['agent'],
    () => ({ ...commandRefFields, progress: commandProgress.optional(), last_attempt: commandOutput.optional() }),
    () => ({ current: z.boolean(), stop_reason: stopReason.nullable() }),
  ),
  'command.flush': defineOperation(
    "Check the caller's watches of a command's log, before the log is rotated.",
    ['agent'],
    () => ({ log: filePath }),
    () => ({ watched: z.boolean().describe('A watch of the log is still live') }),
  ),
  'command.finish': defineOperation(
    'Record the exit status of a command.',
    ['agent'],
    () => ({ ...commandRefFields, ...commandResult.shape, tail: commandOutput, first_error: commandOutput.optional() }),
    () => ({ current: z.boolean() }),
  ),
  'command.resolve': defineOperation(
    'Return the parameters of a `command` watch of the newest execution of a name, or of the execution with that id.',
    ['agent'],
    () => ({
      name: commandName,
      worktree,
      session: session.describe("Prefers this conversation's own execution, if a newer one overlapped it"),
    }),
    () => ({
      name: z.string(),
      worktree: z.string(),
      run: z.string().describe('`newest` if the name has not run there'),
    }),
  ),
  'command.list': defineOperation(
    'List the executions that are running or ended within the last week, newest first.',
    VAULT_ROLES,
    () => ({
      name: commandName.optional().describe('Only this name in `worktree`, or the execution with this id'),
      worktree,
      phase: commandExecution.shape.phase.optional(),
      agent_id: identifier.optional(),
      ...pageRequest,
    }),
    () => ({ as_of: z.int(), commands: z.array(commandExecution), ...pageReply }),
  ),
  'command.get': defineOperation(
    'Fetch one execution.',
    VAULT_ROLES,
    () => ({
      ...ownedRunFields,
      wait_ms: z.int().min(0).max(30_000).default(0).describe('How long to wait for it to end'),
    }),
    () => commandExecution.shape,
  ),
  'command.log': defineOperation(
    "Read the last 64 KiB of an execution's log, without terminal escape sequences.",
    PERSON_ROLES,
    () => ({ run: identifier, agent_id: identifier }),
    () => ({ text: z.string(), size: z.int().describe("The log's size in bytes"), is_truncated: z.boolean() }),
  ),
  'command.kill': defineOperation(
    "Ask an execution's supervisor to end its process group, with SIGTERM and then SIGKILL.",
    ['operator', 'agent'],
    () => ownedRunFields,
    () => ({ requested: z.boolean().describe('False if the command has exited') }),
  ),
};
