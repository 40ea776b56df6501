import type { IncomingMessage } from 'node:http';
import type { Caller } from '../contract/caller.ts';
import { isLoopback, LOCAL_KEY_HEADER } from '../contract/locality.ts';
import { isSameSecret } from '../core/digest.ts';
import { isLoopbackHostHeader, type ServerAddress } from './origin-guard.ts';

const PROXY_HEADERS = ['forwarded', 'x-forwarded-for', 'x-forwarded-host', 'x-forwarded-proto', 'x-real-ip', 'via'];

/** Secrets that are available only to a process that can read the daemon's home. */
export interface LocalSecrets {
  localKey: string;
  /** Whether `heed init` stored this token in the home for a project. */
  isProjectToken(token: string): boolean;
}

/**
 * A proxy on this host can make its requests identical to local ones, so the connection and the headers can only
 * show that a caller is remote. The local key proves that it is local. A daemon that serves no other host also
 * accepts the tokens that are not issued for other hosts: a project's, and that of the operator, who sets the bounds.
 */
export function isLocalRequest(
  { socket, headers }: IncomingMessage,
  { role, token }: Pick<Caller, 'role'> & { token: string | undefined },
  { publicUrl }: ServerAddress,
  secrets: LocalSecrets,
): boolean {
  const peerAddress = (socket.remoteAddress ?? '').replace(/^::ffff:/, '');
  if (!isLoopback(peerAddress) || !isLoopbackHostHeader(headers.host ?? '')) return false;
  if (PROXY_HEADERS.some((name) => name in headers)) return false;
  const presentedKey = headers[LOCAL_KEY_HEADER];
  if (typeof presentedKey === 'string') return isSameSecret(presentedKey, secrets.localKey);
  // A browser cannot read the key, but its Origin shows where the Hub was loaded from.
  if (role === 'operator') return !publicUrl || headers.origin === `http://${headers.host}`;
  return !publicUrl && role === 'agent' && token !== undefined && secrets.isProjectToken(token);
}
