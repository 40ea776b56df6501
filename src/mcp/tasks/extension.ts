import {
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
  type ServerExtension,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension, TASKS_EXTENSION_ID, type DetailedTask } from '@modelcontextprotocol/server/ext/tasks';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { isOutage } from '../../client/outage.ts';
import { isRefusal } from '../../contract/refusal.ts';
import { SECOND } from '../../core/duration.ts';
import type { AckTracker } from '../ack-tracker.ts';
import type { ContextSource } from '../tool.ts';
import { formatTask, formatUnreachableTask } from './format-task.ts';
import { parseTaskCreationTime } from './task-id.ts';

/** How long `tasks/get` waits for a result before it reports `working`. */
const POLL_TIMEOUT_MS = 5 * SECOND;

const taskParams = z.looseObject({ taskId: z.string() });

/** A task that has finished must not be reported as `working` during an outage. */
const finishedTaskIds = new LRUCache<string, true>({ max: 1000 });

const createNotFoundError = (): ProtocolError =>
  new ProtocolError(ProtocolErrorCode.InvalidParams, 'taskId does not name a task of this conversation.');

/** The SDK's own extension gives its store neither the request's conversation nor its cancellation. */
export function createTasksExtension({ getContext }: ContextSource, ackTracker: AckTracker): ServerExtension {
  async function getTask(task_id: string, { mcpReq }: ServerContext): Promise<DetailedTask> {
    using trackedCall = ackTracker.open(mcpReq);
    try {
      const { call, session } = await getContext(mcpReq._meta, { isPassive: true });
      const reply = await call('task.get', { task_id, session, wait_ms: POLL_TIMEOUT_MS }, trackedCall.signal);
      const { seqs, reserved_until } = reply;
      // Not the passive call: an acknowledgement that is lost causes a repeat.
      if (seqs.length > 0)
        trackedCall.addReservation((await getContext(mcpReq._meta)).call, {
          session,
          seqs,
          ...(reserved_until && { reserved_until }),
        });
      if (reply.state !== 'working') finishedTaskIds.set(task_id, true);
      return formatTask(reply);
    } catch (error) {
      if (!isOutage(error) || finishedTaskIds.has(task_id)) throw error;
      return formatUnreachableTask(task_id, error.message);
    }
  }

  const handlers: Record<string, (taskId: string, request: ServerContext) => Promise<object>> = {
    'tasks/get': getTask,
    async 'tasks/cancel'(task_id, { mcpReq }) {
      const { call, session } = await getContext(mcpReq._meta);
      return call('task.cancel', { task_id, session });
    },
    // No task requests input, and a response that was not requested is ignored.
    'tasks/update': () => Promise.resolve({}),
  };

  return {
    id: TASKS_EXTENSION_ID,
    setup(extension) {
      for (const [method, handler] of Object.entries(handlers))
        extension.setRequestHandler(method, { params: taskParams }, async ({ taskId }, request) => {
          if (!declaresTasksExtension(request))
            throw new MissingRequiredClientCapabilityError({
              requiredCapabilities: { extensions: { [TASKS_EXTENSION_ID]: {} } },
            });
          if (parseTaskCreationTime(taskId) === undefined) throw createNotFoundError();
          const result = await handler(taskId, request).catch((error: unknown) => {
            throw isRefusal(error, 'not_found') ? createNotFoundError() : error;
          });
          return { resultType: 'complete', ...result };
        });
    },
  };
}
