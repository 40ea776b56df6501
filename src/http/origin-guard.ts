import type { IncomingHttpHeaders } from 'node:http';
import { isLoopback } from '../contract/locality.ts';
import { Refusal } from '../contract/refusal.ts';

export const isLoopbackHostHeader = (host: string): boolean => isLoopback(host.replace(/:\d+$/, ''));

/** The addresses at which the daemon is reachable. */
export interface ServerAddress {
  isLoopbackOnly: boolean;
  /** The URL of the TLS reverse proxy in front of the daemon. */
  publicUrl: URL | undefined;
}

/** Rejects cross-origin requests and DNS rebinding. */
export function assertAllowedOrigin(
  { host = '', origin }: IncomingHttpHeaders,
  { isLoopbackOnly, publicUrl }: ServerAddress,
): void {
  if (
    isLoopbackOnly &&
    !isLoopbackHostHeader(host) &&
    host.replace(/:\d+$/, '').toLowerCase() !== publicUrl?.hostname
  ) {
    throw new Refusal('not_permitted', "The Host header must be localhost or the host of the daemon's --public-url.");
  }
  const isSameOrigin =
    origin === publicUrl?.origin || (isLoopbackHostHeader(host) && origin?.replace(/^https?:\/\//, '') === host);
  if (origin !== undefined && !isSameOrigin) {
    throw new Refusal('not_permitted', 'Cross-origin requests to this daemon are not allowed.');
  }
}
