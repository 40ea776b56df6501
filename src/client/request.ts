import { request as httpRequest } from 'node:http';
import { Refusal, REFUSAL_STATUS, type RefusalBody } from '../contract/refusal.ts';
import { isRecord } from '../core/json.ts';

/** A POST request, or a GET request if `body` is undefined. */
export interface RawRequest {
  headers: Record<string, string>;
  body: string | undefined;
  signal: AbortSignal | undefined;
}

export interface RawResponse {
  status: number;
  text: string;
}

export type Transport = (url: string, request: RawRequest) => Promise<RawResponse>;

export interface JsonRequest {
  body?: unknown;
  token?: string | undefined;
  session?: string | undefined;
  signal?: AbortSignal | undefined;
  headers?: Record<string, string>;
  /** Defaults to HTTP. */
  transport?: Transport | undefined;
}

function parseResponse(url: string, { status, text }: RawResponse): unknown {
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch {
    body = undefined;
  }
  if (isRecord(body) && status < 300) return body;
  if (isRecord(body) && typeof body['code'] === 'string' && body['code'] in REFUSAL_STATUS) {
    const { code, message, detail } = body as unknown as RefusalBody;
    throw new Refusal(code, message, detail);
  }
  throw new Refusal(
    'daemon_unavailable',
    `${url} returned HTTP ${status} with a body that is not a Heed API response.`,
  );
}

/** Uses `node:http`, because `fetch` is slow to load. */
export async function sendHttpRequest(url: string, { headers, body, signal }: RawRequest): Promise<RawResponse> {
  const sendRequest = url.startsWith('https:') ? (await import('node:https')).request : httpRequest;
  return new Promise((resolve, reject) => {
    const request = sendRequest(url, { method: body === undefined ? 'GET' : 'POST', headers, signal }, (response) => {
      const chunks: Buffer[] = [];
      response.on('data', (chunk: Buffer) => chunks.push(chunk));
      response.on('end', () => resolve({ status: response.statusCode ?? 0, text: Buffer.concat(chunks).toString() }));
      response.on('error', reject);
    });
    request.on('error', (error) => reject(Object.assign(error, { reusedSocket: request.reusedSocket })));
    request.end(body);
  });
}

/** Throws a Refusal for an API error, and the system error if the connection fails. */
export async function requestJson(
  url: string,
  { body, token, session, signal, headers: extraHeaders, transport = sendHttpRequest }: JsonRequest,
): Promise<unknown> {
  const headers = {
    ...extraHeaders,
    'content-type': 'application/json',
    ...(token && { authorization: `Bearer ${token}` }),
    ...(session && /^[!-~]+$/.test(session) && { 'x-heed-session': session }),
  };
  const bodyText = body === undefined ? undefined : JSON.stringify(body);
  return parseResponse(url, await transport(url, { headers, body: bodyText, signal }));
}
