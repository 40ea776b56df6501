import type { CallToolResult } from '@modelcontextprotocol/server';
import type { DetailedTask } from '@modelcontextprotocol/server/ext/tasks';
import { describeWaitResult } from '../../client/format/watches.ts';
import type { Task, TaskResult } from '../../contract/operations/tasks.ts';
import { escapeLine } from '../../core/text.ts';
import { buildToolResult, MORE_ITEMS_HINT, truncateToolReply } from '../replies.ts';
import { parseTaskCreationTime } from './task-id.ts';

/** The shortest interval that Claude Code accepts. It costs little, because `tasks/get` is a long poll. */
const POLL_INTERVAL_MS = 250;
const OUTAGE_POLL_INTERVAL_MS = 1000;

function buildTaskFields(taskId: string, updatedAt?: number) {
  const createdAt = parseTaskCreationTime(taskId) ?? 0;
  return {
    taskId,
    createdAt: new Date(createdAt).toISOString(),
    lastUpdatedAt: new Date(updatedAt ?? createdAt).toISOString(),
    ttlMs: null,
    pollIntervalMs: POLL_INTERVAL_MS,
  };
}

function describeTaskResult(flowId: string, result: TaskResult): string {
  if (result.was_delivered)
    return `${flowId} has finished with the status ${result.status}. This conversation has already had its notice, which watch_wait repeats.`;
  return describeWaitResult(result, flowId) + (result.has_more ? MORE_ITEMS_HINT : '');
}

function buildTaskResult({ flow_id, remarks }: Task, result: TaskResult): CallToolResult {
  const { status, items } = result;
  const text = [describeTaskResult(flow_id, result), ...remarks.map(escapeLine)].join('\n');
  // A client reports a completed task as a success unless `isError` is set.
  return {
    ...buildToolResult({}, truncateToolReply({ text, data: { flow_id, status, items } })),
    isError: status !== 'done',
  };
}

/** Converts `task` to the extension's wire format. */
export function formatTask(task: Task): DetailedTask {
  const { task_id, flow_id, state, remarks, result, updated_at } = task;
  const fields = buildTaskFields(task_id, updated_at);
  if (result)
    return { ...fields, status: 'completed', result: { resultType: 'complete', ...buildTaskResult(task, result) } };
  if (state === 'cancelled')
    return { ...fields, status: 'cancelled', statusMessage: `The watch continues. watch_end ends ${flow_id}.` };
  const statusMessage = [`Waiting for ${flow_id}.`, ...remarks.map(escapeLine)].join(' ');
  return { ...fields, status: 'working', statusMessage };
}

export const formatUnreachableTask = (taskId: string, outageMessage: string): DetailedTask => ({
  ...buildTaskFields(taskId),
  status: 'working',
  statusMessage: escapeLine(outageMessage),
  pollIntervalMs: OUTAGE_POLL_INTERVAL_MS,
});
