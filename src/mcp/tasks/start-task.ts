import type { Task } from '../../contract/operations/tasks.ts';
import { Refusal } from '../../contract/refusal.ts';
import type { ToolContext } from '../tool.ts';

export interface TaskOptions {
  lifetimeMs?: number | undefined;
  remarks?: string[];
}

/**
 * Stores a wait for the current incarnation of `flow_id`. Returns undefined if the caller must wait in the ordinary
 * way, which works through an outage and returns at once for a watch that has finished.
 */
export async function startTask(
  { call, session }: ToolContext,
  flow_id: string,
  { lifetimeMs: lifetime_ms, remarks }: TaskOptions,
): Promise<Task | undefined> {
  try {
    const { kind, state, incarnation } = await call('flow.get', { flow_id });
    if (kind !== 'watch' || (state !== 'enabled' && state !== 'disabled')) return undefined;
    return await call('task.create', { flow_id, incarnation, session, lifetime_ms, remarks });
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}
