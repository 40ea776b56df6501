import { existsSync, rmSync, lutimesSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../core/duration.ts';
import { isPermissionError, skipIfFileMissing } from '../../core/errors.ts';
import { isLockHeld } from '../../core/file-lock.ts';
import { replaceFile } from '../../core/write-file.ts';
import type { Home } from '../home.ts';
import type { RawRequest, RawResponse } from '../request.ts';
import { createSandboxRefusal, NETWORK_HINT, WRITE_HINT } from '../sandbox.ts';
import {
  computeRequestId,
  encryptRequest,
  findRequestDirectory,
  HEARTBEAT_INTERVAL_MS,
  isAllowedInSpool,
  RESPONSE_DIRECTORY,
  type SpoolRequest,
} from './protocol.ts';

/** Covers a daemon that is starting, or replacing a deleted directory. Shorter than the timeout of a health check. */
const DIRECTORY_TIMEOUT_MS = 3 * SECOND;
const MIN_POLL_INTERVAL_MS = 2;
const MAX_POLL_INTERVAL_MS = 100;

/** Has the code of the equivalent socket error, so that callers handle both transports alike. */
const createConnectionError = (code: 'ECONNREFUSED' | 'ECONNRESET', message: string): Error =>
  Object.assign(new Error(message), { code });

const isDaemonRunning = (home: Home): boolean => isLockHeld(home.getPath('daemon.lock'));

async function waitForRequestDirectory(home: Home, signal: AbortSignal | undefined): Promise<string> {
  const deadline = performance.now() + DIRECTORY_TIMEOUT_MS;
  while (isDaemonRunning(home)) {
    const directory = findRequestDirectory(home);
    if (directory) return directory;
    if (performance.now() > deadline)
      throw createSandboxRefusal(
        'daemon_unavailable',
        `This sandbox denies the network, and the daemon has no request directory that is visible in its /tmp. ${NETWORK_HINT}`,
      );
    await sleep(MAX_POLL_INTERVAL_MS, undefined, { signal });
  }
  throw createConnectionError('ECONNREFUSED', 'it is not running');
}

function writeRequestFile(path: string, text: string): void {
  try {
    replaceFile(path, text, { mode: 0o600 });
  } catch (error) {
    if (!isPermissionError(error)) throw error;
    throw createSandboxRefusal(
      'not_permitted',
      `This sandbox denies both the network and writes to /tmp, so the daemon cannot be reached. ${WRITE_HINT}`,
    );
  }
}

async function waitForResponse(
  home: Home,
  id: string,
  requestPath: string,
  signal?: AbortSignal,
): Promise<RawResponse> {
  const startedAt = performance.now();
  for (let heartbeatAt = startedAt; ;) {
    const now = performance.now();
    // Evaluated first, because a daemon that stops writes its last responses before it deletes the requests.
    let isConnected = existsSync(requestPath);
    if (now - heartbeatAt >= HEARTBEAT_INTERVAL_MS) {
      heartbeatAt = now;
      skipIfFileMissing(() => lutimesSync(requestPath, new Date(), new Date()));
      isConnected &&= isDaemonRunning(home);
    }
    const responseText = home.read(`${RESPONSE_DIRECTORY}/${id}`);
    if (responseText) return JSON.parse(responseText) as RawResponse;
    if (!isConnected) throw createConnectionError('ECONNRESET', 'the request ended without a response');
    const intervalMs = Math.min(MIN_POLL_INTERVAL_MS + (now - startedAt) / 10, MAX_POLL_INTERVAL_MS);
    await sleep(intervalMs, undefined, { signal });
  }
}

/** Sends a request to the daemon of `home` through files. Only the path of `url` is used. */
export async function sendSpoolRequest(
  home: Home,
  url: string,
  { headers, body, signal }: RawRequest,
): Promise<RawResponse> {
  const request: SpoolRequest = { path: new URL(url).pathname, headers, body };
  if (!isAllowedInSpool(request))
    throw createSandboxRefusal(
      'not_permitted',
      "This sandbox denies the network, so only an agent's requests reach the daemon. A person runs this command in their own terminal.",
    );
  const text = encryptRequest(home, request);
  const id = computeRequestId(text);
  const requestPath = join(await waitForRequestDirectory(home, signal), id);
  signal?.throwIfAborted();
  writeRequestFile(requestPath, text);
  try {
    return await waitForResponse(home, id, requestPath, signal);
  } finally {
    // The daemon then cancels the request, or deletes its response.
    rmSync(requestPath, { force: true });
  }
}
