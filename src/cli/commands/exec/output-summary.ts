import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import { isErrorLine } from '../../../core/error-lines.ts';
import { redactSecrets } from '../../../core/secret-patterns.ts';
import { truncateText } from '../../../core/text.ts';

const TAIL_LINES = 20;
const TAIL_CHARACTERS = 1200;
const TAIL_BYTES = 16 * 1024;
/** The error and the lines after it, which often give its location. */
const ERROR_LINES = 3;
const ERROR_CHARACTERS = 400;
const MAX_LINE_LENGTH = 16 * 1024;

/** Returns `line` as a terminal would display it, after carriage returns overwrite earlier text. */
function renderLine(line: string): string {
  const text = line.trimEnd();
  return stripVTControlCharacters(text.slice(text.lastIndexOf('\r') + 1)).replaceAll('\0', '');
}

/** The first error and the last lines of an output. Kept in memory, so it is correct whatever happens to the log. */
export class OutputSummary {
  readonly #decoder = new StringDecoder();
  readonly #errorLines: string[] = [];
  #incompleteLine = '';
  #tail = Buffer.alloc(0);

  append(chunk: Buffer): void {
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
    if (this.#errorLines.length === ERROR_LINES) return;
    const lines = (this.#incompleteLine + this.#decoder.write(chunk)).split('\n');
    this.#incompleteLine = (lines.pop() ?? '').slice(-MAX_LINE_LENGTH);
    for (const line of lines) {
      const text = renderLine(line.slice(0, MAX_LINE_LENGTH));
      if (this.#errorLines.length > 0 || isErrorLine(text)) this.#errorLines.push(text);
      if (this.#errorLines.length === ERROR_LINES) return;
    }
  }

  // Both excerpts are redacted before they are truncated, since part of a secret is no longer recognized.
  formatTail(): string {
    const lines = redactSecrets(stripVTControlCharacters(this.#tail.toString())).trimEnd().split('\n');
    const lastLines = lines.slice(-TAIL_LINES).map((line) => renderLine(line));
    return lastLines.join('\n').slice(-TAIL_CHARACTERS).toWellFormed();
  }

  formatFirstError(): string | undefined {
    const text = redactSecrets(this.#errorLines.join('\n')).trimEnd();
    return truncateText(text, ERROR_CHARACTERS).toWellFormed() || undefined;
  }
}
