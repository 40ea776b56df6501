import { createHmac } from 'node:crypto';
import { expect, it } from 'vitest';
import { parseGitlabWebhook } from './webhook.ts';

const NOW = Date.parse('2027-03-01T00:00:00Z');
const KEY = Buffer.alloc(32, 7);
const SIGNING_TOKEN = `whsec_${KEY.toString('base64')}`;
const BODY = JSON.stringify({
  project: { path_with_namespace: 'acme/tools/widget' },
  object_attributes: { action: 'merge' },
});
const HOOK = { event: 'Merge Request Hook', delivery: 'one', token: '', timestamp: '', signature: '', body: BODY };

function signHook(time) {
  const timestamp = String(time / 1000);
  const signature = createHmac('sha256', KEY).update(`one.${timestamp}.${BODY}`).digest('base64');
  return { ...HOOK, timestamp, signature: `v1,old v1,${signature}` };
}

it.each([
  ['its secret token', { ...HOOK, token: 'a shared secret' }, 'a shared secret'],
  ['a signature', signHook(NOW), SIGNING_TOKEN],
])('converts a webhook with %s to an event', (_description, hook, secret) => {
  expect(parseGitlabWebhook(hook, secret, NOW)).toMatchObject({
    module: 'gitlab',
    name: 'merge_request',
    event_key: 'one',
    headers: { repo: 'acme/tools/widget', action: 'merge' },
  });
});

it.each([
  ['no configured secret', HOOK, undefined],
  ['another token', { ...HOOK, token: 'another secret' }, 'a shared secret'],
  ['no signature', HOOK, SIGNING_TOKEN],
  ['a changed body', { ...signHook(NOW), body: '{}' }, SIGNING_TOKEN],
  ['a signature that is ten minutes old', signHook(NOW - 600_000), SIGNING_TOKEN],
])('refuses a webhook with %s', (_description, hook, secret) => {
  expect(() => parseGitlabWebhook(hook, secret, NOW)).toThrow('gitlab-webhook');
});
