import { request as sendRequest } from 'node:http';
import { createServer } from 'node:https';
import { onTestFinished } from 'vitest';
import { getTlsPem } from './https-mock.js';
import { listenOnLoopback } from './listen.ts';

const addForwardedHeaders = (headers) => ({ ...headers, 'x-forwarded-proto': 'https', 'x-forwarded-for': '127.0.0.1' });

/** A TLS reverse proxy on loopback. Like nginx, it replies with an HTML page if `getTargetUrl()` is unreachable. */
export async function startTlsProxy(getTargetUrl, rewriteHeaders = addForwardedHeaders) {
  const server = createServer({ key: getTlsPem(), cert: getTlsPem() }, (request, response) => {
    const headers = rewriteHeaders(request.headers, getTargetUrl());
    const upstreamRequest = sendRequest(
      `${getTargetUrl()}${request.url}`,
      { method: request.method, headers },
      (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    upstreamRequest.on('error', () =>
      (response.headersSent ? response : response.writeHead(502)).end('<h1>Bad Gateway</h1>'),
    );
    response.on('close', () => upstreamRequest.destroy());
    request.pipe(upstreamRequest);
  });
  await listenOnLoopback(server);
  onTestFinished(() => server.closeAllConnections());
  return `https://127.0.0.1:${server.address().port}`;
}
