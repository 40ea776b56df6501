// Codex's hooks do not say how a thread was started, and none runs when a turn fails. Its transcript records both.
import { fstatSync, openSync, readSync } from 'node:fs';
import { skipIfFileMissing } from '../../../core/errors.ts';
import { FileDescriptor } from '../../../core/file-descriptor.ts';

const HEAD_BYTES = 8192;
const TAIL_BYTES = 1024 * 1024;

/** Reads up to `byteCount` bytes from one end of the file. Returns '' if there is no file. */
function readFileEnd(path: string | undefined, end: 'head' | 'tail', byteCount: number): string {
  const readText = (): string => {
    using file = new FileDescriptor(openSync(path ?? '', 'r'));
    const position = end === 'head' ? 0 : Math.max(fstatSync(file.fd).size - byteCount, 0);
    const buffer = Buffer.allocUnsafe(byteCount);
    return buffer.toString('utf8', 0, readSync(file.fd, buffer, 0, byteCount, position));
  };
  return skipIfFileMissing(readText) ?? '';
}

/** Returns `originator` (the client's name) and `source` from the transcript's first record. */
export function readThreadOrigin(path: string): { originator: string | undefined; source: string | undefined } {
  const head = readFileEnd(path, 'head', HEAD_BYTES);
  return { originator: /"originator":"([^"]*)"/.exec(head)?.[1], source: /"source":"([^"]*)"/.exec(head)?.[1] };
}

/** Whether the last turn completed or failed, as opposed to running or having been interrupted. */
export function hasLastTurnCompleted(path: string | undefined): boolean {
  const tail = readFileEnd(path, 'tail', TAIL_BYTES);
  // Quotes inside a JSON string are escaped, so a tool's output cannot match.
  const lastEvent = tail.match(/"payload":\{"type":"(?:task_started|task_complete|turn_aborted)"/g)?.at(-1);
  // A completed turn's last event is near the end. Without any event, a short file has an unknown format.
  return lastEvent ? lastEvent.includes('task_complete') : Buffer.byteLength(tail) < TAIL_BYTES;
}
