import { signal } from '@preact/signals';
import type { Call } from '../../src/contract/operations/index.ts';
import { isRefusal, Refusal, type RefusalBody } from '../../src/contract/refusal.ts';

const CSRF_STORAGE_KEY = 'heed.csrf';
const MARK_STORAGE_KEY = 'heed.mark';
export const USER_STORAGE_KEY = 'heed.user';
const LONG_POLL_TIMEOUT_MS = 25_000;
const RETRY_DELAY_MS = 1500;

/** Throttles page reloads, because a busy daemon's state changes continuously. */
const MIN_POLL_INTERVAL_MS = 400;

/** A hidden tab still needs the count in its title. */
const HIDDEN_POLL_INTERVAL_MS = 15_000;

/** The half of the sign-in token that is not in the cookie. It differs for each sign-in. */
export const csrfToken = signal(localStorage.getItem(CSRF_STORAGE_KEY));
// Tabs share the cookie, so a sign-in or sign-out in one applies to all.
addEventListener('storage', () => (csrfToken.value = localStorage.getItem(CSRF_STORAGE_KEY)));

export const isConnected = signal(true);

/** Incremented whenever the displayed data may have changed. */
export const revision = signal(0);
export const invalidateData = (): void => {
  revision.value += 1;
};

async function postJson(path: string, body: unknown, headers: Record<string, string> = {}): Promise<unknown> {
  const response = await fetch(`/api/v1/${path}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
  }).catch(() => undefined);
  const reply = (await response?.json().catch(() => undefined)) as Partial<RefusalBody> | undefined;
  if (response?.ok && reply) return reply;
  if (reply?.code && reply.message) throw new Refusal(reply.code, reply.message, reply.detail);
  // A proxy in front of a stopped daemon replies with its own error page.
  isConnected.value = false;
  throw new Refusal('daemon_unavailable', 'Heed cannot be reached.');
}

function saveCsrfToken(token: string | null): void {
  sessionStorage.removeItem(USER_STORAGE_KEY);
  if (token === null) localStorage.removeItem(CSRF_STORAGE_KEY);
  else localStorage.setItem(CSRF_STORAGE_KEY, token);
  csrfToken.value = token;
}

export const callOperation: Call = async (name, request) => {
  const sentToken = localStorage.getItem(CSRF_STORAGE_KEY);
  try {
    return (await postJson(`ops/${name}`, request, { 'x-heed-csrf': sentToken ?? '' })) as never;
  } catch (error) {
    // A late reply to a request of an earlier sign-in must not end the current one.
    if (isRefusal(error, 'unauthenticated') && sentToken === localStorage.getItem(CSRF_STORAGE_KEY))
      saveCsrfToken(null);
    throw error;
  }
};

export async function signIn(secret: string, name: string): Promise<void> {
  const { csrf } = (await postJson('sign-in', { secret, name: name.trim() || undefined })) as { csrf: string };
  saveCsrfToken(csrf);
  isConnected.value = true;
}

/** With `all`, also ends the user's sign-ins in other browsers. */
export async function signOut({ all }: { all: boolean }): Promise<void> {
  await callOperation('hub.sign_out', { all });
  saveCsrfToken(null);
}

/** Resolves after `durationMs`, or earlier when the tab is shown or hidden. */
function waitForNextPoll(durationMs: number): Promise<unknown> {
  const listenerScope = new AbortController();
  return new Promise((resolve) => {
    setTimeout(resolve, durationMs);
    document.addEventListener('visibilitychange', resolve, { signal: listenerScope.signal });
  }).finally(() => listenerScope.abort());
}

/** Long-polls for changes. A hidden tab holds no request open, because a browser allows six connections per origin. */
export async function pollChanges(): Promise<never> {
  for (;;) {
    await waitForNextPoll(document.hidden ? HIDDEN_POLL_INTERVAL_MS : MIN_POLL_INTERVAL_MS);
    if (csrfToken.value === null) continue;
    try {
      const timeout_ms = isConnected.value && !document.hidden ? LONG_POLL_TIMEOUT_MS : 0;
      // The mark outlives a reload, so that the first poll does not load all of an unchanged page again.
      const after = sessionStorage.getItem(MARK_STORAGE_KEY) ?? undefined;
      sessionStorage.setItem(MARK_STORAGE_KEY, (await callOperation('changes.wait', { after, timeout_ms })).mark);
      isConnected.value = true;
      // Also without a change, since some states, such as a stalled run, depend on the time.
      invalidateData();
    } catch (error) {
      isConnected.value = isRefusal(error, 'unauthenticated');
      if (!isConnected.value) await waitForNextPoll(RETRY_DELAY_MS);
    }
  }
}
