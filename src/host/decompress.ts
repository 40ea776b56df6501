import { pipeline, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip, createZstdDecompress } from 'node:zlib';

const DECOMPRESSORS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
  ['zstd', createZstdDecompress],
]);

/** Returns undefined if `contentEncoding` is not supported. An error in either stream is thrown to the reader. */
export function decompressBody(body: Readable, contentEncoding: string | undefined): Readable | undefined {
  const encoding = contentEncoding?.toLowerCase() || 'identity';
  if (encoding === 'identity') return body;
  const decompressor = DECOMPRESSORS.get(encoding)?.();
  return decompressor && pipeline(body, decompressor, () => undefined);
}
