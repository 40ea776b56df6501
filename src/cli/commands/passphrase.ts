import type { Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import { hasTerminal, importPrompts, signIn, readStdinLines } from '../identity.ts';
import { addCommand, addPersonCommand, printResult, type CommonOptions } from '../terminal/output.ts';

/** Reads a secret that authenticates the caller, then the new passphrase, from prompts or from two lines of stdin. */
async function readSecretAndNewPassphrase(question: string): Promise<[string, string]> {
  if (!hasTerminal()) {
    const [secret = '', passphrase = ''] = await readStdinLines();
    return [secret, passphrase];
  }
  const { askSecret, askNewPassphrase } = await importPrompts();
  return [await askSecret(question), await askNewPassphrase()];
}

const printRecoveryCode = (options: CommonOptions, reply: { recovery_code: string }) =>
  printResult(
    options,
    reply,
    `The passphrase is changed. Your new recovery code, shown only now:\n  ${reply.recovery_code}`,
  );

export function addPassphraseCommands(program: Command, connection: Connection): void {
  const passphrase = program.command('passphrase').description("change or reset the operator's passphrase");
  addPersonCommand(
    passphrase,
    'change',
    'set a new passphrase; without a terminal, stdin has the old one or a token, then the new',
  ).action(async (options: CommonOptions) => {
    const [secret, newPassphrase] = await readSecretAndNewPassphrase('Your current passphrase or token');
    const call = await signIn(connection, secret);
    await printRecoveryCode(options, await call('passphrase.change', { passphrase: newPassphrase }));
  });
  addCommand(
    passphrase,
    'reset',
    'replace a lost passphrase; without a terminal, stdin has the recovery code, then the new one',
  ).action(async (options: CommonOptions) => {
    const [recovery_code, newPassphrase] = await readSecretAndNewPassphrase('Your recovery code');
    await printRecoveryCode(
      options,
      await connection.createCall(undefined)('passphrase.reset', { recovery_code, passphrase: newPassphrase }),
    );
  });
}
