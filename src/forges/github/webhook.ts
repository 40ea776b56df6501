import { createHmac } from 'node:crypto';
import * as z from 'zod';
import { eventName } from '../../contract/manifest.ts';
import type { PublishedEvent } from '../../contract/operations/events.ts';
import type { Input } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import { isSameSecret } from '../../core/digest.ts';
import { buildWebhookEvent, createSignatureError, parsePayload } from '../webhook-event.ts';

const payloadSchema = z.object({
  action: z.string().max(64).optional(),
  repository: z.object({ full_name: z.string().max(256) }).optional(),
});

/** Verifies a webhook and converts it to an event. */
export function parseGithubWebhook(
  { event, delivery, signature, body }: Input<'hook.github'>,
  secret: string | undefined,
): PublishedEvent {
  if (!secret || !isSameSecret(signature, `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`))
    throw createSignatureError('github');
  // GitHub's default content type is a form with one field.
  const document = parsePayload(body.startsWith('payload=') ? (new URLSearchParams(body).get('payload') ?? '') : body);
  if (!eventName.safeParse(event).success)
    throw new Refusal('invalid_params', 'The header X-GitHub-Event must name the event.');
  const { action, repository } = payloadSchema.safeParse(document).data ?? {};
  const summary = { action: action ?? null, repository: repository ?? null };
  return buildWebhookEvent({
    forge: 'github',
    name: event,
    delivery,
    body,
    document,
    repo: repository?.full_name,
    action,
    summary,
  });
}
