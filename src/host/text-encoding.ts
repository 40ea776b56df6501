import { getBomEncoding } from '../core/files.ts';
import { readByteRange } from '../fs/file-chunks.ts';

const SAMPLE_BYTES = 512;
const MIN_NUL_COUNT = 4;
const UTF32_MARKS = [Buffer.of(0xff, 0xfe, 0, 0), Buffer.of(0, 0, 0xfe, 0xff)];

export type TextEncoding = 'utf-8' | 'utf-16le' | 'utf-16be';

export const detectEncoding = (fd: number): TextEncoding => getBomEncoding(readByteRange(fd, 0, 3)) ?? 'utf-8';

/** In UTF-16, each ASCII character has a NUL byte, and all of those are at even offsets or all at odd offsets. */
function resemblesUtf16(sample: Buffer): boolean {
  const [evenCount = 0, oddCount = 0] = [0, 1].map(
    (parity) => sample.filter((byte, index) => byte === 0 && index % 2 === parity).length,
  );
  const [lowCount, highCount] = [Math.min(evenCount, oddCount), Math.max(evenCount, oddCount)];
  return highCount >= Math.max(MIN_NUL_COUNT, sample.length / 32) && lowCount <= highCount / 10;
}

/** Whether the file is UTF-32, or starts or ends with UTF-16 that has no byte-order mark. */
export function hasUnsupportedEncoding(fd: number, size: number): boolean {
  const head = readByteRange(fd, 0, SAMPLE_BYTES);
  if (UTF32_MARKS.some((mark) => mark.equals(head.subarray(0, mark.length)))) return true;
  if (detectEncoding(fd) !== 'utf-8') return false;
  return resemblesUtf16(head) || resemblesUtf16(readByteRange(fd, Math.max(size - SAMPLE_BYTES, 0), SAMPLE_BYTES));
}
