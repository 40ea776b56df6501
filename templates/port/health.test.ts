import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { brotliCompressSync, deflateSync, gzipSync, zstdCompressSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { writeTestFile } from '../../test/support/files.ts';
import { getTlsPem } from '../../test/support/https-mock.js';
import { listenOnLoopback } from '../../test/support/listen.ts';
import { hasIpv6Loopback } from '../../test/support/local-processes.ts';
import { findFreePort } from '../../test/support/servers.ts';
import { createTestDaemon, getRefusal } from '../../test/support/test-daemon.ts';

/** A daemon and an HTTP server, whose `respond` function a test can replace. */
async function createHealthFixture(respond = (response) => response.end('ready')) {
  const heed = await createTestDaemon({ realTime: true });
  const site = { respond, requests: [] };
  const port = await listenOnLoopback(
    createServer((request, response) => {
      site.requests.push(request);
      site.respond(response, request);
    }),
  );
  return {
    ...heed,
    site,
    port,
    watchHealth: (params, overrides) =>
      heed.createBundledWatch('port', { port, path: '/health', ...params }, overrides),
    allowPort: () => heed.operator('bounds.allow', { ports: [port] }),
  };
}

describe('a health check', () => {
  it('reports a 503, and wakes both conversations when the status becomes 2xx', async () => {
    const { site, port, watchHealth, takeNextItem } = await createHealthFixture((response) =>
      response.writeHead(503).end(),
    );
    const watch = await watchHealth({}, { session: 'first' });
    await watchHealth({}, { session: 'second' });
    expect(watch).toMatchObject({ state: 'enabled', result: `GET /health on port ${port} returned 503, not 2xx` });

    site.respond = (response) => response.writeHead(204).end();

    for (const session of ['first', 'second'])
      expect(await takeNextItem({ session })).toMatchObject({ outcome: 'met', data: { status: 204 } });
    expect(site.requests[0]).toMatchObject({ method: 'GET', url: '/health', headers: { host: `localhost:${port}` } });
  });

  it('does not follow a redirect, which only its own status matches', async () => {
    const { site, watchHealth } = await createHealthFixture((response, { url }) =>
      response.writeHead(url === '/health' ? 302 : 200, { location: '/login' }).end(),
    );
    expect((await watchHealth()).result).toMatch(/returned 302, not 2xx\. Redirects are not followed$/);
    expect((await watchHealth({ status: '302' })).state).toBe('ended');
    expect(new Set(site.requests.map(({ url }) => url))).toEqual(new Set(['/health']));
  });

  it('requests / when only a status is given', async () => {
    const { port, watchHealth } = await createHealthFixture();
    const watch = await watchHealth({ path: '', status: '204' });
    expect(watch.result).toBe(`GET / on port ${port} returned 200, not 204`);
  });

  it('is met by the headers of a response that never ends', async () => {
    const { watchHealth } = await createHealthFixture((response) => response.write('data: 1\n\n'));
    expect((await watchHealth()).state).toBe('ended');
  });

  it('reports a server that never responds, and is met when it does', async () => {
    const { site, port, watchHealth, takeNextItem } = await createHealthFixture((response) => {
      // Only the first request hangs.
      site.respond = (nextResponse) => nextResponse.writeHead(503).end();
      response.on('close', () => (site.isAborted = true));
    });
    const watch = await watchHealth();
    expect(watch.result).toBe(`Port ${port} accepts a connection and sends no response in time`);

    site.respond = (response) => response.end();

    expect((await takeNextItem()).outcome).toBe('met');
    expect(site.isAborted).toBe(true);
  });

  it('describes a port that is closed, drops connections or speaks another protocol', async () => {
    const { watchHealth } = await createHealthFixture();
    const droppingPort = await listenOnLoopback(createTcpServer((socket) => socket.destroy()));
    const sshPort = await listenOnLoopback(
      createTcpServer((socket) => socket.on('error', () => {}).write('SSH-2.0-server\r\n')),
    );
    expect((await watchHealth({ port: await findFreePort() })).result).toMatch(/is closed$/);
    expect((await watchHealth({ port: droppingPort })).result).toMatch(/closes it without a response$/);
    expect((await watchHealth({ port: sshPort })).result).toMatch(/something other than HTTP$/);
  });

  it('uses TLS for a server that requires it, whatever its certificate', async () => {
    const { watchHealth } = await createHealthFixture();
    const port = await listenOnLoopback(
      createTlsServer({ key: getTlsPem(), cert: getTlsPem() }, (_request, response) => response.end()),
    );
    expect((await watchHealth({ port })).result).toBe(`GET /health on port ${port} (TLS) returned 200`);
  });

  it('reports the status 400 of a server without TLS', async () => {
    const { port, watchHealth } = await createHealthFixture((response) => response.writeHead(400).end());
    expect((await watchHealth()).result).toBe(`GET /health on port ${port} returned 400, not 2xx`);
  });

  it.runIf(hasIpv6Loopback)('detects a server that starts on IPv6 after a restart of the daemon', async () => {
    const { watchHealth, restartDaemon, takeNextItem } = await createHealthFixture();
    const port = await findFreePort();
    await watchHealth({ port });
    await restartDaemon();
    await listenOnLoopback(
      createServer((_request, response) => response.end()),
      port,
      '::1',
    );
    expect((await takeNextItem()).outcome).toBe('met');
  });

  it('refuses bad input without creating a watch or sending a request', async () => {
    const { site, port, watchHealth, agent, home } = await createHealthFixture();
    const cases = [
      [{ path: '/health?reset=1' }, 'query string'],
      [{ path: '/health#top' }, 'fragment'],
      [{ path: 'health' }, 'must start with /'],
      [{ path: '/a HTTP/1.1' }, 'Percent-encode'],
      [{ status: '20' }, '200 to 599'],
      [{ until: 'closed' }, 'takes no path'],
      [{ text: 'ready' }, `heed allow localhost:${port}`],
    ];
    for (const [params, message] of cases) expect((await getRefusal(watchHealth(params))).message).toContain(message);
    writeTestFile(join(home, 'daemon.json'), JSON.stringify({ url: `http://127.0.0.1:${port}` }));
    expect((await getRefusal(watchHealth())).message).toContain("Heed's own port");

    expect((await agent('flow.list')).flows).toEqual([]);
    expect(site.requests).toEqual([]);
  });
});

describe('a health check with text', () => {
  it('matches literal text, and stores nothing of the body', async () => {
    const { site, watchHealth, allowPort, takeNextItem, dumpTables } = await createHealthFixture((response) =>
      response.end('PRIVATE axb'),
    );
    await allowPort();
    expect((await watchHealth({ text: 'a.b' })).result).toMatch(/returned 200 without the text$/);

    site.respond = (response) => response.end('PRIVATE a.b');

    expect((await takeNextItem()).title).toMatch(/returned 200 with the text$/);
    expect(JSON.stringify(await dumpTables())).not.toContain('PRIVATE');
  });

  it('is not met by the text in an error response', async () => {
    const { watchHealth, allowPort } = await createHealthFixture((response) => response.writeHead(500).end('ready'));
    await allowPort();
    expect((await watchHealth({ text: 'ready' })).state).toBe('enabled');
  });

  it('decompresses a body, and reports one that it cannot', async () => {
    const { site, watchHealth, allowPort } = await createHealthFixture();
    await allowPort();
    const watchEncoded = async (encoding, body) => {
      site.respond = (response) => response.writeHead(200, { 'content-encoding': encoding }).end(body);
      return (await watchHealth({ path: `/${encoding}/${body.length}`, text: 'prêt' })).result;
    };
    const encoders = { gzip: gzipSync, deflate: deflateSync, br: brotliCompressSync, zstd: zstdCompressSync };
    for (const [encoding, encode] of Object.entries(encoders))
      expect(await watchEncoded(encoding, encode('prêt '.repeat(50))), encoding).toMatch(/with the text$/);
    for (const encoding of ['gzip', 'compress'])
      expect(await watchEncoded(encoding, 'prêt'), encoding).toMatch(/cannot be decompressed$/);
  });

  it('matches text that is split across the chunks of an endless body', async () => {
    const { watchHealth, allowPort } = await createHealthFixture((response) =>
      response.write('rea', () => response.write('dy')),
    );
    await allowPort();
    expect((await watchHealth({ text: 'ready' })).state).toBe('ended');
  });

  it('stops reading at the size limit, and says so', async () => {
    const { watchHealth, allowPort } = await createHealthFixture((response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(`${'x'.repeat(2 ** 21)}ready`)),
    );
    await allowPort();
    expect((await watchHealth({ text: 'ready' })).result).toMatch(/within the limits$/);
  });

  it('fails, naming the remedy, when a process that is not a command opens the port later', async () => {
    const { watchHealth, takeNextItem } = await createHealthFixture();
    const port = await findFreePort();
    expect((await watchHealth({ port, text: 'ready' })).state).toBe('enabled');

    await listenOnLoopback(
      createServer((_request, response) => response.end('ready')),
      port,
    );

    expect(await takeNextItem()).toMatchObject({
      outcome: 'failed',
      data: { reason: 'foreign_listener', command: `heed allow localhost:${port}` },
    });
  });
});

describe('a custom template', () => {
  const buildFields = (loopback) => ({
    net: { loopback },
    params: { port: { type: 'integer', min: 1, max: 65_535 }, path: { type: 'string', max_bytes: 100 } },
  });

  it('can send a GET only with the grant, and within its range', async () => {
    const { site, port, runScript } = await createHealthFixture();
    const runGet = (loopback) =>
      runScript('return net.localGet().catch((error) => error.data.code)', buildFields(loopback), { port, path: '/' });

    expect((await runGet({ min: port, max: port })).result).toBe('denied');
    expect((await runGet({ min: 1, max: 1, get: true })).result).toBe('denied');
    expect(site.requests).toEqual([]);
    expect((await runGet({ min: port, max: port, get: true })).result).toEqual({ status: 200, tls: false, text: null });
  });

  it('is refused if it lacks a parameter that its grant needs', async () => {
    const { registerTemplate } = await createTestDaemon();
    const fields = { ...buildFields({ min: 1, max: 2, get: true }), params: {} };
    expect((await getRefusal(registerTemplate(fields, 'return 1'))).message).toContain('needs a parameter named port');
  });
});
