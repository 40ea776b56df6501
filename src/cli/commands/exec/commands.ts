import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import { DAY, parseDurationOrThrow } from '../../../core/duration.ts';
import { createSessionOption, createTimeoutOption, parseDurationArgument } from '../../arguments.ts';
import { addCommand, type CommonOptions } from '../../terminal/output.ts';
import type { ExecOptions } from './exec.ts';
import type { LogsOptions } from './logs.ts';
import type { PsOptions } from './ps.ts';
import type { SupervisorSpec } from './supervisor-state.ts';

const parseDurationMs = (text: string): number => parseDurationOrThrow(parseDurationArgument(text));

function parseRetryInterval(text: string): number {
  const intervalMs = parseDurationMs(text);
  if (intervalMs > DAY) throw new InvalidArgumentError('Expected at most 1d.');
  return intervalMs;
}

export function addExecCommands(program: Command, connection: Connection): void {
  const createCall = () => connection.createAgentCall(process.cwd());

  addCommand(program, 'exec <command...>', 'run a command detached, with its output in a log')
    .usage('[options] -- [NAME=VALUE]... COMMAND [ARGUMENT]...')
    .passThroughOptions()
    .option('--name <name>', 'its name in this worktree (default: the command line)')
    .option('--watch', "be told when it ends, with its status, its first error and the log's tail")
    .option('--wait', 'also wait for that')
    .addOption(createTimeoutOption().implies({ wait: true }))
    .addOption(
      new Option('--retry-every <duration>', 'repeat it until it exits 0, or its watch expires or is ended')
        .argParser(parseRetryInterval)
        .implies({ watch: true }),
    )
    .option('--kill-after <duration>', 'end its process group after this long', parseDurationMs)
    .option('--no-line-buffering', 'do not set PYTHONUNBUFFERED or run it under stdbuf')
    .addOption(
      new Option('--for <duration>', 'how long the watch lasts (default: a day)')
        .argParser(parseDurationArgument)
        .implies({ watch: true }),
    )
    .addOption(new Option('--note <text>', 'what to do next; it comes back with the notice').implies({ watch: true }))
    .addOption(createSessionOption())
    .action(async (argv: string[], options: ExecOptions) =>
      (await import('./exec.ts')).execCommand(connection, argv, options),
    );

  addCommand(program, 'ps', "list the project's running and recent `heed exec` commands")
    .option('--all', 'list those of the last week')
    .action(async (options: PsOptions) => (await import('./ps.ts')).printExecutions(createCall(), options));

  addCommand(program, 'logs <name>', 'print the log of a command, given its id or its name in this worktree')
    .option('-f, --follow', 'keep printing until the command ends')
    .addOption(createSessionOption())
    .action(async (name: string, options: LogsOptions) =>
      (await import('./logs.ts')).printLog(createCall(), name, connection.defaultSession, options),
    );

  addCommand(program, 'kill <name>', "end a command's process group, given its id or its name in this worktree")
    .addOption(createSessionOption())
    .action(async (name: string, options: CommonOptions) =>
      (await import('./kill.ts')).killExecution(createCall(), name, connection.defaultSession, options),
    );

  program.command('supervise <spec> <command...>', { hidden: true }).action(async (spec: string, argv: string[]) => {
    const { Supervisor } = await import('./supervise.ts');
    // `heed exec` waits for this line.
    const onStarted = (): void => void process.stdout.write('\n');
    await new Supervisor(connection, JSON.parse(spec) as SupervisorSpec, argv, {
      isForeground: false,
      onStarted,
    }).run();
  });
}
