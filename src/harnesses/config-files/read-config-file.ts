import { DEFAULT_MAX_BYTES, readTextFile } from '../../core/files.ts';

/** A syntax tree can take 50 times the size of its source, and an edit holds more than one. */
const HEAP_BYTES_PER_FILE_BYTE = 128;

/** Reads a file that will be parsed. Throws if it is too large for the heap, since running out would abort the process. */
export function readConfigFile(path: string): string {
  const heapBytes = process.getBuiltinModule('node:v8').getHeapStatistics().heap_size_limit;
  const maxBytes = 2 ** Math.floor(Math.log2(heapBytes / HEAP_BYTES_PER_FILE_BYTE));
  return readTextFile(path, Math.min(maxBytes, DEFAULT_MAX_BYTES));
}
