import { basename } from 'node:path';
import * as z from 'zod';
import type { Home } from '../../client/home.ts';
import { sendHttpRequest, type RawResponse } from '../../client/request.ts';
import { computeRequestId, decryptRequest, isAllowedInSpool } from '../../client/spool/protocol.ts';
import { LOCAL_KEY_HEADER } from '../../contract/locality.ts';
import { readRequestFile } from './request-directory.ts';

const FORWARDED_HEADERS = new Set(['authorization', 'content-type', 'x-heed-session', LOCAL_KEY_HEADER]);

const requestSchema = z.object({
  path: z.string(),
  headers: z.record(z.string(), z.string()),
  body: z.string().optional(),
});

/**
 * Sends the request in the file at `path` to the daemon's own HTTP server at `url`, so that authentication, locality,
 * limits and cancellation have one implementation. Rejects if the request is malformed or not allowed in the spool.
 */
export async function forwardRequest(home: Home, path: string, url: string, signal: AbortSignal): Promise<RawResponse> {
  const text = readRequestFile(path);
  if (computeRequestId(text) !== basename(path)) throw new Error("The request's content does not match its file name.");
  const request = requestSchema.parse(decryptRequest(home, text));
  if (!isAllowedInSpool(request)) throw new Error("The spool accepts only an agent's operations.");
  const headers = Object.fromEntries(Object.entries(request.headers).filter(([name]) => FORWARDED_HEADERS.has(name)));
  return sendHttpRequest(url + request.path, { headers, body: request.body, signal });
}
