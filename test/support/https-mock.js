// A real HTTPS server on loopback, with a self-signed certificate. Also used by the benchmarks.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';

let pem;

/** Returns the private key and the self-signed certificate. */
export function getTlsPem() {
  const subjectAltNames = 'subjectAltName=DNS:api.github.com,DNS:gitlab.com,DNS:*.example.test,IP:127.0.0.1';
  const opensslArgs = [
    'req',
    '-x509',
    '-newkey',
    'ec',
    '-pkeyopt',
    'ec_paramgen_curve:prime256v1',
    '-nodes',
    '-keyout',
    '-',
    '-days',
    '2',
    '-subj',
    '/CN=mock',
    '-addext',
    subjectAltNames,
  ];
  return (pem ??= execFileSync('openssl', opensslArgs, { encoding: 'utf8', stdio: 'pipe' }));
}

/**
 * `handleRequest` returns `{status, headers, body}`. A body other than a string or buffer is sent as JSON. A 200
 * response gets an ETag.
 */
export async function startHttpsMock(handleRequest) {
  const requests = [];
  const server = createServer({ key: getTlsPem(), cert: getTlsPem() }, async (request, response) => {
    const chunks = await request.toArray();
    const recordedRequest = {
      method: request.method,
      url: new URL(request.url, `https://${request.headers.host}`),
      headers: request.headers,
      body: Buffer.concat(chunks).toString(),
    };
    requests.push(recordedRequest);
    const { status = 200, headers = {}, body = '' } = await handleRequest(recordedRequest);
    const isJson = typeof body !== 'string' && !Buffer.isBuffer(body);
    const bytes = isJson ? JSON.stringify(body) : body;
    recordedRequest.responseBody = bytes;
    const etag = `"${createHash('sha1').update(bytes).digest('hex')}"`;
    recordedRequest.status = status === 200 && request.headers['if-none-match'] === etag ? 304 : status;
    response.writeHead(recordedRequest.status, {
      'content-type': isJson ? 'application/json' : 'text/html',
      ...(status === 200 && { etag }),
      ...headers,
    });
    response.end(recordedRequest.status === 304 ? undefined : bytes);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    requests,
    port: server.address().port,
    address: `127.0.0.1:${server.address().port}`,
    ca: getTlsPem().slice(getTlsPem().indexOf('-----BEGIN CERTIFICATE')),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
