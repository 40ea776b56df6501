import { expect, it } from 'vitest';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';

it('refuses a malformed URL or content type with a documented code', async () => {
  const { url, agent_token } = await createInProcessCliFixture();

  for (const [path, contentType, expectedMessage] of [
    ['ops/%zz', 'application/json', 'not a valid url'],
    [`ops/${'a'.repeat(200)}`, 'application/json', 'max param length'],
    ['ops/whoami', 'json', 'The Content-Type header is malformed'],
  ]) {
    const headers = { authorization: `Bearer ${agent_token}`, 'content-type': contentType };
    const response = await fetch(`${url}/api/v1/${path}`, { method: 'POST', headers, body: '{}' });
    expect(response.status).toBe(400);
    expect(await response.json()).toEqual({
      code: 'invalid_params',
      message: expect.stringContaining(expectedMessage),
    });
  }
});

it("accepts a sign-in cookie among other servers' malformed and large cookies", async () => {
  const { url, operator_token } = await createInProcessCliFixture();
  const signIn = await fetch(`${url}/api/v1/sign-in`, {
    method: 'POST',
    body: JSON.stringify({ secret: operator_token }),
  });
  const largeCookies = Array.from({ length: 40 }, (_, index) => `session${index}=${'x'.repeat(4000)}`);
  const cookies = ['a=%E0%A', 'b', 'c="d', ...largeCookies, signIn.headers.get('set-cookie').split(';')[0]];
  const headers = { cookie: cookies.join('; '), 'x-heed-csrf': (await signIn.json()).csrf };

  const response = await fetch(`${url}/api/v1/ops/whoami`, { method: 'POST', headers });

  expect(await response.json()).toMatchObject({ role: 'operator' });
});

it("delivers every digit of a 64-bit integer in an event's body", async () => {
  const { url, agent_token, json } = await createInProcessCliFixture();
  const body = '{"id":9007199254740993}';
  await json(['emit', 'command', '--body', body]);
  await fetch(`${url}/api/v1/ops/event.publish`, {
    method: 'POST',
    headers: { authorization: `Bearer ${agent_token}` },
    body: `{"events":[{"module":"agent","name":"request","version":1,"event_key":"key","body":${body}}]}`,
  });

  for (const name of ['command', 'request'])
    expect(JSON.stringify(await json(['watch', 'event', name, '--wait']))).toContain('9007199254740993');
});
