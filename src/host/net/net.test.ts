import { createServer } from 'node:http';
import { connect } from 'node:net';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { listenOnLoopback } from '../../../test/support/listen.ts';
import { OTHER_HOST, SITE_HOST, createSiteFixture, FAKE_GITHUB_TOKEN } from '../../../test/support/web-fixtures.ts';
import { isPublicAddress, createPublicOnlyLookup } from './addresses.ts';

const buildFetchScript = (url, options = {}) =>
  `return await net.fetch(${JSON.stringify(url)}, ${JSON.stringify(options)});`;
const buildFetchGrant = (overrides = {}, ...otherGrants) => ({
  net: { fetch: [{ host: SITE_HOST, ...overrides }, ...otherGrants] },
});
const PAGE_URL = `https://${SITE_HOST}/page`;

describe('the address guard', () => {
  it.each([
    '127.0.0.1',
    '0.0.0.0',
    '10.1.2.3',
    '172.16.0.1',
    '192.168.1.1',
    '169.254.169.254',
    '100.64.0.1',
    '198.18.0.1',
    '224.0.0.1',
    '255.255.255.255',
    '::',
    '::1',
    'fe80::1',
    'fd00::1',
    '::ffff:10.0.0.1',
    '::10.0.0.1',
    '64:ff9b::a00:1',
    '2002:a00:1::',
    'nonsense',
  ])('classifies %s as not public', (address) => expect(isPublicAddress(address)).toBe(false));

  it.each(['140.82.112.3', '2606:4700::1111', '::ffff:140.82.112.3', '64:ff9b::8c52:7003'])(
    'classifies %s as public',
    (address) => expect(isPublicAddress(address)).toBe(true),
  );

  it('returns the validated addresses, or an error if any address is private', async () => {
    const lookUpAddresses = (...addresses) =>
      new Promise((resolve) =>
        createPublicOnlyLookup(async () => addresses.map((address) => ({ address, family: 4 })))(
          'h',
          { all: true },
          (error, result) => resolve(error?.code ?? result),
        ),
      );
    expect(await lookUpAddresses('140.82.112.3')).toEqual([{ address: '140.82.112.3', family: 4 }]);
    expect(await lookUpAddresses('140.82.112.3', '10.0.0.1')).toBe('denied');
  });

  it('denies a fetch of a hostname that resolves to loopback', async () => {
    const { runScript } = await createSiteFixture(() => ({
      connectTo: {},
      resolve: async () => [{ address: '127.0.0.1', family: 4 }],
    }));
    expect((await runScript(buildFetchScript(PAGE_URL), buildFetchGrant())).error).toMatchObject({
      code: 'denied',
      message: expect.stringContaining('--connect-to'),
    });
  });
});

describe('net.fetch', () => {
  it('validates the host, method and headers before sending a request', async () => {
    const { runScript, site } = await createSiteFixture();
    const getFetchErrorCode = async (url, options) =>
      (await runScript(buildFetchScript(url, options), buildFetchGrant({ methods: ['GET'] }))).error.code;
    for (const url of [
      `https://${OTHER_HOST}/`,
      `http://${SITE_HOST}/`,
      `https://${SITE_HOST}:8443/`,
      `https://me@${SITE_HOST}/`,
    ])
      expect(await getFetchErrorCode(url)).toBe('denied');
    expect(await getFetchErrorCode(PAGE_URL, { method: 'HEAD' })).toBe('denied');
    for (const options of [
      { method: 'POST' },
      { headers: { Authorization: 'x' } },
      { headers: { Host: OTHER_HOST } },
      { headers: { a: 'b\r\nc: d' } },
    ])
      expect(await getFetchErrorCode(PAGE_URL, options)).toBe('invalid_arguments');
    expect(site.requests).toEqual([]);
  });

  it('decompresses, up to 5 MiB', async () => {
    const { runScript, serve } = await createSiteFixture();
    const serveGzip = (text) => serve({ headers: { 'content-encoding': 'gzip' }, body: gzipSync(text) });
    serveGzip('small');
    expect((await runScript(`return (await net.fetch('${PAGE_URL}')).body`, buildFetchGrant())).result).toBe('small');
    serveGzip('x'.repeat(6 * 1024 * 1024));
    expect((await runScript(buildFetchScript(PAGE_URL), buildFetchGrant())).error.code).toBe('too_large');
  });

  it('verifies TLS under --connect-to', async () => {
    const { runScript } = await createSiteFixture((site) => ({ connectTo: { 'wrong.test': site.address } }));
    expect(
      (await runScript(buildFetchScript('https://wrong.test/'), buildFetchGrant({ host: 'wrong.test' }))).error.code,
    ).toBe('tls_failed');
  });

  it('checks each redirect, names a denied host, and stops after five', async () => {
    const { runScript, serve, site } = await createSiteFixture();
    serve({ status: 302, headers: { location: `https://${OTHER_HOST}/` } });
    expect((await runScript(buildFetchScript(PAGE_URL), buildFetchGrant())).error).toMatchObject({
      code: 'denied',
      message: expect.stringContaining(OTHER_HOST),
    });
    serve({ status: 301, headers: { location: '/again' } });
    expect((await runScript(buildFetchScript(PAGE_URL), buildFetchGrant())).error.code).toBe('net_failed');
    expect(site.requests).toHaveLength(7);
  });

  it('uses HTTPS_PROXY, and reports the status if the proxy rejects the tunnel', async () => {
    const tunnels = [];
    const proxy = createServer();
    await listenOnLoopback(proxy);
    const { runScript, serve, site } = await createSiteFixture(() => ({
      connectTo: {},
      env: { HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}` },
    }));
    proxy.on('connect', ({ url }, client) => {
      tunnels.push(url);
      if (url !== `${SITE_HOST}:443`) return client.end('HTTP/1.1 403 Forbidden\r\n\r\n');
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      return client
        .on('error', () => {})
        .pipe(connect(site.port, '127.0.0.1').on('error', () => {}))
        .pipe(client);
    });
    serve('through');
    expect((await runScript(buildFetchScript(PAGE_URL), buildFetchGrant())).result.body).toBe('through');
    expect(tunnels).toEqual([`${SITE_HOST}:443`]);
    expect(
      (await runScript(buildFetchScript(`https://${OTHER_HOST}/`), buildFetchGrant({ host: OTHER_HOST }))).error
        .message,
    ).toContain('403');
  });

  it('limits a slow host to 8 concurrent requests, without delaying other hosts', async () => {
    const { installTemplate, instantiateWatch, runScript, serve, site } = await createSiteFixture();
    serve(({ url }) => (url.host === SITE_HOST ? new Promise(() => {}) : { body: 'quick' }));
    await installTemplate(
      { ...buildFetchGrant(), params: { n: { type: 'integer', min: 0, max: 99 } } },
      `await net.fetch('${PAGE_URL}' + params.n);`,
    );
    for (let n = 0; n < 30; n++) await instantiateWatch({ n });
    await expect.poll(() => site.requests.length).toBe(8);
    expect(
      (await runScript(buildFetchScript(`https://${OTHER_HOST}/`), buildFetchGrant({ host: OTHER_HOST }))).result.body,
    ).toBe('quick');
    expect(site.requests).toHaveLength(9);
  });
});

describe('a credential', () => {
  it('is sent only to its host and paths, and never leaks through the cache, the store or a reply', async () => {
    const { runScript, serve, site, operator, dumpTables, agent } = await createSiteFixture();
    await operator('credential.set', { name: 'key', secret: FAKE_GITHUB_TOKEN });
    serve(({ url, headers }) =>
      url.pathname === '/private/away'
        ? { status: 302, headers: { location: `https://${OTHER_HOST}/private` } }
        : { body: `you sent ${headers.authorization}`, headers: { echo: `${headers.authorization}` } },
    );
    const credentialGrant = { credential: 'key', paths: ['/private'], probe: '5s' };
    const checks = [];
    for (const path of ['private/x', 'privateer', 'private/../public', 'private/..%2fpublic', 'private/away'])
      checks.push(
        await runScript(
          buildFetchScript(`https://${SITE_HOST}/${path}`),
          buildFetchGrant(credentialGrant, { host: OTHER_HOST, ...credentialGrant }),
        ),
      );
    checks.push(await runScript(buildFetchScript(`https://${SITE_HOST}/private/x`), buildFetchGrant({ probe: '5s' })));

    expect(site.requests.map(({ headers }) => headers.authorization !== undefined)).toEqual([
      true,
      false,
      false,
      false,
      true,
      false,
      false,
    ]);
    expect(site.requests.at(-1).headers['if-none-match']).toBeUndefined();
    expect(checks[0].result.body).toBe('you sent Bearer [credential]');
    expect(JSON.stringify([checks, await dumpTables(), await agent('credential.list')])).not.toContain(
      FAKE_GITHUB_TOKEN,
    );
    expect((await operator('package.card', { package: 'probe1' })).text).toContain(
      'with the credential key under /private',
    );
  });
});
