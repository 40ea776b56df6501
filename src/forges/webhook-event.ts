import { getWebhookCredentialName, type ForgeName } from '../contract/forges.ts';
import type { PublishedEvent } from '../contract/operations/events.ts';
import { Refusal } from '../contract/refusal.ts';
import { sha256 } from '../core/digest.ts';
import { isWithinNestingLimit, toJson, type Json } from '../core/json.ts';

const MAX_EVENT_BYTES = 64 * 1024;

export const createSignatureError = (forge: ForgeName): Refusal =>
  new Refusal(
    'unauthenticated',
    `The signature does not match the secret stored by \`heed credential set ${getWebhookCredentialName(forge)}\`.`,
  );

export function parsePayload(text: string): Json {
  try {
    return JSON.parse(text) as Json;
  } catch {
    throw new Refusal('invalid_params', 'The payload is not JSON.');
  }
}

interface Webhook {
  forge: ForgeName;
  name: string;
  delivery: string;
  body: string;
  document: Json;
  repo: string | undefined;
  action: string | undefined;
  /** Replaces a `document` that exceeds the limits of an event. */
  summary: Record<string, Json>;
}

export function buildWebhookEvent({
  forge,
  name,
  delivery,
  body,
  document,
  repo,
  action,
  summary,
}: Webhook): PublishedEvent {
  const isWithinLimits = isWithinNestingLimit(document) && Buffer.byteLength(toJson(document)) <= MAX_EVENT_BYTES;
  return {
    module: forge,
    name,
    version: 1,
    event_key: /^[\w-]{1,128}$/.test(delivery) ? delivery : sha256(body),
    headers: { ...(repo && { repo }), ...(action && { action }) },
    body: isWithinLimits ? document : { ...summary, truncated: true },
  };
}
