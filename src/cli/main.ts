import { CommanderError } from 'commander';
import { STORE_OUTAGE_EXIT_CODE } from '../client/daemon-control.ts';
import { WaitTimeoutError } from '../client/outage.ts';
import { toReadOnlyRefusal } from '../client/sandbox.ts';
import { Refusal } from '../contract/refusal.ts';
import { getErrorCode, getErrorMessage, TransientError } from '../core/errors.ts';
import { startIdleCollection } from '../core/idle-collection.ts';
import { assertNodeVersion } from '../core/installation.ts';
import { escapeControlCharacters } from '../core/text.ts';
import { EXIT_CODES, print, printToStderr } from './terminal/output.ts';
import { buildProgram } from './program.ts';

/** A shell stays in a deleted directory, even if another has been created at its path. */
function toDeletedDirectoryRefusal(error: unknown): Refusal | undefined {
  if (getErrorCode(error) !== 'ENOENT' || (error as NodeJS.ErrnoException).syscall !== 'uv_cwd') return undefined;
  return new Refusal(
    'not_found',
    'The working directory was deleted. `cd` to a worktree of the project by its absolute path, and repeat the command.',
  );
}

async function reportError(thrown: unknown): Promise<number> {
  const error = toReadOnlyRefusal(thrown) ?? toDeletedDirectoryRefusal(thrown) ?? thrown;
  // The arguments after `--` belong to the command that `heed exec` runs.
  const isJsonOutput = process.argv.find((arg) => arg === '--json' || arg === '--') === '--json';
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return EXIT_CODES.done;
    if (isJsonOutput) await print(JSON.stringify(new Refusal('invalid_params', error.message)));
    return EXIT_CODES.usage;
  }
  // The reader has closed the pipe, as `head` does.
  if (getErrorCode(error) === 'EPIPE') return EXIT_CODES.failed;
  const refusal = error instanceof Refusal ? error : new Refusal('internal', getErrorMessage(error));
  if (isJsonOutput) await print(JSON.stringify(refusal));
  else
    printToStderr(`heed: ${escapeControlCharacters(refusal.message)}${refusal === error ? ` [${refusal.code}]` : ''}`);
  if (error instanceof TransientError && process.argv.includes('--background')) return STORE_OUTAGE_EXIT_CODE;
  return error instanceof WaitTimeoutError ? EXIT_CODES.timeout : EXIT_CODES.failed;
}

async function main(): Promise<void> {
  assertNodeVersion();
  startIdleCollection();
  const program = await buildProgram(process.argv.slice(2));
  await program.parseAsync();
}

// `print` reports a failed write to its caller.
process.stdout.on('error', () => undefined);
// A diagnostic that cannot be written, as to daemon.log on a full disk, is dropped.
process.stderr.on('error', () => undefined);
// A normal exit first frees Node's environment and heap, which delays whoever waits for this command.
process.on('beforeExit', () => process.exit());
main().catch(async (error: unknown) => (process.exitCode = await reportError(error)));
