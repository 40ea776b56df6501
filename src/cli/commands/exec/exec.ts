import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, realpathSync } from 'node:fs';
import { relative } from 'node:path';
import type { Connection } from '../../../client/connection.ts';
import { resolveWorkspaceRoot } from '../../../client/project.ts';
import { isSandboxed } from '../../../client/sandbox.ts';
import { WaitRetrier } from '../../../client/outage.ts';
import { isRunId } from '../../../contract/command-watch.ts';
import { commandName } from '../../../contract/command.ts';
import { createFieldError } from '../../../contract/refusal.ts';
import { assertNoSecrets } from '../../../contract/secret-issues.ts';
import { WATCH_MARKERS } from '../../../contract/text-markers.ts';
import { sha256 } from '../../../core/digest.ts';
import { redactSecrets } from '../../../core/secret-patterns.ts';
import { truncateText, escapeLine, quoteShellArgument } from '../../../core/text.ts';
import { EXIT_CODES, printToStderr, printResult } from '../../terminal/output.ts';
import { reportOutage } from '../../terminal/report-outage.ts';
import { formatShellWakeHint } from '../../terminal/wake-hint.ts';
import { waitAndPrintNotices, type WaitOptions } from '../inbox.ts';
import { describeResult } from './describe-execution.ts';
import { parseInvocation } from './invocation.ts';
import { registerExecution } from './register-execution.ts';
import { buildSupervisorArgs } from './standby.ts';
import type { SupervisorSpec } from './supervisor-state.ts';

export interface ExecOptions extends WaitOptions {
  name?: string;
  watch?: boolean;
  wait?: boolean;
  for?: string;
  note?: string;
  retryEvery?: number;
  killAfter?: number;
  lineBuffering: boolean;
}

const MAX_NAME_LENGTH = 60;
const FOREGROUND_NOTICE =
  'This sandbox does not allow detaching, so heed exec runs until the command ends. Leave it running: ending it or its shell ends the command.';

/** Returns `commandLine`, plus `subdirectory` of the worktree if there is one. */
function buildDefaultName(commandLine: string, subdirectory: string): string {
  const fullName = subdirectory ? `${commandLine} in ${subdirectory}` : commandLine;
  const sanitizedName = truncateText(redactSecrets(fullName).replace(/[*\p{Cc}]/gu, '_'), MAX_NAME_LENGTH);
  return sanitizedName === fullName ? fullName : `${sanitizedName} ${sha256(fullName).slice(0, 8)}`;
}

/** Returns the process id of the detached supervisor, once it has started the command or has exited. */
async function spawnSupervisor(spec: SupervisorSpec, argv: string[]): Promise<number | undefined> {
  const logFd = openSync(spec.logPath, 'ax', 0o600);
  const supervisor = spawn(process.execPath, buildSupervisorArgs(spec, argv), {
    detached: true,
    stdio: ['ignore', 'pipe', logFd],
  });
  closeSync(logFd);
  await (supervisor.stdout ? once(supervisor.stdout, 'readable') : once(supervisor, 'spawn'));
  supervisor.stdout?.destroy();
  supervisor.unref();
  return supervisor.pid;
}

export async function execCommand(connection: Connection, argv: string[], options: ExecOptions): Promise<void> {
  assertNoSecrets({ '--name': options.name, '--note': options.note });
  const nameIssue = commandName.optional().safeParse(options.name).error?.issues[0];
  if (nameIssue) throw createFieldError('name', `--name ${nameIssue.message}.`);
  // Such a name would take the place of that execution in `heed watch command`, `heed logs` and `heed kill`.
  if (isRunId(options.name ?? ''))
    throw createFieldError('name', "--name must not have the form of an execution's id.");
  // Throws if `argv` names no program.
  parseInvocation(argv, process.env);

  const directory = realpathSync.native(process.cwd());
  const call = connection.createAgentCall(directory);
  const commandLine = (argv.length > 1 ? argv.map(quoteShellArgument) : argv).join(' ');
  const name =
    options.name ?? buildDefaultName(commandLine, relative(resolveWorkspaceRoot(connection, directory), directory));
  const retrier =
    options.timeout === undefined ? undefined : new WaitRetrier({ timeoutMs: options.timeout, onOutage: reportOutage });
  const request = { name, directory, commandLine, options };
  const { run, logPath, watch, isNameRunning } = await registerExecution(connection, call, retrier, request);
  const spec: SupervisorSpec = {
    name,
    run,
    logPath,
    directory,
    lineBuffering: options.lineBuffering,
    killAt: options.killAfter && Date.now() + options.killAfter,
    retry: options.retryEvery ? { intervalMs: options.retryEvery, expiresAt: watch?.expires_at ?? 0 } : undefined,
  };

  // A sandbox kills every process when its command exits, so there this process is the supervisor.
  const foreground = isSandboxed(connection.home) ? await import('./supervise.ts') : undefined;
  const pid = foreground ? null : await spawnSupervisor(spec, argv);

  const lines = [
    `Started ${escapeLine(name)} (${run}). Its output goes to ${logPath}`,
    foreground && FOREGROUND_NOTICE,
    isNameRunning && 'An earlier command of that name is still running in this worktree. `heed ps` lists both.',
    ...(watch?.remarks ?? []),
    !options.wait &&
      (watch
        ? `${WATCH_MARKERS.created} ${watch.flow_id}. ${formatShellWakeHint(connection, options.session, `heed wait ${watch.flow_id}`)}`
        : `To be told when it ends: heed watch command ${run}`),
  ];
  const text = lines.filter(Boolean).join('\n');
  const awaitedWatchId = options.wait ? watch?.flow_id : undefined;
  async function printAndWait(): Promise<void> {
    if (!awaitedWatchId)
      return printResult(options, { name, run, log: logPath, pid, flow_id: watch?.flow_id ?? null }, text);
    if (!options.json) printToStderr(text);
    const waitOptions = retrier ? { ...options, timeout: retrier.remainingMs } : options;
    return waitAndPrintNotices(connection, call, awaitedWatchId, waitOptions);
  }

  const [result] = await Promise.all([
    foreground && new foreground.Supervisor(connection, spec, argv, { isForeground: true }).run(),
    printAndWait(),
  ]);
  if (!result || awaitedWatchId) return;
  printToStderr(`The command ended with ${describeResult(result)}.`);
  if (result.status !== 0 || result.stop_reason) process.exitCode = EXIT_CODES.failed;
}
