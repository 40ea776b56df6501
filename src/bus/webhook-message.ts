import { createHmac } from 'node:crypto';
import { unescape } from 'node:querystring';
import type { NOTIFY_FORMATS } from '../contract/operations/notify.ts';
import type { PersonNotice } from '../contract/person-notice.ts';
import { SECOND } from '../core/duration.ts';
import { toJson } from '../core/json.ts';
import { escapeControlCharacters } from '../core/text.ts';

export interface Webhook {
  url: string;
  format: (typeof NOTIFY_FORMATS)[number];
  secret: string;
}

/** ntfy turns a message of 4,096 bytes into an attachment. */
const MAX_NTFY_BYTES = 4000;

export function detectWebhookFormat(url: string): Webhook['format'] {
  const { hostname } = new URL(url);
  return hostname === 'hooks.slack.com' ? 'slack' : /(^|\.)ntfy\./.test(hostname) ? 'ntfy' : 'json';
}

/** Slack reads `<…>` as a mention or a link. */
const escapeSlackText = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Builds a request signed according to the Standard Webhooks specification. */
export function buildWebhookRequest(
  { url, format, secret }: Webhook,
  id: string,
  message: PersonNotice,
  createdAt: number,
  now: number,
) {
  const text = escapeControlCharacters([message.title, message.body].filter(Boolean).join('\n'));
  const body = {
    json: () => toJson({ id, ...message, at: createdAt, text: escapeSlackText(text) }),
    slack: () => toJson({ text: escapeSlackText(text), mrkdwn: false, unfurl_links: false, unfurl_media: false }),
    ntfy: () => text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(MAX_NTFY_BYTES)).read),
  }[format]();
  const timestamp = String(Math.floor(now / SECOND));
  const signature = createHmac('sha256', Buffer.from(secret.slice('whsec_'.length), 'base64'))
    .update(`${id}.${timestamp}.${body}`)
    .digest('base64');
  const contentType = format === 'ntfy' ? 'text/plain; charset=utf-8' : 'application/json';
  const { username, password } = new URL(url);
  const basicCredentials = Buffer.from(unescape(`${username}:${password}`)).toString('base64');
  return {
    body,
    headers: {
      ...((username || password) && { authorization: `Basic ${basicCredentials}` }),
      'content-type': contentType,
      'webhook-id': id,
      'webhook-timestamp': timestamp,
      'webhook-signature': `v1,${signature}`,
    },
  };
}
