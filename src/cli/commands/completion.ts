import { Argument, type Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import { addCommand, print, printResult, type CommonOptions } from '../terminal/output.ts';

const SCRIPTS = {
  bash: `_heed() { COMPREPLY=($(compgen -W "$(heed complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}")" -- "\${COMP_WORDS[COMP_CWORD]}")); }
complete -o default -F _heed heed`,
  zsh: `_heed() { compadd -- \${(f)"$(heed complete -- "\${(@)words[2,CURRENT]}")"} || _files; }
compdef _heed heed`,
  fish: `complete -c heed -a '(heed complete -- (commandline -opc)[2..] (commandline -ct | string collect -a))'`,
};

/** Fetches the ids that complete the first argument of `command`. Completion never starts the daemon. */
async function fetchIdCompletions(connection: Connection, command: Command): Promise<string[]> {
  const argumentName = command.registeredArguments[0]?.name();
  if (!connection.remoteUrl && !connection.home.readDaemonInfo()) return [];
  const call = connection.createAgentCall(process.cwd());
  const timeout = AbortSignal.timeout(1000);
  if (argumentName === 'template')
    return (await call('package.list', {}, timeout)).packages.map((template) => template.package);
  if (argumentName === 'run_id')
    return (await call('run.list', { open: true, refresh: false }, timeout)).runs.map((run) => run.run_id);
  if (argumentName !== 'flow_id') return [];
  const isProcedure = [command.parent?.name(), command.parent?.parent?.name()].includes('flow');
  const { flows } = isProcedure
    ? await call('procedure.list', { limit: 1000 }, timeout)
    : await call('flow.list', { live: true }, timeout);
  return flows.map((flow) => flow.flow_id);
}

async function listCompletions(program: Command, connection: Connection, args: string[]): Promise<string[]> {
  const completedArgs = args.slice(0, -1);
  const command = completedArgs.reduce(
    (parent, arg) => parent.commands.find((child) => child.name() === arg) ?? parent,
    program,
  );
  const pendingOption = command.options.find((option) => option.long === completedArgs.at(-1) && option.required);
  if (pendingOption) return pendingOption.argChoices ?? [];
  if (args.at(-1)?.startsWith('-'))
    return command.options.flatMap((option) => (option.hidden ? [] : (option.long ?? [])));
  const subcommandNames = command
    .createHelp()
    .visibleCommands(command)
    .map((child) => child.name());
  return [
    ...subcommandNames,
    ...command.registeredArguments.flatMap((argument) => argument.argChoices ?? []),
    ...(await fetchIdCompletions(connection, command).catch(() => [])),
  ];
}

export function addCompletionCommands(program: Command, connection: Connection): void {
  addCommand(program, 'completion', "print a shell's completion script")
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS, options: CommonOptions) =>
      printResult(options, { script: SCRIPTS[shell] }, SCRIPTS[shell]),
    );
  program
    .command('complete [words...]', { hidden: true })
    .action(async (args: string[]) => print((await listCompletions(program, connection, args)).join('\n')));
}
