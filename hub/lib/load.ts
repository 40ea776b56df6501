import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { OperationName, Reply, Request } from '../../src/contract/operations/index.ts';
import { isRefusal } from '../../src/contract/refusal.ts';
import { getErrorMessage } from '../../src/core/errors.ts';
import { callOperation, revision } from './api.ts';

export interface LoadState<T> {
  data?: T | undefined;
  error?: string | undefined;
}

export interface LoadOptions {
  /** Reload after each change in the daemon. Otherwise, reload only until the daemon has replied once. */
  isLive?: boolean;
  /** Keep the data of the previous key until the new data arrives, so that a list does not flicker during a search. */
  keepsPreviousData?: boolean;
}

/**
 * Calls `load` on mount, when `key` changes, and after changes in the daemon. Calls for one key never overlap.
 * Results are compared as JSON.
 */
export function useLoad<T>(
  key: unknown,
  load: () => Promise<T>,
  { isLive = true, keepsPreviousData = false }: LoadOptions = {},
): LoadState<T> {
  const serializedKey = JSON.stringify(key);
  const [state, setState] = useState<LoadState<T> & { serializedKey?: string }>({});
  const latestLoad = useRef(load);
  latestLoad.current = load;
  // `useEffect` would send the request only after the next paint.
  useLayoutEffect(() => {
    let isActive = true;
    let isLoading = false;
    let serializedResult: string | undefined;
    const applyResult = (result: LoadState<T>): void => {
      const previousResult = serializedResult;
      serializedResult = JSON.stringify(result);
      // Most changes in the daemon concern other data, and rendering costs far more than comparing.
      if (isActive && serializedResult !== previousResult) setState({ serializedKey, ...result });
    };
    async function reload(): Promise<void> {
      if (!isActive || isLoading || (serializedResult !== undefined && !isLive)) return;
      isLoading = true;
      const requestedRevision = revision.peek();
      try {
        applyResult({ data: await latestLoad.current() });
      } catch (error) {
        // While the daemon is unreachable, the last loaded data stays visible below the connection notice.
        if (!isRefusal(error, 'daemon_unavailable')) applyResult({ error: getErrorMessage(error) });
      }
      isLoading = false;
      if (revision.peek() !== requestedRevision) void reload();
    }
    const unsubscribe = revision.subscribe(() => void reload());
    return () => {
      isActive = false;
      unsubscribe();
    };
  }, [serializedKey, isLive]);
  return keepsPreviousData || state.serializedKey === serializedKey ? state : {};
}

export function useOperation<N extends OperationName>(
  name: N,
  request: Request<N>,
  options?: LoadOptions,
): LoadState<Reply<N>> {
  return useLoad([name, request], () => callOperation(name, request), options);
}
