import { createHmac } from 'node:crypto';
import * as z from 'zod';
import { eventName } from '../../contract/manifest.ts';
import type { PublishedEvent } from '../../contract/operations/events.ts';
import type { Input } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import { isSameSecret } from '../../core/digest.ts';
import { MINUTE, SECOND } from '../../core/duration.ts';
import { buildWebhookEvent, createSignatureError, parsePayload } from '../webhook-event.ts';

const SIGNING_TOKEN_PREFIX = 'whsec_';

/** Limits how long a signed request can be replayed. */
const TIMESTAMP_TOLERANCE_MS = 5 * MINUTE;

const payloadSchema = z.object({
  project: z.object({ path_with_namespace: z.string().max(256) }).optional(),
  object_attributes: z.object({ action: z.string().max(64).nullish() }).optional(),
});

/** A signing token signs each request as Standard Webhooks describes. Any other secret is sent as it is. */
function isAuthentic(
  { token, delivery, timestamp, signature, body }: Input<'hook.gitlab'>,
  secret: string,
  now: number,
): boolean {
  if (!secret.startsWith(SIGNING_TOKEN_PREFIX)) return isSameSecret(token, secret);
  const key = Buffer.from(secret.slice(SIGNING_TOKEN_PREFIX.length), 'base64');
  const expected = `v1,${createHmac('sha256', key).update(`${delivery}.${timestamp}.${body}`).digest('base64')}`;
  const isRecent = Math.abs(now - Number(timestamp) * SECOND) <= TIMESTAMP_TOLERANCE_MS;
  return isRecent && signature.split(' ').some((candidate) => isSameSecret(candidate, expected));
}

/** Verifies a webhook and converts it to an event. `Merge Request Hook` becomes `merge_request`. */
export function parseGitlabWebhook(
  hook: Input<'hook.gitlab'>,
  secret: string | undefined,
  now: number,
): PublishedEvent {
  if (!secret || !isAuthentic(hook, secret, now)) throw createSignatureError('gitlab');
  const { event, delivery, body } = hook;
  const document = parsePayload(body);
  const name = event
    .replace(/ Hook$/, '')
    .toLowerCase()
    .replaceAll(' ', '_');
  if (!eventName.safeParse(name).success)
    throw new Refusal('invalid_params', 'The header X-Gitlab-Event must name the event.');
  const { project, object_attributes } = payloadSchema.safeParse(document).data ?? {};
  const [repo, action] = [project?.path_with_namespace, object_attributes?.action ?? undefined];
  return buildWebhookEvent({
    forge: 'gitlab',
    name,
    delivery,
    body,
    document,
    repo,
    action,
    summary: { project: project ?? null },
  });
}
