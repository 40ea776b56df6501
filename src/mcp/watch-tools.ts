import * as z from 'zod';
import { waitForNotices, type WaitResult } from '../client/wait-for-notices.ts';
import { formatWakeHint } from '../client/conversations.ts';
import { findTemplate, listTemplates, setWatch, type ApprovedTemplate } from '../client/set-watch.ts';
import {
  describeEndWatchReply,
  describeWaitResult,
  describeNotificationRoute,
  describeSetWatchResult,
  describeWatch,
} from '../client/format/watches.ts';
import { describeTemplate, formatTemplateSignature } from '../client/format/templates.ts';
import type { Task } from '../contract/operations/tasks.ts';
import { instantiateInput, watchOperations } from '../contract/operations/watches.ts';
import { rawParams } from '../contract/params.ts';
import { truncateText, escapeLine, quoteShellArgument } from '../core/text.ts';
import { TOOL_LEASE_MS } from './ack-tracker.ts';
import { MAX_PAGE_LENGTH, MORE_ITEMS_HINT, QUOTATION_HINT } from './replies.ts';
import { startTask, type TaskOptions } from './tasks/start-task.ts';
import { MAX_WAIT_S, defineTool, type ToolContext, type Tool, type ToolReply } from './tool.ts';

const MAX_LISTED = 50;
const MAX_DESCRIBED_TEMPLATES = 20;

const { flow_id } = watchOperations['flow.instance.end'].input.shape;
const { cursor } = watchOperations['flow.list'].input.shape;

function formatWaitHint(flowId: string | undefined, { session, workingDirectory, canWake }: ToolContext): string {
  const command = ['heed wait', flowId, session && `--session ${quoteShellArgument(session)}`]
    .filter(Boolean)
    .join(' ');
  return formatWakeHint(
    canWake?.('watch'),
    workingDirectory ? `Run \`${command}\` in the background, or call watch_wait.` : 'Call watch_wait to hear of it.',
  );
}

async function waitForWatch(
  flowId: string | undefined,
  seconds: number,
  context: ToolContext,
  signal: AbortSignal,
): Promise<ToolReply & { data: Pick<WaitResult, 'status' | 'items'> }> {
  const { call, session, workingDirectory } = context;
  const timeoutMs = Math.min(seconds, MAX_WAIT_S) * 1000;
  const limits = { timeoutMs, maxLength: MAX_PAGE_LENGTH, leaseMs: TOOL_LEASE_MS };
  const result = await waitForNotices(call, { watchId: flowId, session, workingDirectory, signal, ...limits });
  const hint = result.status === 'timeout' ? ` ${formatWaitHint(flowId, context)}` : '';
  const text = describeWaitResult(result, flowId) + (result.hasMore ? MORE_ITEMS_HINT : hint);
  return { text, data: { status: result.status, items: result.items }, reservation: result.reservation };
}

/** Returns a task if the client accepts one and the watch has no news yet. Otherwise waits within the call. */
async function waitOrStartTask(
  flowId: string,
  taskOptions: TaskOptions,
  context: ToolContext,
  signal: AbortSignal,
): Promise<ToolReply | Task> {
  if (context.acceptsTasks) {
    // This also subscribes the session, so the task cannot miss the result.
    const reply = await waitForWatch(flowId, 0, context, signal);
    if (reply.data.status !== 'timeout') return reply;
    const task = await startTask(context, flowId, taskOptions);
    if (task) return task;
  }
  return waitForWatch(flowId, MAX_WAIT_S, context, signal);
}

function formatTemplateList(templates: ApprovedTemplate[], hasWorkingDirectory: boolean): string {
  const signatures = templates
    .slice(0, MAX_DESCRIBED_TEMPLATES)
    .map((template) => formatTemplateSignature(template, hasWorkingDirectory));
  const remainingNames = templates.slice(signatures.length).map((template) => template.package);
  const footer = remainingNames.length > 0 ? [`Also: ${truncateText(remainingNames.join(', '), 1000)}`] : [];
  return ['Templates (? marks an optional parameter):', ...signatures, ...footer].join('\n');
}

export function describeWatchCreateTool(templates: ApprovedTemplate[], hasWorkingDirectory: boolean): string {
  const summary = `Ask to be told when something happens, instead of sleeping or polling. Asking twice gives the same watch. The templates ci and pr select the checkout's forge. A time may be a duration from now, as in {"at": "20m"}.`;
  return templates.length > 0 ? `${summary}\n${formatTemplateList(templates, hasWorkingDirectory)}` : summary;
}

export const createWatchTools = (hasWorkingDirectory: boolean): Record<string, Tool> => ({
  watch_templates: defineTool({
    description: "List what can be watched, or explain one template's parameters.",
    input: z.strictObject({ template: instantiateInput.template.optional() }),
    readOnly: true,
    async run({ template: name }, { call }) {
      if (name !== undefined) {
        const template = await findTemplate(call, name);
        return { text: describeTemplate(template, hasWorkingDirectory), data: { templates: [template] } };
      }
      const currentTemplates = await listTemplates(call);
      return {
        text:
          currentTemplates.length > 0
            ? formatTemplateList(currentTemplates, hasWorkingDirectory)
            : 'No template is approved.',
        data: { templates: currentTemplates.slice(0, MAX_DESCRIBED_TEMPLATES) },
      };
    },
  }),

  watch_create: defineTool({
    description: describeWatchCreateTool([], hasWorkingDirectory),
    input: z.strictObject({
      template: instantiateInput.template,
      params: rawParams.optional().describe("The template's parameters, by name"),
      expires_in: instantiateInput.expires_in.optional().describe('Such as 2h or 7d; a day by default'),
      note: instantiateInput.note.describe('What to do next. It comes back with the notice'),
      notify: z.enum(['agent', 'me']).optional().describe('With me, the person is told instead'),
      wait: z.boolean().optional().describe(`Also wait for it: as a task, or else up to ${MAX_WAIT_S} s`),
    }),
    readOnly: false,
    async run(input, context, signal) {
      const { call, session, workingDirectory } = context;
      const params = input.params ?? {};
      const options = {
        params,
        lifetime: input.expires_in,
        note: input.note,
        notify: input.notify,
        willWait: input.wait,
        session,
        workingDirectory,
      };
      const url = typeof params['url'] === 'string' ? params['url'] : undefined;
      const watch = await setWatch(call, await findTemplate(call, input.template, url), options);
      if (input.notify === 'me')
        return { text: `${describeSetWatchResult(watch)}\n${await describeNotificationRoute(call)}`, data: watch };
      if (!input.wait && watch.state !== 'ended')
        return { text: `${describeSetWatchResult(watch)}\n${formatWaitHint(watch.flow_id, context)}`, data: watch };
      const result = await waitOrStartTask(watch.flow_id, { remarks: watch.remarks }, context, signal);
      if ('task_id' in result) return result;
      const text = [result.text, ...watch.remarks.map(escapeLine)].join('\n');
      return { ...result, text, data: { ...watch, ...result.data } };
    },
  }),

  watch_list: defineTool({
    description: 'List your watches.',
    input: z.strictObject({ all: z.boolean().optional().describe('Include ended and expired ones'), cursor }),
    readOnly: true,
    async run(input, { call }) {
      const reply = await call('flow.list', { live: !input.all, limit: MAX_LISTED, cursor: input.cursor });
      const footer = reply.next_cursor ? [`For more, pass the cursor ${reply.next_cursor}.`] : [];
      return { text: [...reply.flows.map(describeWatch), ...footer].join('\n') || 'No watches.', data: reply };
    },
  }),

  watch_end: defineTool({
    description: 'End a watch that you no longer need.',
    input: z.strictObject({ flow_id }),
    readOnly: false,
    destructive: true,
    async run(input, { call, session }) {
      const reply = await call('flow.instance.end', { ...input, session });
      return { text: await describeEndWatchReply(call, reply), data: reply };
    },
  }),

  watch_wait: defineTool({
    description: `Wait for news from one watch, or from any. Says "Still waiting" after at most ${MAX_WAIT_S} s, unless it runs as a task; nothing is lost between calls. ${QUOTATION_HINT}`,
    input: z.strictObject({
      flow_id: flow_id.optional(),
      timeout_seconds: z.number().min(0).optional().describe('0 only reads what is there'),
    }),
    readOnly: false,
    run({ flow_id: flowId, timeout_seconds: seconds }, context, signal) {
      if (flowId === undefined || (seconds !== undefined && seconds <= MAX_WAIT_S))
        return waitForWatch(flowId, seconds ?? MAX_WAIT_S, context, signal);
      return waitOrStartTask(flowId, { lifetimeMs: seconds && Math.ceil(seconds * 1000) }, context, signal);
    },
  }),
});
