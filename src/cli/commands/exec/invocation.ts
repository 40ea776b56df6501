import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { Refusal } from '../../../contract/refusal.ts';
import { getErrorCode } from '../../../core/errors.ts';

export interface Invocation {
  program: string;
  args: string[];
  env: NodeJS.ProcessEnv;
}

const SHELL_SYNTAX_PATTERN = /[\s|&;<>()$`*?~]/;
/** A word with whitespace may be a whole command line, so it is an assignment only if another word follows. */
const ASSIGNMENT_PATTERN = /^([A-Za-z_]\w*)=(.*)$/s;
const FINAL_GREP_PATTERN = /(?<!\|)\|\s*(?:[ef]?grep|rg)\b(?:'[^']*'|"[^"]*"|[^|;&'"])*(?:$|[;&]|\|\|)/g;
const EARLY_EXIT_FLAG_PATTERN = /\s(?:-[A-Za-z]*[qm]|--quiet|--silent|--max-count)/;

/**
 * Whether a pipeline of `script` ends in a `grep` that tests for a text. The status of its producer is then no verdict:
 * `grep -q` ends it with SIGPIPE, and a repeated command may be waiting for an error message.
 */
function hasGrepCondition(script: string, isRepeated: boolean): boolean {
  return script.matchAll(FINAL_GREP_PATTERN).some(([stage]) => isRepeated || EARLY_EXIT_FLAG_PATTERN.test(stage));
}

function isExecutableFile(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findExecutable(program: string, env: NodeJS.ProcessEnv): string | undefined {
  const directories = program.includes('/') ? [''] : (env['PATH'] ?? '/usr/bin:/bin').split(delimiter);
  return directories.map((directory) => resolve(directory, program)).find((path) => isExecutableFile(path));
}

/** Applies leading `NAME=VALUE` words to the environment, and runs a lone word with shell syntax in a shell. */
export function parseInvocation(argv: string[], baseEnv: NodeJS.ProcessEnv, { isRepeated = false } = {}): Invocation {
  const env = { ...baseEnv };
  const words = [...argv];
  while (words.length > 1) {
    const [, name, value] = ASSIGNMENT_PATTERN.exec(words[0] ?? '') ?? [];
    if (name === undefined) break;
    env[name] = value;
    words.shift();
  }
  const [program = '', ...args] = words;
  // A shell would exit 0 for these, without having run anything.
  if (program.trim() === '' || /^[A-Za-z_]\w*=\S*$/.test(program))
    throw new Refusal(
      'invalid_params',
      'No program is given. Write: heed exec -- [NAME=VALUE]... PROGRAM [ARGUMENT]...',
    );
  if (args.length > 0 || !SHELL_SYNTAX_PATTERN.test(program) || findExecutable(program, env))
    return { program, args, env };
  // In dash, bash's `make &> log` starts a background job and exits 0.
  const bashPath = findExecutable('bash', env);
  // Without `pipefail`, `npm test | tail` exits 0 when the tests fail.
  const shellOptions = bashPath && !hasGrepCondition(program, isRepeated) ? ['-o', 'pipefail'] : [];
  return { program: bashPath ?? '/bin/sh', args: [...shellOptions, '-c', program], env };
}

/** Whether `status` is a shell's or a wrapper's report that it could not start a program. */
export const isSpawnFailureStatus = (status: number | null): boolean => status === 126 || status === 127;

/** Returns the message, and the exit status that a shell uses, for a `program` that could not be started. */
export function describeSpawnError(error: unknown, program: string): { message: string; status: number } {
  if (getErrorCode(error) !== 'ENOENT')
    return { message: `${program}: cannot be run (${getErrorCode(error)})`, status: 126 };
  const hint = SHELL_SYNTAX_PATTERN.test(program) ? '. For shell syntax, quote the whole command as one argument' : '';
  return { message: `error: ${program}: command not found${hint}`, status: 127 };
}
