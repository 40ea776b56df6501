// The spool carries HTTP requests as files, for a client whose sandbox denies sockets. See docs/sandbox.md.
import { lstatSync } from 'node:fs';
import { decryptSecret, encryptSecret } from '../../access/secrets.ts';
import { isAgentToken } from '../../contract/caller.ts';
import { sha256 } from '../../core/digest.ts';
import type { Home } from '../home.ts';

/** In the home, which a sandbox can read and cannot write, so no sandboxed process can forge a response. */
export const RESPONSE_DIRECTORY = 'spool';
/** Contains the path of the request directory, which is different for each run of the daemon. */
export const POINTER_FILE = `${RESPONSE_DIRECTORY}/request-directory`;
/** Not `tmpdir()`, because a sandbox may have another `TMPDIR` than the daemon. */
export const REQUEST_DIRECTORY_PREFIX = '/tmp/heed-spool-';

/** The client updates its request file's modification time at this interval, until it has read the response. */
export const HEARTBEAT_INTERVAL_MS = 500;

export interface SpoolRequest {
  path: string;
  headers: Record<string, string>;
  body?: string | undefined;
}

const KEY_PURPOSE = 'spool request';

function deriveKey(home: Home): Buffer {
  const localKey = home.readLocalKey();
  if (!localKey) throw new Error(`${home.getPath('local.key')} is missing`);
  return Buffer.from(sha256(`${KEY_PURPOSE} ${localKey}`), 'hex');
}

/** Only a process that can read the home can read or create a request. A random nonce makes each result unique. */
export const encryptRequest = (home: Home, request: SpoolRequest): string =>
  encryptSecret(deriveKey(home), KEY_PURPOSE, JSON.stringify(request));

export const decryptRequest = (home: Home, text: string): unknown =>
  JSON.parse(decryptSecret(deriveKey(home), KEY_PURPOSE, text) ?? 'null');

/** The name of a request's file and of its response's file. An altered request cannot produce the original's response. */
export const computeRequestId = (requestText: string): string => sha256(requestText);

export const isRequestId = (name: string): boolean => /^[\da-f]{64}$/.test(name);

const OPERATION_PATH_PATTERN = /^\/api\/v1\/ops\/[a-z][a-z_.]*$/;
/** What `heed status` and `heed doctor` request without a token. */
const GUEST_PATHS = new Set(['/healthz', '/api/v1/ops/whoami', '/api/v1/ops/package.upgrade_status']);

/** Any sandbox that can read the home can decrypt a request, so one must never hold a person's token or passphrase. */
export function isAllowedInSpool({ path, headers: { authorization } }: SpoolRequest): boolean {
  if (authorization === undefined) return GUEST_PATHS.has(path);
  return OPERATION_PATH_PATTERN.test(path) && isAgentToken(authorization.replace(/^Bearer /, ''));
}

/** Returns undefined unless the directory is private. After a deletion, any user can create one of the same name. */
export function findRequestDirectory(home: Home): string | undefined {
  const directory = home.read(POINTER_FILE);
  const stats = directory ? lstatSync(directory, { throwIfNoEntry: false }) : undefined;
  return stats?.isDirectory() && stats.uid === process.getuid?.() && (stats.mode & 0o077) === 0 ? directory : undefined;
}
