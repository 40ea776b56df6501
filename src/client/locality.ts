import { isLoopback, LOCAL_KEY_HEADER } from '../contract/locality.ts';
import type { Home } from './home.ts';

/** Sends the local key only to the home's own daemon, and marks a request to another host as remote. */
export function getLocalityHeaders(home: Home, remoteUrl: string | undefined): Record<string, string> {
  if (remoteUrl !== undefined) {
    const url = URL.parse(remoteUrl);
    // The daemon does not serve TLS, so an https: URL is a proxy, which may not add this header itself.
    if (url?.protocol !== 'http:' || !isLoopback(url.hostname)) return { forwarded: 'for=unknown' };
    if (url.port !== URL.parse(home.readDaemonInfo()?.url ?? '')?.port) return {};
  }
  const localKey = home.readLocalKey();
  return localKey ? { [LOCAL_KEY_HEADER]: localKey } : {};
}
