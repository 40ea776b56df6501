import { getErrorCode } from '../core/errors.ts';
import type { Home } from './home.ts';
import { sendHttpRequest, type Transport } from './request.ts';
import { isNetworkDenied, isSandboxed } from './sandbox.ts';

/** Returns the transport to the daemon of `home`: HTTP, or the spool if a sandbox prevents the connection. */
export function createHomeTransport(home: Home): Transport {
  return async (url, request) => {
    try {
      return await sendHttpRequest(url, request);
    } catch (error) {
      // A sandbox with its own network namespace has a loopback interface on which the daemon does not listen.
      const isBlocked = isNetworkDenied(error) || (getErrorCode(error) === 'ECONNREFUSED' && isSandboxed(home));
      if (!isBlocked) throw error;
      return (await import('./spool/send-request.ts')).sendSpoolRequest(home, url, request);
    }
  };
}
