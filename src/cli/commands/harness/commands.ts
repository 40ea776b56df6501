import { Argument, type Command } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import { HARNESS_NAMES, type Harness } from '../../../contract/enums.ts';
import { HOOK_ROLES, type HookRole } from '../../../harnesses/harness.ts';
import type { DoctorOptions } from '../doctor/run-doctor.ts';
import type { ConnectCommandOptions } from './connect.ts';
import { addCommand, type CommonOptions } from '../../terminal/output.ts';

const importConnect = () => import('./connect.ts');

export function addHarnessCommands(program: Command, connection: Connection): void {
  const addHarnessCommand = (verb: string, description: string, defaultDescription: string): Command =>
    addCommand(program, verb, description)
      .addArgument(new Argument('[harness...]', `default: ${defaultDescription}`).choices(HARNESS_NAMES))
      .option('--user', "in the user's settings, for all projects and worktrees")
      .option('-y, --yes', 'do not ask')
      .option('--dry-run', 'only show the change');

  addHarnessCommand(
    'connect',
    "give a harness Heed's MCP server, hooks and skill, so that its agent can be woken",
    'those in use',
  )
    .option('--headless', 'for `claude -p` and CI: hold the stop while a watch is live')
    .option('--channel', 'for Claude Code: also push notices over a channel')
    .action(async (harnesses: Harness[], options: ConnectCommandOptions) =>
      (await importConnect()).updateConnections(connection, harnesses, 'connect', options),
    );

  addHarnessCommand('disconnect', "take Heed out of a harness's files", 'all').action(
    async (harnesses: Harness[], options: ConnectCommandOptions) =>
      (await importConnect()).updateConnections(connection, harnesses, 'disconnect', options),
  );

  program
    .command('hook', { hidden: true })
    .addArgument(new Argument('<harness>').choices(HARNESS_NAMES))
    .addArgument(new Argument('<role>').choices(HOOK_ROLES))
    .option('--user')
    .action(async (harness: Harness, role: HookRole, { user }: { user?: boolean }) =>
      (await import('../../../harnesses/hooks/run-hook.ts')).runHook(
        connection,
        harness,
        role,
        user ? 'user' : 'project',
      ),
    );

  const service = program.command('service').description('start the daemon at login, with systemd or launchd');
  addCommand(service, 'install', 'install and start the service').action(async (options: CommonOptions) =>
    (await import('./service.ts')).installService(connection, options),
  );
  addCommand(service, 'uninstall', 'stop and remove the service').action(async (options: CommonOptions) =>
    (await import('./service.ts')).uninstallService(connection, options),
  );

  addCommand(program, 'doctor', 'check each link from a watch to a woken agent, and name the fix')
    .option('--wake', 'also send a test notice to the conversation, and time each link')
    .action(async (options: DoctorOptions) => (await import('../doctor/run-doctor.ts')).runDoctor(connection, options));
}
