import * as z from 'zod';
import { formatWakeHint } from '../client/conversations.ts';
import {
  waitForRunNotices,
  findDefaultRunIdWithRetry,
  findDefaultRunId,
  getAwaitedEvent,
} from '../client/wait-for-run.ts';
import { describeListedRuns, describeRunProgress } from '../client/format/runs.ts';
import { syncCheckoutAndListWarnings } from '../client/sync-checkout.ts';
import { identifier } from '../contract/fields.ts';
import type { Call, Request } from '../contract/operations/index.ts';
import type { RunProgress } from '../contract/operations/runs.ts';
import { Refusal } from '../contract/refusal.ts';
import type { Scalars } from '../contract/run.ts';
import { hasPathCheck, needsWorktree } from '../procedures/runs/worktree-requirements.ts';
import { TOOL_LEASE_MS } from './ack-tracker.ts';
import { MAX_WAIT_S, defineTool, type ToolReply } from './tool.ts';

const STATUS_BY_ACTION = { advance: 'done', reopen: 'in_progress', block: 'blocked', skip: 'skipped' } as const;

/** The daemon's default is the project's main checkout, which may not be where the caller works. */
async function assertNeedsNoWorktree(call: Call, flow_id: string): Promise<void> {
  const { steps } = await call('procedure.get', { flow_id });
  if (!needsWorktree(steps) && !hasPathCheck(steps)) return;
  const message = `worktree is required, because ${flow_id} checks files or commits and your working directory is not known. Give its absolute path.`;
  throw new Refusal('invalid_params', message, { field: 'worktree' });
}

export const flowRunTool = defineTool({
  description:
    "Follow a procedure. Every reply gives the next step and what proves it; if you have lost track, call next. advance says a step is done, and Heed checks. A step's tests are run in your shell with `heed flow run verify`.",
  input: z.strictObject({
    action: z.enum([
      'start',
      'next',
      'advance',
      'wait',
      'reopen',
      'block',
      'skip',
      'abandon',
      'migrate',
      'report',
      'list',
    ]),
    flow_id: identifier.optional().describe('For start'),
    inputs: z.looseObject({}).optional().describe('For start'),
    task_ref: identifier.optional(),
    base: z.string().optional().describe('For start: the target branch'),
    worktree: z.string().optional().describe('An absolute path; yours by default, except over HTTP'),
    run_id: identifier.optional().describe('The open run by default'),
    step_id: identifier.optional().describe('The next step by default'),
    evidence_ref: z.string().optional().describe('file:PATH, git:REPO@SHA or proposal:ID'),
    outputs: z.looseObject({}).optional(),
    reason: z.string().optional(),
    ask: z.boolean().optional().describe('Ask a person to settle a step that has no check'),
  }),
  readOnly: false,
  destructive: true,

  async run(
    {
      action,
      flow_id,
      inputs,
      task_ref,
      base,
      worktree: requestedWorktree,
      run_id: requestedRunId,
      outputs,
      ...stepFields
    },
    { call, session, root, canWake },
    signal,
  ) {
    const worktree = requestedWorktree ?? root;
    const toToolReply = (progress: RunProgress): ToolReply => ({
      text:
        describeRunProgress(progress) +
        (progress.next?.is_waiting
          ? ` ${formatWakeHint(canWake?.(getAwaitedEvent(progress)), 'Call flow_run with the action wait.')}`
          : ''),
      data: progress,
    });
    if (action === 'list') {
      const reply = await call('run.list', { flow_id, limit: 20, with_labels: true });
      return {
        text:
          [...describeListedRuns(reply), ...(reply.next_cursor ? ['`heed flow run list` has older ones.'] : [])].join(
            '\n',
          ) || 'No runs.',
        data: reply,
      };
    }
    if (action === 'start') {
      if (worktree === undefined && flow_id !== undefined) await assertNeedsNoWorktree(call, flow_id);
      if (root) await syncCheckoutAndListWarnings(call, root);
      return toToolReply(
        await call('run.start', {
          flow_id,
          inputs,
          task_ref,
          base,
          session,
          worktree,
          harness: 'mcp',
        } as Request<'run.start'>),
      );
    }

    const timeoutMs = action === 'wait' ? MAX_WAIT_S * 1000 : 0;
    const findRun = action === 'wait' ? findDefaultRunIdWithRetry : findDefaultRunId;
    const run_id =
      requestedRunId ?? (await findRun(call, { vault_id: undefined, worktree, session }, { signal, timeoutMs }));
    if (action === 'abandon') return toToolReply(await call('run.abandon', { run_id, reason: stepFields.reason }));
    if (action === 'report') {
      const report = await call('run.report', { run_id });
      return { text: report.markdown, data: report };
    }
    if (action === 'migrate') return toToolReply(await call('run.migrate', { run_id }));
    if (action !== 'next' && action !== 'wait')
      return toToolReply(
        await call('run.advance', {
          run_id,
          ...stepFields,
          outputs: outputs as Scalars,
          to_status: STATUS_BY_ACTION[action],
          session,
        }),
      );
    return waitForRunNotices(call, { run_id }, { session, signal, timeoutMs, leaseMs: TOOL_LEASE_MS });
  },
});
