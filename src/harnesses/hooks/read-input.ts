import { DEFAULT_MAX_BYTES } from '../../core/files.ts';
import { isRecord } from '../../core/json.ts';
import { INPUT_PREFIX_VARIABLE } from '../skip-markers.ts';

function parseIfComplete(text: string): Record<string, unknown> | undefined {
  if (!text.trimEnd().endsWith('}')) return undefined;
  try {
    const payload: unknown = JSON.parse(text);
    return isRecord(payload) ? payload : undefined;
  } catch {
    return undefined;
  }
}

/** Reads the JSON object on stdin. It does not wait for the end of input, because a harness may leave stdin open. */
export async function readHookPayload(): Promise<Record<string, unknown> | undefined> {
  let text = process.env[INPUT_PREFIX_VARIABLE] ?? '';
  // The daemon and the waiters that this hook starts must not inherit the variable.
  delete process.env[INPUT_PREFIX_VARIABLE];
  let payload = parseIfComplete(text);
  if (payload) return payload;
  for await (const chunk of process.stdin.setEncoding('utf8') as AsyncIterable<string>) {
    text += chunk;
    if (text.length > DEFAULT_MAX_BYTES) return undefined;
    payload = chunk.trimEnd().endsWith('}') ? parseIfComplete(text) : undefined;
    if (payload) break;
  }
  return payload;
}
