import type { WebReply, WebRequest } from '../../contract/web.ts';
import type { CheckScope } from '../scope.ts';

export const MAX_REDIRECTS = 5;
const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);

/** A header is decoded as Latin-1, but servers send a path's UTF-8 bytes unescaped. */
const escapeHighBytes = (location: string | undefined): string | undefined =>
  location?.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);

export const getRedirectLocation = ({ status, headers }: WebReply): string | undefined =>
  REDIRECT_STATUSES.has(status) ? escapeHighBytes(headers['location']) : undefined;

/** Sends `request`, and records it so that a change to its response triggers a check. */
export async function fetchAndObserve(scope: CheckScope, request: WebRequest): Promise<WebReply> {
  // If this request fails, the placeholder fingerprint makes the next successful probe count as a change.
  scope.observe({ kind: 'url', request, fingerprint: 'unread' });
  const reply = await scope.io.fetch(request);
  scope.observe({ kind: 'url', request, fingerprint: reply.fingerprint });
  return reply;
}
