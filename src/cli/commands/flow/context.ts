import { Option, type Command } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import { describeProposal } from '../../../client/format/proposals.ts';
import type { Call, Reply } from '../../../contract/operations/index.ts';
import { SCOPES, type Scope } from '../../../contract/enums.ts';
import { authenticateAgentOrPerson, authenticatePerson } from '../../identity.ts';
import { addPersonCommand, printResult, type CommonOptions } from '../../terminal/output.ts';

export interface FlowOptions extends CommonOptions {
  vault?: string;
  scope?: Scope;
}

export function addVaultCommand(parent: Command, nameAndArguments: string, description: string): Command {
  return addPersonCommand(parent, nameAndArguments, description).option(
    '--vault <id>',
    "another vault than this project's",
  );
}

export const createScopeOption = (): Option => new Option('--scope <scope>', 'only this scope').choices(SCOPES);

export interface VaultContext {
  call: Call;
  vault_id: string | undefined;
}

/** Authenticates a person, whose vault defaults to that of the current project. */
export async function resolvePersonVaultContext(connection: Connection, options: FlowOptions): Promise<VaultContext> {
  const call = await authenticatePerson(connection, options);
  const token = options.vault ? undefined : connection.findAgentToken(process.cwd());
  return { call, vault_id: token ? (await connection.createCall(token)('whoami', {})).vaults[0] : options.vault };
}

/** Authenticates the project's agent, whose vault is implicit, or a person with `--token-stdin`. */
export async function resolveVaultContext(connection: Connection, options: FlowOptions): Promise<VaultContext> {
  if (options.tokenStdin) return resolvePersonVaultContext(connection, options);
  return { call: await authenticateAgentOrPerson(connection, options), vault_id: options.vault };
}

export const printProposal = (options: CommonOptions, reply: Reply<'procedure.propose'>): Promise<void> =>
  printResult(options, reply, describeProposal(reply));
