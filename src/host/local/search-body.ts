import type { IncomingMessage } from 'node:http';
import type { TextSearchResult } from '../../contract/local-probe.ts';
import { decompressBody } from '../decompress.ts';

const MAX_SEARCHED_BYTES = 1024 * 1024;

/** Searches the body for the UTF-8 bytes of `text` as it arrives, so a match in an endless stream is found. */
export async function searchBody(response: IncomingMessage, text: string): Promise<TextSearchResult> {
  // The request asks for no compression, which some servers ignore.
  const body = decompressBody(response, response.headers['content-encoding']);
  if (!body) return 'unreadable';
  const needle = Buffer.from(text);
  let window = Buffer.alloc(0);
  let byteCount = 0;
  try {
    for await (const chunk of body as AsyncIterable<Buffer>) {
      window = Buffer.concat([window.subarray(-needle.length), chunk]);
      if (window.includes(needle)) return 'found';
      byteCount += chunk.length;
      if (byteCount > MAX_SEARCHED_BYTES) return 'truncated';
    }
    return 'absent';
  } catch (error) {
    // zlib sets `errno` on its own errors. A closed connection has none, or has `syscall` too.
    return error instanceof Error && 'errno' in error && !('syscall' in error) ? 'unreadable' : 'truncated';
  }
}
