/** A single request, without following redirects. `credential` is a name, never the secret. */
export interface WebRequest {
  url: string;
  /** Only Heed's own GraphQL queries use POST. One is not sent without its credential. */
  method: 'GET' | 'HEAD' | 'POST';
  headers: Record<string, string>;
  body?: string;
  credential?: string;
  /** The path that the credential was granted for. After a redirect within a host, it is the first one. */
  grantedPath?: string;
  /** The maximum age of a cached response. */
  probeMs?: number;
  /** Part of the cache key, and is not sent. */
  revision?: string;
  /** For a job's log, which does not change: only the end of a large body is kept, and no check bypasses the cache. */
  download?: { timeoutMs: number };
  /** The script is waiting for the host to recover, so failures do not cause backoff. */
  expectDown?: boolean;
}

export interface WebReply {
  status: number;
  headers: Record<string, string>;
  body: string;
  /** When the response was last fetched or revalidated. */
  readAt: number;
  /** How long the response is cached before it is fetched again. */
  periodMs: number;
  authenticated: boolean;
  /** Changes when the status or body does. */
  fingerprint: string;
}

/**
 * Compares whole segments, case-insensitively. Rejects `..` next to an encoded slash, which could escape the prefix on
 * the server.
 */
export function isUnderPrefix(path: string, prefixes: string[]): boolean {
  const matchesPrefix = (prefix: string): boolean =>
    `${path}/`.toLowerCase().startsWith(prefix.toLowerCase().replace(/\/?$/, '/'));
  return prefixes.some(matchesPrefix) && !/(%2f|%5c)(\.|%2e){2}|(\.|%2e){2}(%2f|%5c|;)/i.test(path);
}
