import { lookup } from 'node:dns/promises';
import type { Readable } from 'node:stream';
import { Agent, buildConnector, EnvHttpProxyAgent, request, type Dispatcher } from 'undici';
import type { WebRequest } from '../../contract/web.ts';
import { SECOND } from '../../core/duration.ts';
import { getErrorCode, getErrorMessage } from '../../core/errors.ts';
import { VERSION } from '../../core/installation.ts';
import { CallError } from '../call-error.ts';
import { decompressBody } from '../decompress.ts';
import { createPublicOnlyLookup, type DnsResolver } from './addresses.ts';

const TIMEOUT_MS = 30 * SECOND;
const MIB = 1024 * 1024;
const MAX_BODY_BYTES = 5 * MIB;
const MAX_DOWNLOAD_BYTES = 64 * MIB;
const TAIL_BYTES = 2 * MIB;

export interface NetSettings {
  /** The `IP:PORT` that `--connect-to` specifies for each host. */
  connectTo: Record<string, string>;
  env: NodeJS.ProcessEnv;
  /** Only tests set `resolve` and `ca`. */
  resolve?: DnsResolver;
  ca?: string;
}

export interface RawHttpResponse {
  status: number;
  headers: Record<string, string>;
  bytes: Buffer;
}

/** With `keepsTail`, a large body loses its start instead of being refused. */
async function readBody(stream: Readable, { keepsTail }: { keepsTail: boolean }): Promise<Buffer> {
  const maxBytes = keepsTail ? MAX_DOWNLOAD_BYTES : MAX_BODY_BYTES;
  const chunks: Buffer[] = [];
  let [size, keptSize] = [0, 0];
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) throw new CallError('too_large', `the response body is larger than ${maxBytes / MIB} MiB`);
    chunks.push(chunk);
    keptSize += chunk.length;
    if (!keepsTail) continue;
    while (keptSize - (chunks[0]?.length ?? 0) >= TAIL_BYTES) keptSize -= chunks.shift()?.length ?? 0;
  }
  return Buffer.concat(chunks).subarray(keepsTail ? -TAIL_BYTES : 0);
}

function unwrapError(error: unknown): unknown {
  if (error instanceof AggregateError) return error.errors[0];
  return error instanceof Error && error.cause ? error.cause : error;
}

function toNetError(error: unknown, host: string): CallError {
  const cause = unwrapError(error);
  if (cause instanceof CallError) return cause;
  if (/^(Z_|ZSTD_|ERR__ERROR_)/.test(getErrorCode(cause) ?? ''))
    return new CallError(
      'net_failed',
      `the body from ${host} cannot be decompressed as its Content-Encoding says: ${getErrorMessage(cause)}`,
    );
  const description = `${getErrorCode(cause) ?? ''} ${getErrorMessage(cause)}`;
  if (/timeout/i.test(description)) return new CallError('timeout', `the request to ${host} timed out`);
  return new CallError(
    /cert|ssl|tls/i.test(description) ? 'tls_failed' : 'net_failed',
    `${host} could not be reached: ${getErrorMessage(cause)}`,
  );
}

/** Sends HTTP requests directly, through the environment's proxy, or to a `--connect-to` address. */
export class HttpTransport {
  readonly #connectTo: Map<string, string>;
  readonly #connectToDispatcher: Dispatcher;
  readonly #publicOnlyDispatcher: Dispatcher;
  readonly #unrestrictedDispatcher: Dispatcher;

  constructor({ connectTo, env, ca, resolve = (host) => lookup(host, { all: true }) }: NetSettings) {
    const tls = ca ? { ca } : {};
    const proxy = {
      httpProxy: '',
      httpsProxy: env['https_proxy'] ?? env['HTTPS_PROXY'] ?? '',
      noProxy: env['no_proxy'] ?? env['NO_PROXY'] ?? '',
      requestTls: tls,
    };
    const connect = buildConnector(tls);
    this.#connectTo = new Map(Object.entries(connectTo));
    this.#publicOnlyDispatcher = new EnvHttpProxyAgent({
      ...proxy,
      connect: { ...tls, lookup: createPublicOnlyLookup(resolve) },
    });
    this.#unrestrictedDispatcher = new EnvHttpProxyAgent({ ...proxy, connect: tls });
    this.#connectToDispatcher = new Agent({
      connect: (options, callback) => {
        const [, hostname = '', port = ''] =
          /^\[?(.*?)\]?:(\d+)$/.exec(this.#connectTo.get(options.hostname) ?? '') ?? [];
        connect({ ...options, hostname, port, servername: options.hostname }, callback);
      },
    });
  }

  /** Only for URLs that the operator configured, because it may connect to a private address. */
  send(url: string, method: 'POST', headers: Record<string, string>, body: string): Promise<RawHttpResponse> {
    return this.#sendRequest({ url, method, headers, body }, this.#unrestrictedDispatcher);
  }

  sendToPublicHost(webRequest: WebRequest): Promise<RawHttpResponse> {
    return this.#sendRequest(webRequest, this.#publicOnlyDispatcher);
  }

  async #sendRequest(
    { url, method, headers: requestHeaders, body, download }: WebRequest,
    defaultDispatcher: Dispatcher,
  ): Promise<RawHttpResponse> {
    const { hostname } = new URL(url);
    const dispatcher = this.#connectTo.has(hostname) ? this.#connectToDispatcher : defaultDispatcher;
    const defaultHeaders = { 'user-agent': `heed/${VERSION}`, accept: '*/*', 'accept-encoding': 'gzip, br' };
    try {
      const response = await request(url, {
        dispatcher,
        method,
        headers: { ...defaultHeaders, ...requestHeaders },
        body: body ?? null,
        signal: AbortSignal.timeout(download?.timeoutMs ?? TIMEOUT_MS),
      });
      const headers = Object.fromEntries(
        Object.entries(response.headers).map(([name, value = '']) => [name, [value].flat().join(', ')]),
      );
      const isEmpty =
        method === 'HEAD' ||
        response.statusCode === 204 ||
        response.statusCode === 304 ||
        headers['content-length'] === '0';
      const stream = (!isEmpty && decompressBody(response.body, headers['content-encoding'])) || response.body;
      return {
        status: response.statusCode,
        headers,
        bytes: await readBody(stream, { keepsTail: download !== undefined }),
      };
    } catch (error) {
      throw toNetError(error, hostname);
    }
  }

  async close(): Promise<void> {
    await Promise.all(
      [this.#connectToDispatcher, this.#publicOnlyDispatcher, this.#unrestrictedDispatcher].map((dispatcher) =>
        dispatcher.destroy(),
      ),
    );
  }
}
