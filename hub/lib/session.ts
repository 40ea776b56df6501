import { signal } from '@preact/signals';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import type { OperationName, Reply } from '../../src/contract/operations/index.ts';
import { callOperation, csrfToken, USER_STORAGE_KEY } from './api.ts';
import { useLoad } from './load.ts';

type CurrentUser = Reply<'whoami'> & Reply<'operation.list'>;

/** Defined whenever a page is rendered. */
export const currentUser = signal<CurrentUser | undefined>(undefined);

/** Whether the daemon lets the user's role call `name`. It may still reject the call for a particular subject. */
export const canCall = (name: OperationName): boolean => currentUser.value?.operations.includes(name) ?? false;

async function loadCurrentUser(): Promise<CurrentUser> {
  const [principal, permissions] = await Promise.all([
    callOperation('whoami', {}),
    callOperation('operation.list', {}),
  ]);
  return { ...principal, ...permissions };
}

/** Returns the user that this tab last loaded, if that was with the current sign-in. */
function readCachedUser(): CurrentUser | undefined {
  const entry = JSON.parse(sessionStorage.getItem(USER_STORAGE_KEY) ?? '{}') as { token?: string; user?: CurrentUser };
  return entry.token === csrfToken.peek() ? entry.user : undefined;
}

/**
 * Keeps `currentUser` set while the calling component is mounted, and returns the error of a failed load. Until the
 * daemon replies, it uses the cached user, so that a page can send its own requests at once.
 */
export function useCurrentUserLoader(): string | undefined {
  const cachedUser = useMemo(readCachedUser, []);
  const { data: user = cachedUser, error } = useLoad('current user', loadCurrentUser, { isLive: false });
  const cacheEntry = JSON.stringify({ token: csrfToken.peek(), user });
  useLayoutEffect(() => {
    currentUser.value = user;
    sessionStorage.setItem(USER_STORAGE_KEY, cacheEntry);
    return () => void (currentUser.value = undefined);
  }, [cacheEntry]);
  return error;
}
