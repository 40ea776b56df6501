import { once } from 'node:events';
import { get } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { operations } from '../../src/contract/operations/index.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';

it('serves an operation', async () => {
  const { post, agent_token, project } = await createInProcessCliFixture();
  const watchRequest = { template: 'file', version: 1, params: { path: `${project}/x` }, expires_in: '1h' };
  expect(await post('flow.instantiate', watchRequest, agent_token)).toMatchObject({ status: 200, body: { new: true } });
});

it('refuses with an error code and the matching HTTP status', async () => {
  const { post, agent_token, project, url } = await createInProcessCliFixture();
  const watchRequest = { template: 'file', version: 1, params: { path: `${project}/x` }, expires_in: '1h' };
  for (const [name, body, token, headers, expected] of [
    ['flow.list', {}, undefined, {}, '401 unauthenticated'],
    ['flow.list', {}, `${agent_token}0`, {}, '401 unauthenticated'],
    ['flow.list', {}, agent_token, { origin: 'http://elsewhere.test' }, '403 not_permitted'],
    ['package.approve', {}, agent_token, {}, '403 not_permitted'],
    ['constructor', {}, agent_token, {}, '404 not_found'],
    ['flow.list', '{"limit":', agent_token, {}, '400 invalid_params'],
    ['flow.list', { limt: 1 }, agent_token, {}, '400 invalid_params'],
    ['flow.list', Buffer.of(0xff), agent_token, {}, '400 invalid_params'],
    ['flow.instantiate', { ...watchRequest, version: 9 }, agent_token, {}, '404 package_unknown'],
    [
      'flow.instantiate',
      JSON.stringify(watchRequest).replace(`"${project}/x"`, '['.repeat(1e5) + ']'.repeat(1e5)),
      agent_token,
      {},
      '400 param_out_of_bounds',
    ],
    ['flow.list', {}, agent_token, { origin: url }, '200 undefined'],
  ]) {
    const reply = await post(name, body, token, headers);
    expect(`${name} ${reply.status} ${reply.body.code}`).toBe(`${name} ${expected}`);
  }
});

/** Sends the headers of a request, and no body. */
const getStatus = (url, options) =>
  new Promise((resolve) =>
    get(url, options, (response) => resolve(response.destroy().statusCode)).on('error', resolve),
  );

it('refuses a foreign Host header', async () => {
  const { url } = await createInProcessCliFixture();
  expect(await getStatus(`${url}/healthz`, { headers: { host: 'rebound.test' } })).toBe(403);
});

it.each([
  ['ops/flow.list', 8],
  ['hooks/gitlab', 25],
])('refuses an oversized body for %s before reading it, and names the limit', async (route, limitMib) => {
  const { url, agent_token } = await createInProcessCliFixture();
  const headers = {
    authorization: `Bearer ${agent_token}`,
    'content-type': 'application/json',
    'content-length': (limitMib << 20) + 1,
  };
  const [response] = await once(get(`${url}/api/v1/${route}`, { method: 'POST', headers }), 'response');
  expect(response.statusCode).toBe(413);
  expect(await json(response)).toEqual({ code: 'too_large', message: `A request may be at most ${limitMib} MiB.` });
});

it('describes every operation in OpenAPI', async () => {
  const { url } = await createInProcessCliFixture();
  const { paths } = await (await fetch(`${url}/api/v1/openapi.json`)).json();
  expect(Object.values(paths).flatMap(({ post }) => post?.operationId ?? [])).toEqual(Object.keys(operations));
  expect(paths['/api/v1/ops/flow.instantiate'].post.requestBody.content['application/json'].schema.required).toEqual([
    'template',
    'version',
    'expires_in',
  ]);
});
