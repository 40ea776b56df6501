import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { getErrorCode } from '../../core/errors.ts';

/** A server that binds `localhost` listens on either address, depending on the host. */
export const LOOPBACK_ADDRESSES = ['127.0.0.1', '::1'];

const CONNECT_TIMEOUT_MS = 2000;

/** `ECONNREFUSED` means that the port is closed. The other codes mean that the host lacks the address. */
const NOT_LISTENING_CODES = new Set(['ECONNREFUSED', 'EADDRNOTAVAIL', 'EAFNOSUPPORT', 'ENETUNREACH']);

/** `timeout` means that the listener's backlog is full. */
export async function openConnection(host: string, port: number): Promise<Socket | 'refused' | 'dropped' | 'timeout'> {
  const socket = connect({ host, port }).on('error', () => undefined);
  const timer = setTimeout(() => socket.destroy(Object.assign(new Error(), { code: 'ETIMEDOUT' })), CONNECT_TIMEOUT_MS);
  try {
    await once(socket, 'connect');
  } catch (error) {
    const code = getErrorCode(error) ?? '';
    if (code === 'ETIMEDOUT') return 'timeout';
    if (code === 'ECONNRESET') return 'dropped';
    if (NOT_LISTENING_CODES.has(code)) return 'refused';
    throw error;
  } finally {
    clearTimeout(timer);
  }
  if (socket.localPort !== port) return socket;
  // A TCP socket connects to itself if its ephemeral port equals `port`.
  socket.resetAndDestroy();
  return 'refused';
}

export async function isPortRefused(port: number): Promise<boolean> {
  for (const address of LOOPBACK_ADDRESSES) {
    const connection = await openConnection(address, port);
    if (typeof connection !== 'string') connection.destroy();
    if (connection !== 'refused') return false;
  }
  return true;
}
