// A file name need not be UTF-8. Each non-ASCII byte of such a name is held as a lone surrogate, so that none is lost.
import { isUtf8 } from 'node:buffer';

const SURROGATE_OFFSET = 0xdc00;
const BATCH_BYTES = 16 * 1024;

function decodePath(latin1Name: string): string {
  const bytes = Buffer.from(latin1Name, 'latin1');
  if (isUtf8(bytes)) return bytes.toString();
  return latin1Name.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(SURROGATE_OFFSET + byte.charCodeAt(0)));
}

/** Splits the output of a git command that was given `-z`. */
export function splitNulTerminated(output: Buffer): string[] {
  const fields = isUtf8(output) ? output.toString().split('\0') : output.toString('latin1').split('\0').map(decodePath);
  return fields.slice(0, -1);
}

/** Splits a long output a few hundred fields at a time, so that the caller can yield between batches. */
export function* splitInBatches(output: Buffer): Generator<string[]> {
  for (let start = 0; start < output.length;) {
    const end = output.indexOf(0, start + BATCH_BYTES) + 1 || output.length;
    yield splitNulTerminated(output.subarray(start, end));
    start = end;
  }
}

/** Converts a path that includes a name from `splitNulTerminated` to an argument for `node:fs`. */
export function encodePath(path: string): string | Buffer {
  if (path.isWellFormed()) return path;
  return Buffer.concat(
    Array.from(path, (character) =>
      character.isWellFormed() ? Buffer.from(character) : Buffer.of(character.charCodeAt(0) - SURROGATE_OFFSET),
    ),
  );
}
