import type { Connection } from '../client/connection.ts';
import { isToken } from '../contract/caller.ts';
import type { Call } from '../contract/operations/index.ts';
import { createReadRefusal } from '../contract/read-refusal.ts';
import { Refusal } from '../contract/refusal.ts';
import { getErrorMessage } from '../core/errors.ts';
import { decodeText, readBoundedStdin } from '../core/files.ts';
import type { CommonOptions } from './terminal/output.ts';

const MAX_SECRET_INPUT_BYTES = 64 * 1024;

export const hasTerminal = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

export const importPrompts = () => import('./terminal/prompts.ts');

export async function readStdinLines(maxBytes = MAX_SECRET_INPUT_BYTES): Promise<string[]> {
  try {
    return decodeText(await readBoundedStdin(maxBytes)).split(/\r?\n/);
  } catch (error) {
    throw createReadRefusal(error, `stdin cannot be read as text: ${getErrorMessage(error)}`);
  }
}

export async function signIn(connection: Connection, secret: string): Promise<Call> {
  if (isToken(secret.trim())) return connection.createCall(secret.trim());
  if (!secret) throw new Refusal('unauthenticated', 'No passphrase or token was given.');
  const { token } = await connection.createCall(undefined)('passphrase.login', { passphrase: secret });
  return connection.createCall(token);
}

/** Reads a person's secret for every command. Shell access does not authenticate, because agents share the shell. */
export async function readPersonSecret({ tokenStdin }: CommonOptions): Promise<string> {
  if (tokenStdin) return (await readStdinLines())[0] ?? '';
  if (hasTerminal()) return (await importPrompts()).askSecret('Your Heed passphrase or token');
  throw new Refusal(
    'not_permitted',
    'Only a person can do this. They run it in their own terminal, or pass --token-stdin.',
  );
}

export async function authenticatePerson(connection: Connection, options: CommonOptions): Promise<Call> {
  return signIn(connection, await readPersonSecret(options));
}

/** Authenticates as the project's agent, unless `--token-stdin` is set or a terminal user is outside any project. */
export async function authenticateAgentOrPerson(connection: Connection, options: CommonOptions): Promise<Call> {
  const isPerson =
    options.tokenStdin || (hasTerminal() && !connection.findAgentToken(process.cwd()) && connection.home.read('port'));
  return isPerson ? authenticatePerson(connection, options) : connection.createAgentCall(process.cwd());
}

/** On a terminal, prints `card` and asks for confirmation. `--token-stdin` implies confirmation. */
export async function requireConfirmation(options: CommonOptions, card: string, question: string): Promise<void> {
  if (!options.tokenStdin && hasTerminal()) await (await importPrompts()).confirmCard(card, question);
}
