import { Option, type Command } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import {
  waitForRunNotices,
  findDefaultRunIdWithRetry,
  findDefaultRunId,
  getAwaitedEvent,
} from '../../../client/wait-for-run.ts';
import { deliverReserved } from '../../../client/reservation.ts';
import { buildWaitOptions } from '../inbox.ts';
import { resolveWorkspaceRoot } from '../../../client/project.ts';
import { describeListedRuns, describeRunProgress } from '../../../client/format/runs.ts';
import { syncCheckoutAndListWarnings } from '../../../client/sync-checkout.ts';
import { formatRelativeTime } from '../../../client/format/watches.ts';
import type { Call, Request } from '../../../contract/operations/index.ts';
import type { RunProgress } from '../../../contract/operations/runs.ts';
import { formatSection } from '../../../core/text.ts';
import { parseIntegerArgument, collectPairs, createSessionOption, createTimeoutOption } from '../../arguments.ts';
import type { WaitOptions } from '../inbox.ts';
import { addCommand, EXIT_CODES, printResult, type CommonOptions } from '../../terminal/output.ts';
import { reportOutage } from '../../terminal/report-outage.ts';
import { formatShellWakeHint } from '../../terminal/wake-hint.ts';
import { addVaultCommand, resolveVaultContext, createScopeOption, type FlowOptions } from './context.ts';
import type { CheckOptions } from './proof/check-report.ts';

export interface RunOptions extends FlowOptions, WaitOptions {
  step?: string;
  reason?: string;
  evidence?: string;
  output?: Record<string, string>;
  ask?: boolean;
  to?: Request<'run.advance'>['to_status'];
  version?: string;
  setup?: string;
}

export interface RunCommandContext {
  connection: Connection;
  call: Call;
  runRef: { vault_id: string | undefined; run_id: string };
  options: RunOptions;
}

const createReasonOption = (description: string): Option => new Option('--reason <text>', description);
const createStepOption = (): Option => new Option('--step <step>', 'its number or id (default: the next step)');
const createSetupOption = (): Option =>
  new Option('--setup <command>', "what installs dependencies in a temporary worktree (default: link this checkout's)");
const createOutputOption = (): Option =>
  new Option('--output <name=value>', "one of the step's outputs (repeatable)").argParser(collectPairs);

export function printRunProgress(
  connection: Connection,
  options: CommonOptions & { session?: string },
  progress: RunProgress,
): Promise<void> {
  const waitCommand = `heed flow run wait ${progress.run.run_id}`;
  const hint = progress.next?.is_waiting
    ? ` ${formatShellWakeHint(connection, options.session, waitCommand, getAwaitedEvent(progress))}`
    : '';
  return printResult(options, progress, describeRunProgress(progress) + hint);
}

async function waitAndPrintRun({ connection, call, runRef, options }: RunCommandContext): Promise<void> {
  const waitOptions = buildWaitOptions(connection, options);
  const { text, data: progress, reservation, isStalled } = await waitForRunNotices(call, runRef, waitOptions);
  await deliverReserved(call, reservation, () => printResult(options, progress, text));
  const hasFailed =
    isStalled ||
    progress.run.status === 'abandoned' ||
    progress.run.status === 'blocked' ||
    progress.run.step_states.some(({ status, reason }) => status === 'in_progress' && reason);
  process.exitCode =
    progress.next?.is_waiting && !isStalled ? EXIT_CODES.timeout : hasFailed ? EXIT_CODES.failed : EXIT_CODES.done;
}

export function addRunCommands(flow: Command, connection: Connection): void {
  const run = flow.command('run').description('follow a procedure, with each step proven');
  const getWorktree = (): string => resolveWorkspaceRoot(connection, process.cwd());

  /** Adds a subcommand whose optional `run_id` defaults to the open run of this worktree. */
  const addRunCommand = (
    verb: string,
    description: string,
    handler: (context: RunCommandContext) => Promise<void>,
    ...flags: Option[]
  ): void => {
    const subcommand = addVaultCommand(run, `${verb} [run_id]`, description);
    for (const flag of [...flags, createSessionOption()]) subcommand.addOption(flag);
    subcommand.action(async (runId: string | undefined, options: RunOptions) => {
      const { call, vault_id } = await resolveVaultContext(connection, options);
      const findRun = verb === 'wait' ? findDefaultRunIdWithRetry : findDefaultRunId;
      const retryOptions = { timeoutMs: options.timeout ?? Infinity, onOutage: reportOutage };
      const scope = { vault_id, worktree: getWorktree(), session: options.session };
      await handler({
        connection,
        call,
        options,
        runRef: { vault_id, run_id: runId ?? (await findRun(call, scope, retryOptions)) },
      });
    });
  };
  const createAdvanceHandler =
    (status?: RunOptions['to']) =>
    async ({ call, runRef, options }: RunCommandContext) => {
      const { step: step_id, reason, evidence: evidence_ref, output: outputs, ask, session, to = 'done' } = options;
      await printRunProgress(
        connection,
        options,
        await call('run.advance', {
          ...runRef,
          step_id,
          to_status: status ?? to,
          reason,
          evidence_ref,
          outputs,
          ask,
          session,
        }),
      );
    };

  addVaultCommand(run, 'start <flow_id>', 'start a run, and show its first step')
    .option('--input <name=value>', "one of the procedure's inputs (repeatable)", collectPairs)
    .option('--version <semver>', 'an earlier version')
    .option('--task-ref <ref>', 'a pointer to the task that this is for')
    .option('--base <branch>', 'the branch that the change will be merged into (default: the default branch)')
    .addOption(createScopeOption())
    .addOption(createSessionOption())
    .action(
      async (
        flow_id: string,
        options: RunOptions & { input?: Record<string, string>; taskRef?: string; base?: string },
      ) => {
        const { input: inputs, version: flow_version, taskRef: task_ref, base, scope, session } = options;
        const { call, vault_id } = await resolveVaultContext(connection, options);
        if (!options.vault) await syncCheckoutAndListWarnings(call, getWorktree(), vault_id);
        await printRunProgress(
          connection,
          options,
          await call('run.start', {
            vault_id,
            flow_id,
            flow_version,
            scope,
            inputs,
            task_ref,
            base,
            session,
            worktree: getWorktree(),
            harness: 'cli',
          }),
        );
      },
    );

  addRunCommand('next', 'show the next step and what will prove it', async ({ call, runRef, options }) =>
    printRunProgress(connection, options, await call('run.get', runRef)),
  );
  addRunCommand(
    'advance',
    'say that the next step is done, and have its proof checked',
    createAdvanceHandler(),
    createStepOption(),
    new Option('--evidence <pointer>', 'file:PATH, git:REPO@SHA or proposal:ID'),
    createOutputOption(),
    createReasonOption('what a reviewer should know, or why it is blocked'),
    new Option('--ask', 'ask a person to decide a step that has no check'),
    new Option('--to <status>', 'another status than done').choices(['done', 'blocked', 'in_progress', 'skipped']),
  );
  addRunCommand(
    'verify',
    "run the step's test command here, and record the result",
    async (context) => (await import('./proof/verify.ts')).verifyStep(context),
    createStepOption(),
    createSetupOption(),
    createOutputOption(),
  );
  addRunCommand(
    'reopen',
    'open a finished step again, and all after it',
    createAdvanceHandler('in_progress'),
    createStepOption().makeOptionMandatory(),
    createReasonOption('why'),
  );
  addRunCommand(
    'block',
    'say that the next step cannot go on',
    createAdvanceHandler('blocked'),
    createReasonOption('why').makeOptionMandatory(),
  );
  addRunCommand(
    'skip',
    'skip the next step; if it requires evidence, a person decides',
    createAdvanceHandler('skipped'),
    createStepOption(),
    createReasonOption('why').makeOptionMandatory(),
  );
  addRunCommand(
    'abandon',
    'end the run without finishing it',
    async ({ call, runRef, options }) =>
      printRunProgress(connection, options, await call('run.abandon', { ...runRef, reason: options.reason })),
    createReasonOption('why, which a person is shown').makeOptionMandatory(),
  );
  addRunCommand(
    'migrate',
    'move the run to a newer version',
    async ({ call, runRef, options }) =>
      printRunProgress(connection, options, await call('run.migrate', { ...runRef, flow_version: options.version })),
    new Option('--version <semver>', 'default: the latest'),
  );
  addRunCommand(
    'wait',
    'wait until there is something to do; the status is 1 if a proof failed',
    waitAndPrintRun,
    createTimeoutOption(),
  );
  addRunCommand('show', 'show a run, and who did what', async ({ call, runRef, options }) => {
    const progress = await call('run.get', runRef);
    const { entries } = await call('run.history', runRef);
    const lines = entries
      .toReversed()
      .map(
        ({ at: createdAt, actor, action, ordinal, detail }) =>
          `${formatRelativeTime(createdAt)}  ${actor}: ${ordinal ? `step ${ordinal} ` : ''}${action}${detail ? ` (${detail})` : ''}`,
      );
    await printResult(
      options,
      { ...progress, history: entries },
      `${describeRunProgress({ ...progress, next: null })}\n\n${formatSection('History', lines)}`,
    );
  });

  addRunCommand(
    'report',
    "print a run's report, for a pull request's description",
    async ({ call, runRef, options }) => {
      const report = await call('run.report', runRef);
      await printResult(options, report, report.markdown);
    },
  );
  addCommand(run, 'check', "check a pull request's report in CI, with no daemon; the status is 1 unless it holds")
    .requiredOption('--report <file>', "the pull request's description, or - for stdin")
    .requiredOption('--require <flow_id>', 'the procedure that the report must be for')
    .requiredOption('--base <ref>', 'the branch that the change will be merged into')
    .option('--replay', "apply the tampering rules, then repeat the steps' commands, which runs the change's code")
    .addOption(createSetupOption())
    .option('--accept-flagged', 'a maintainer has accepted the flagged changes and skipped steps')
    .action(async (options: CheckOptions) => (await import('./proof/check-report.ts')).checkReport(options));

  addVaultCommand(run, 'list [flow_id]', 'list runs, newest first')
    .option('--open', 'only unfinished ones')
    .option('--limit <count>', 'show at most this many', parseIntegerArgument)
    .option('--cursor <cursor>', 'continue an earlier list')
    .action(
      async (
        flow_id: string | undefined,
        options: FlowOptions & { open?: boolean; limit?: number; cursor?: string },
      ) => {
        const { call, vault_id } = await resolveVaultContext(connection, options);
        const reply = await call('run.list', {
          vault_id,
          flow_id,
          open: options.open,
          with_labels: true,
          limit: options.limit,
          cursor: options.cursor,
        });
        await printResult(
          options,
          reply,
          [
            ...describeListedRuns(reply),
            ...(reply.next_cursor ? [`There are more: --cursor ${reply.next_cursor}`] : []),
          ].join('\n') || 'No runs.',
        );
      },
    );
}
