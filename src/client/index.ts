// The public API of the `heed` package.
import type { Call } from '../contract/operations/index.ts';
import type { Json } from '../core/json.ts';
import { waitForNotices, type WaitResult } from './wait-for-notices.ts';
import { Connection } from './connection.ts';
import { acknowledgeItems } from './reservation.ts';
import { findTemplate, setWatch, type SetWatchResult } from './set-watch.ts';

export { Refusal, type RefusalCode } from '../contract/refusal.ts';
export type { OperationName, Reply, Request } from '../contract/operations/index.ts';

export interface ClientOptions {
  /** A directory in the project whose agent makes the calls. Defaults to the working directory. */
  folder?: string;
  /** The URL of a daemon other than the home's. `token` is a token of any role for that daemon. */
  url?: string;
  token?: string;
}

export interface HeedClient {
  /** Calls any operation. Rejects with a `Refusal`. */
  call: Call;
  /** Sets a watch as `heed watch` does: on the newest approved version, with default values applied. */
  watch(
    template: string,
    params?: Record<string, Json>,
    options?: { lifetime?: string; note?: string },
  ): Promise<SetWatchResult>;
  /** Waits for notices from `flowId`, or from any watch if it is omitted, and acknowledges them. */
  wait(
    flowId?: string,
    options?: { timeoutMs?: number; signal?: AbortSignal },
  ): Promise<Pick<WaitResult, 'status' | 'items'>>;
}

export function createClient({ folder: directory = process.cwd(), url, token }: ClientOptions = {}): HeedClient {
  const connection = new Connection({ ...process.env, ...(url && { HEED_URL: url }) });
  const call = token ? connection.createCall(token) : connection.createAgentCall(directory, '');
  return {
    call,
    watch: async (template, params = {}, options = {}) =>
      setWatch(call, await findTemplate(call, template), { params, workingDirectory: directory, ...options }),
    async wait(flowId, { timeoutMs = Infinity, signal } = {}) {
      const options = { watchId: flowId, workingDirectory: directory, timeoutMs, signal };
      const { status, items, reservation } = await waitForNotices(call, options);
      await acknowledgeItems(call, reservation);
      return { status, items };
    },
  };
}
