import { gunzipSync } from 'node:zlib';
import fastify from 'fastify';
import { expect, it, onTestFinished } from 'vitest';
import { BUILD } from '../core/installation.ts';
import { addHubRoutes } from './hub-routes.ts';

function createHubServer() {
  const app = fastify();
  addHubRoutes(app, { 'hub.sign_in': async () => ({ token: `first${'x'.repeat(24)}`, expires_at: 1 }) });
  onTestFinished(() => app.close());
  return app;
}

it('serves the page and its assets gzipped on request, and lets a browser cache only the assets', async () => {
  const app = createHubServer();
  const page = await app.inject({ url: '/hub/watches' });
  const assetUrls = page.body.match(/\/hub\/[^"]+/g);

  const responses = [];
  for (const url of ['/hub/watches', ...assetUrls]) {
    const { headers, rawPayload } = await app.inject({ url, headers: { 'accept-encoding': 'gzip' } });
    expect(gunzipSync(rawPayload).toString()).toBe((await app.inject({ url })).body);
    responses.push([headers['content-type'].split(';')[0], headers['content-encoding'], headers['cache-control']]);
  }

  expect(responses).toEqual([
    ['text/html', 'gzip', 'no-cache'],
    ...['image/svg+xml', 'text/css', 'text/javascript'].map((type) => [type, 'gzip', 'max-age=31536000, immutable']),
  ]);
});

it.each([
  ['http://localhost:7000', []],
  ['https://localhost:7000', ['Secure']],
])('sets the sign-in cookie attributes for origin %s', async (origin, extraAttributes) => {
  const { headers } = await createHubServer().inject({
    method: 'POST',
    url: '/api/v1/sign-in',
    headers: { host: 'localhost:7000', origin },
    body: { secret: 'secret' },
  });
  const expected = ['heed_7000=first', 'Path=/api', 'HttpOnly', 'SameSite=Strict', 'Max-Age=43200', ...extraAttributes];
  expect(headers['set-cookie'].split('; ').toSorted()).toEqual(expected.toSorted());
});

it('lets a browser cache a chunk, and does not serve the page in place of a chunk of another build', async () => {
  const app = createHubServer();
  const chunkPath = BUILD.files.find((path) => /^hub\/settings-.*\.js$/.test(path));

  const chunk = await app.inject({ url: `/${chunkPath}` });
  const staleChunk = await app.inject({ url: '/hub/settings-00000000.js' });

  expect(chunk.headers).toMatchObject({
    'content-type': 'text/javascript; charset=utf-8',
    'cache-control': 'max-age=31536000, immutable',
  });
  expect(staleChunk.json()).toMatchObject({ code: 'not_found' });
});

it.each([
  ['', ['overview']],
  ['procedures/default/flow_release', ['procedures']],
  ['procedures/default/flow_release/edit', ['procedures', 'editor']],
  ['constructor', []],
])('preloads only the chunks that /hub/%s needs', async (path, expected) => {
  const { headers } = await createHubServer().inject({ url: `/hub/${path}` });

  expect(String(headers.link).match(/overview|procedures|editor/g) ?? []).toEqual(expected);
});
