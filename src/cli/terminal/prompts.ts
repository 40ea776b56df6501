import { confirm, isCancel, password, select } from '@clack/prompts';
import { printToStderr } from './output.ts';

const output = process.stderr;
// A pseudo-terminal can report 0 columns, which would wrap the prompt after every character.
for (const stream of [output, process.stdout]) stream.columns ||= 80;

function unwrapAnswer<T>(answer: T): Exclude<T, symbol> {
  if (isCancel(answer) || answer === false) throw new Error('Nothing was changed.');
  return answer as Exclude<T, symbol>;
}

export async function askSecret(message: string): Promise<string> {
  return unwrapAnswer(await password({ message, output }));
}

export async function askNewPassphrase(): Promise<string> {
  const message = 'Choose a passphrase. Every approval needs it, so keep it from your agents';
  const passphrase = unwrapAnswer(
    await password({
      message,
      output,
      validate: (text = '') => (text.length < 8 ? 'Use at least 8 characters.' : undefined),
    }),
  );
  if ((await askSecret('Repeat the passphrase')) === passphrase) return passphrase;
  printToStderr('The passphrases do not match.');
  return askNewPassphrase();
}

export async function askYesNo(message: string): Promise<boolean> {
  return (await confirm({ message, output })) === true;
}

/** Offers "No" first, so that Enter alone approves nothing. Rejects on that answer. */
export async function askChoice<T>(message: string, choices: { label: string; value: T }[]): Promise<T> {
  const options = [{ label: 'No' }, ...choices].map(({ label }, index) => ({ label, value: index - 1 }));
  const index = unwrapAnswer(await select({ message, options, output }));
  return unwrapAnswer(choices[index]?.value ?? false) as T;
}

export async function confirmCard(card: string, message: string): Promise<void> {
  printToStderr(`\n${card}\n`);
  unwrapAnswer(await confirm({ message, output, initialValue: false }));
}
