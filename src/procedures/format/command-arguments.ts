// A bound value is one argument of a check's command. It must never become the program, an option or code.
import { posix } from 'node:path';
import type { CommandArgument } from '../../contract/procedure.ts';
import type { Scalars } from '../../contract/run.ts';
import { createVerificationError } from '../../contract/verification-error.ts';
import { toJson } from '../../core/json.ts';
import { compilePattern } from '../../core/patterns.ts';
import { quoteShellArgument, truncateText } from '../../core/text.ts';

const INTERPRETER_PATTERN = /^((ba|da|z|k|c|tc|fi)?sh|pwsh|node|bun|deno|python[\d.]*|ruby|perl|php|npx|npm|su)$/;
const CODE_OPTION_PATTERN = /^(-[a-zA-Z]*[ceEpr]|--(eval|print|command|call)|-Command|eval)$/;
/** These run their first operand as a program. */
const LAUNCHER_PATTERN = /^(env|sudo|doas|xargs|nohup|nice|time|timeout|npx|bunx|uvx)$/;
/** These join their operands into shell text. */
const JOINING_PROGRAM_PATTERN = /^(ssh|watch|parallel|concurrently)$/;

function isReadAsCode(precedingArgs: string[]): boolean {
  const names = precedingArgs.map((arg) => posix.basename(arg));
  const interpreterIndex = names.findLastIndex((name) => INTERPRETER_PATTERN.test(name));
  const interpreterArgs = interpreterIndex < 0 ? [] : precedingArgs.slice(interpreterIndex + 1);
  const isScriptText =
    interpreterArgs.some((arg) => CODE_OPTION_PATTERN.test(arg)) &&
    interpreterArgs.every((arg) => arg.startsWith('-') || /^(eval|exec|pipefail|errexit)$/.test(arg));
  const isProgram = names.every((name) => LAUNCHER_PATTERN.test(name) || /^-|=|^[\d.]+[smhd]?$/.test(name));
  return isScriptText || isProgram || JOINING_PROGRAM_PATTERN.test(names[0] ?? '');
}

/** Returns the validation issue of a check's `command`, if it has one. */
export function findCommandIssue(command: unknown[]): string | undefined {
  const literals = command.map((arg) => (typeof arg === 'string' ? arg : 'VALUE'));
  const index = command.findIndex(
    (arg, argIndex) => typeof arg === 'object' && isReadAsCode(literals.slice(0, argIndex)),
  );
  return index < 0
    ? undefined
    : `binds command[${index}], which would be run as a program or a script. Pass the value as an argument, as in [sh, -c, 'test -f "$1"', sh, {from: …}]`;
}

const BINDING_PATTERN = /\{((?:flow[._]|git\.)[^{}\s]+)\}/g;

/** Splits `line` into arguments, or wraps it in `sh -c` if it uses any shell syntax. Undefined if it is empty. */
export function splitCommandLine(line: string): string[] | undefined {
  const args = line.split(/\s+/).filter(Boolean);
  if (args.length === 0) return undefined;
  const isPlain = args.every((arg) => quoteShellArgument(arg) === arg) && !args[0]?.includes('=');
  return isPlain ? args : ['sh', '-c', line.trim()];
}

/** Like `splitCommandLine`, with `{flow.inputs.NAME}` as a whole argument. A shell never gets a bound value. */
export function parseCommandLine(line: string): CommandArgument[] | undefined {
  const literalLine = line.replace(BINDING_PATTERN, '%');
  if (literalLine === line) return splitCommandLine(line);
  const literalArgs = splitCommandLine(literalLine) ?? [];
  const args = line
    .trim()
    .split(/\s+/)
    .map((word, index) => {
      if (literalArgs[index] === word) return word;
      return literalArgs[index] === '%' ? { from: word.slice(1, -1) } : undefined;
    });
  return args.every((arg) => arg !== undefined) ? args : undefined;
}

export const matchesWholeValue = (pattern: string, value: Scalars[string]): boolean =>
  compilePattern({ regex: `^(?:${pattern})$` }, false)(String(value));

/** Replaces each binding in `command`. Throws if a value could be read as anything but an operand. */
export function bindCommandArguments(
  command: CommandArgument[],
  resolveValue: (binding: { from: string }) => Scalars[string],
): string[] {
  // Make reads NAME=VALUE as a variable, and expands `$`.
  const isMake = command.some((arg) => typeof arg === 'string' && /^(.*\/)?(g?make|just)$/.test(arg));
  return command.map((arg) => {
    if (typeof arg === 'string') return arg;
    const value = String(resolveValue(arg));
    const problem =
      (value === '' && 'is empty') ||
      (/^[-+@]/.test(value) && 'could be read as an option') ||
      (/\p{Cc}/u.test(value) && 'has a control character') ||
      (isMake && /[=$]/.test(value) && 'could be read as a variable');
    if (!problem) return value;
    throw createVerificationError(
      `${arg.from} is ${toJson(truncateText(value, 200))}, which ${problem}, so it cannot be an argument of the command.`,
    );
  });
}
