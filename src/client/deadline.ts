import type { OperationName } from '../contract/operations/index.ts';
import { Refusal } from '../contract/refusal.ts';
import { DAY, MINUTE, SECOND } from '../core/duration.ts';
import { isRecord } from '../core/json.ts';
import { requestJson, type JsonRequest } from './request.ts';

const HEALTH_TIMEOUT_MS = 5 * SECOND;
/** How long a reply may take, in addition to the time that the request asks the daemon to wait. */
const REPLY_TIMEOUT_MS = 15 * SECOND;
const MAX_OPERATION_MS = 5 * MINUTE;

/** These operations run a script, whose own timeout can be a day. */
const CHECK_OPERATIONS = new Set<OperationName>(['flow.check', 'flow.dry_run']);

function createTimeoutError(url: string, hint = ''): Refusal {
  const message = `The daemon at ${url} is not responding. If it is suspended or hung, \`heed stop\` on its host ends it.`;
  return new Refusal('daemon_unavailable', `${message} ${hint}`.trimEnd(), { timed_out: true });
}

export const isTimeoutError = (error: unknown): error is Refusal =>
  error instanceof Refusal && error.detail?.['timed_out'] === true;

export async function requestHealth(
  url: string,
  { signal, transport }: Pick<JsonRequest, 'signal' | 'transport'> = {},
): Promise<{ pid: number; version: string }> {
  const timeout = AbortSignal.timeout(HEALTH_TIMEOUT_MS);
  try {
    const health = await requestJson(`${url}/healthz`, {
      signal: AbortSignal.any(signal ? [signal, timeout] : [timeout]),
      transport,
    });
    return health as { pid: number; version: string };
  } catch (error) {
    throw timeout.aborted ? createTimeoutError(url) : error;
  }
}

/** How long a long poll asks the daemon to hold the request. Undefined for any other request. */
function getPollDurationMs(name: OperationName, body: unknown): number | undefined {
  if (name === 'command.hold') return MINUTE;
  const durationMs = isRecord(body) ? (body['timeout_ms'] ?? body['wait_ms']) : undefined;
  return typeof durationMs === 'number' && durationMs > 0 ? Math.min(durationMs, DAY) : undefined;
}

/**
 * Calls an operation with a deadline. A long poll's deadline is fixed. Other operations can legitimately be slow, so
 * their deadline is extended while the daemon responds to health checks.
 */
export async function requestOperation(url: string, name: OperationName, request: JsonRequest): Promise<unknown> {
  const pollDurationMs = getPollDurationMs(name, request.body);
  const extendUntil = performance.now() + MAX_OPERATION_MS + (CHECK_OPERATIONS.has(name) ? DAY : 0);
  const timeout = new AbortController();
  const completion = new AbortController();
  const extendOrAbort = (): void => {
    if (pollDurationMs !== undefined || performance.now() > extendUntil) return timeout.abort();
    requestHealth(url, { signal: completion.signal, transport: request.transport }).then(
      () => timer.refresh(),
      () => timeout.abort(),
    );
  };
  const timer = setTimeout(extendOrAbort, (pollDurationMs ?? 0) + REPLY_TIMEOUT_MS);
  const signal = request.signal ? AbortSignal.any([request.signal, timeout.signal]) : timeout.signal;
  try {
    return await requestJson(`${url}/api/v1/ops/${encodeURIComponent(name)}`, { ...request, signal });
  } catch (error) {
    throw timeout.signal.aborted ? createTimeoutError(url, `The request ${name} may still take effect.`) : error;
  } finally {
    clearTimeout(timer);
    completion.abort();
  }
}
