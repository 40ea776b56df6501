import type { Command } from 'commander';

/** Exit statuses. 2 is reserved, because a harness starts a turn when a hook exits with it. */
export const EXIT_CODES = { done: 0, failed: 1, usage: 64, timeout: 124 } as const;

export interface CommonOptions {
  json?: boolean;
  tokenStdin?: boolean;
}

/** Resolves once `text` is flushed to stdout, so that the caller can safely acknowledge what it printed. */
export function print(text: string): Promise<void> {
  return new Promise((resolve, reject) =>
    process.stdout.write(`${text}\n`, (error) => (error ? reject(error) : resolve())),
  );
}

/** For progress and hints, so that stdout contains only results. */
export function printToStderr(text: string): void {
  process.stderr.write(`${text}\n`);
}

export function printResult({ json }: CommonOptions, data: unknown, text: string): Promise<void> {
  return print(json ? JSON.stringify(data) : text);
}

/** Adds a subcommand with `--json`, which every command accepts. */
export function addCommand(parent: Command, nameAndArguments: string, description: string): Command {
  return parent.command(nameAndArguments).description(description).option('--json', 'print JSON');
}

/** Adds a subcommand that a person can authenticate with `--token-stdin`. */
export function addPersonCommand(parent: Command, nameAndArguments: string, description: string): Command {
  return addCommand(parent, nameAndArguments, description).option(
    '--token-stdin',
    "read a person's passphrase or token from stdin",
  );
}
