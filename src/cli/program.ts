import { Command } from 'commander';
import { Connection } from '../client/connection.ts';
import { VERSION } from '../core/installation.ts';
import { configureGroupedHelp } from './command-groups.ts';
import { formatExamples } from './examples.ts';
import { resolveShellSession } from '../harnesses/shell-session.ts';
import { SESSION_VARIABLES } from '../harnesses/adapters/index.ts';

type AddCommands = (program: Command, connection: Connection) => void;

/** Each module, with the commands that run without the other modules. Completion needs them all. */
const COMMAND_MODULES: [names: string[], load: () => Promise<AddCommands>][] = [
  [['init', 'allow', 'projects', 'gate'], async () => (await import('./commands/setup/commands.ts')).addSetupCommands],
  [['passphrase'], async () => (await import('./commands/passphrase.ts')).addPassphraseCommands],
  [['watch'], async () => (await import('./commands/watch/commands.ts')).addWatchCommands],
  [['wait', 'inbox'], async () => (await import('./commands/inbox.ts')).addInboxCommands],
  [['session'], async () => (await import('./commands/session.ts')).addSessionCommands],
  [
    ['exec', 'ps', 'logs', 'kill', 'supervise'],
    async () => (await import('./commands/exec/commands.ts')).addExecCommands,
  ],
  [['emit'], async () => (await import('./commands/emit.ts')).addEmitCommand],
  [['flow'], async () => (await import('./commands/flow/commands.ts')).addFlowCommands],
  [['tray', 'approve', 'reject'], async () => (await import('./commands/tray.ts')).addTrayCommands],
  [['template'], async () => (await import('./commands/template/commands.ts')).addTemplateCommands],
  [['credential'], async () => (await import('./commands/credential.ts')).addCredentialCommands],
  [['notify'], async () => (await import('./commands/notify.ts')).addNotifyCommands],
  [
    ['connect', 'disconnect', 'hook', 'service', 'doctor'],
    async () => (await import('./commands/harness/commands.ts')).addHarnessCommands,
  ],
  [[], async () => (await import('./commands/completion.ts')).addCompletionCommands],
  [
    ['serve', 'status', 'hub', 'stop', 'op', 'mcp'],
    async () => (await import('./commands/daemon.ts')).addDaemonCommands,
  ],
  [['login'], async () => (await import('./commands/login.ts')).addLoginCommand],
  [['backup', 'restore', 'migrate'], async () => (await import('./commands/store.ts')).addStoreCommands],
];

/** Declares only the module of the command in `args`, or every module if `args` names none. */
export async function buildProgram(args: string[] = []): Promise<Command> {
  const connection = new Connection(process.env, SESSION_VARIABLES);
  const program = new Command('heed')
    .description('Tell Heed what to wait for, go idle, and be woken.')
    .version(VERSION)
    .option('--json', 'print JSON')
    .enablePositionalOptions()
    .showSuggestionAfterError()
    .exitOverride()
    .addHelpText('afterAll', ({ command }) => formatExamples(command))
    .hook('preAction', (root, action) => {
      if (root.opts()['json']) action.setOptionValue('json', true);
      if (action.name() === 'mcp' || action.name() === 'hook') return;
      connection.defaultSession = action.opts<{ session?: string }>().session || resolveShellSession(connection);
      action.setOptionValue('session', connection.defaultSession);
    });
  const commandName = args.find((arg) => arg !== '--json') ?? '';
  const namedModule = COMMAND_MODULES.find(([names]) => names.includes(commandName));
  for (const [, load] of namedModule ? [namedModule] : COMMAND_MODULES) (await load())(program, connection);
  configureGroupedHelp(program);
  return program;
}
