import { Script } from 'node:vm';
import { getErrorMessage } from '../core/errors.ts';
import { Refusal } from './refusal.ts';

const MAX_SCRIPT_BYTES = 1024 * 1024;

/** A script is the body of a strict async function. It starts on the first line, so that line numbers match. */
export function toFunctionSource(script: string): string {
  return `(async function () {'use strict'; ${script}\n})`;
}

/** Parses the script without running it. */
export function validateScriptSyntax(script: string): void {
  if (Buffer.byteLength(script) > MAX_SCRIPT_BYTES) throw new Refusal('too_large', 'The script is larger than 1 MiB.');
  try {
    // oxlint-disable-next-line no-new -- the constructor is called only to parse
    new Script(toFunctionSource(script), { filename: 'script.js' });
  } catch (error) {
    const line = Number(/^script\.js:(\d+)/.exec((error as Error).stack ?? '')?.[1] ?? 1);
    throw new Refusal('script_invalid', `The script does not parse at line ${line}: ${getErrorMessage(error)}.`, {
      line,
    });
  }
}
