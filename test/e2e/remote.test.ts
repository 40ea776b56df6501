import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { writeTestFile } from '../support/files.ts';
import { getTlsPem } from '../support/https-mock.js';
import { connectOverHttp } from '../support/mcp-clients.ts';
import { startTlsProxy } from '../support/tls-proxy.ts';
import { createInProcessCliFixture, createCliFixture } from '../support/cli-fixture.ts';

/** A daemon behind a TLS proxy, and a remote client that has only the proxy's URL. */
async function createProxyFixture(
  rewriteHeaders = (headers) => ({ ...headers, 'x-forwarded-for': '192.0.2.7' }),
  hasPublicUrl = true,
) {
  let upstreamUrl;
  const public_url = await startTlsProxy(() => upstreamUrl, rewriteHeaders);
  const daemonHost = await createInProcessCliFixture(
    ({ home }) => writeTestFile(join(home, 'config.json'), JSON.stringify(hasPublicUrl ? { public_url } : {})),
    ['--test-command', 'true'],
  );
  upstreamUrl = daemonHost.url;
  const remoteHost = createCliFixture();
  remoteHost.env.HEED_URL = public_url;
  remoteHost.env.NODE_EXTRA_CA_CERTS = writeTestFile(join(remoteHost.baseDirectory, 'ca.pem'), getTlsPem());
  return { daemonHost, remoteHost };
}

it('refuses to listen beyond loopback without --public-url', async () => {
  const { run } = createCliFixture();
  expect(await run(['serve', '--host', '0.0.0.0'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('--public-url'),
  });
});

it('refuses a --public-url that is not an HTTPS origin', async () => {
  const { run } = createCliFixture();
  for (const url of ['http://heed.example.test', 'https://example.test/heed', 'heed'])
    expect((await run(['serve', '--public-url', url])).stderr).toContain('--public-url must');
});

it("refuses an operator's token or an unknown token at login", async () => {
  const { daemonHost, remoteHost } = await createProxyFixture();
  expect((await remoteHost.run(['login'], { input: daemonHost.operator_token })).stderr).toContain(
    "not an agent's token",
  );
  const unknownToken = daemonHost.agent_token.replace(/.{8}$/, '00000000');
  expect((await remoteHost.run(['login'], { input: unknownToken })).stderr).toContain('does not know that token');
});

it('wakes a logged-in agent through the proxy, without a local daemon', async () => {
  const { daemonHost, remoteHost } = await createProxyFixture();
  expect((await remoteHost.run(['login'], { input: `\uFEFF${daemonHost.agent_token} \r\n` })).status).toBe(0);
  expect(await remoteHost.run(['watch', 'time', '--in', '3s', '--wait'])).toMatchObject({ status: 0 });
  expect(remoteHost.daemon()).toBeUndefined();
});

it("refuses a remote agent access to the daemon's files, ports and checkout", async () => {
  const { daemonHost, remoteHost } = await createProxyFixture();
  await remoteHost.run(['login'], { input: daemonHost.agent_token });
  const path = writeTestFile(join(daemonHost.project, 'flag'), 'x');
  const buildOpArguments = (name, body) => ['op', name, JSON.stringify(body)];
  for (const args of [
    ['watch', 'file', path],
    ['watch', 'git', daemonHost.project],
    ['watch', 'port', '3000'],
    buildOpArguments('flow.dry_run', { flow_id: 'file', version: 1, params: { path } }),
    ['flow', 'run', 'start', 'flow_ship_pr'],
  ])
    expect((await remoteHost.run(args)).stderr, args.join(' ')).toContain('this request is remote');
  expect((await daemonHost.run(['watch', 'file', path, '--wait'])).stdout).toContain('flag exists');
});

describe('behind a proxy that rewrites Host and adds no header', () => {
  const rewriteHost = (headers, upstreamUrl) => ({ ...headers, host: new URL(upstreamUrl).host });
  /** Simulates a plain HTTP client by forwarding only the Authorization header. */
  const keepOnlyToken = ({ authorization }) => ({ authorization });
  const readLocalKey = ({ home }) => readFileSync(join(home, 'local.key'), 'utf8').trim();
  const watchFile = ({ post, project }, token, headers) =>
    post(
      'flow.instantiate',
      { template: 'file', version: 1, params: { path: project }, expires_in: '1h' },
      token,
      headers,
    );

  it.each([
    ['with --public-url', keepOnlyToken, true],
    ['without --public-url', rewriteHost, false],
  ])("refuses a remote agent the daemon's files, %s", async (_title, rewriteHeaders, hasPublicUrl) => {
    const { daemonHost, remoteHost } = await createProxyFixture(rewriteHeaders, hasPublicUrl);
    await remoteHost.run(['login'], { input: daemonHost.agent_token });
    const { stderr } = await remoteHost.run(['watch', 'file', daemonHost.project]);
    expect(stderr).toContain('this request is remote');
  });

  it('refuses an agent that was added for another machine, without --public-url', async () => {
    const { daemonHost, remoteHost } = await createProxyFixture(keepOnlyToken, false);
    const { body } = await daemonHost.post(
      'principal.add',
      { name: 'laptop', role: 'agent' },
      daemonHost.operator_token,
    );
    await remoteHost.run(['login'], { input: body.token });
    const { stderr } = await remoteHost.run(['watch', 'file', daemonHost.project]);
    expect(stderr).toContain('this request is remote');
  });

  it('accepts a local REST caller only with the local key', async () => {
    const { daemonHost } = await createProxyFixture(rewriteHost);
    const getStatus = async (headers) => (await watchFile(daemonHost, daemonHost.agent_token, headers)).status;
    expect(await getStatus({})).toBe(403);
    expect(await getStatus({ 'x-heed-local-key': 'incorrect' })).toBe(403);
    expect(await getStatus({ 'x-heed-local-key': readLocalKey(daemonHost) })).toBe(200);
  });

  it("accepts the operator's Hub only when it was loaded from the daemon's own address", async () => {
    const { daemonHost, remoteHost } = await createProxyFixture(rewriteHost);
    const request = {
      template: 'file',
      version: 1,
      params: { path: daemonHost.project },
      expires_in: '1h',
      agent_id: daemonHost.agent_id,
    };
    const getStatus = async (origin) =>
      (await daemonHost.post('flow.instantiate', request, daemonHost.operator_token, { origin })).status;
    expect(await getStatus(daemonHost.url)).toBe(200);
    expect(await getStatus(remoteHost.env.HEED_URL)).toBe(403);
  });

  it('accepts a local MCP client over HTTP with the local key', async () => {
    const { daemonHost } = await createProxyFixture(rewriteHost);
    const client = await connectOverHttp(daemonHost, undefined, {
      'x-heed-local-key': readLocalKey(daemonHost),
    });
    const result = await client.callTool({
      name: 'watch_create',
      arguments: { template: 'file', params: { path: daemonHost.project } },
    });
    expect(result.content[0].text).toContain('exists');
  });

  it('accepts a local client that addresses the daemon as localhost', async () => {
    const { daemonHost } = await createProxyFixture(rewriteHost);
    const env = { HEED_URL: daemonHost.url.replace('127.0.0.1', 'localhost'), HEED_TOKEN: daemonHost.agent_token };
    expect((await daemonHost.run(['watch', 'file', '.', '--wait'], { env })).status).toBe(0);
  });
});
