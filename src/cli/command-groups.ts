import { Help, type Command } from 'commander';

/** The headings of `heed --help`, and each command's one-line summary. A command's own help has its description. */
const COMMAND_GROUPS: Record<string, Record<string, string>> = {
  'Set up:': {
    init: 'set up this project and the harnesses in use',
    connect: 'connect a harness, to this project or to all (--user)',
    disconnect: "remove Heed from a harness's files",
    doctor: 'check the set-up, and name each fix',
    projects: 'list, move and remove projects',
    login: "store an agent's token for a shared daemon",
    completion: "print a shell's completion script",
  },
  'Wait for something:': {
    watch: 'ask to be told when something happens',
    wait: 'block until a watch has news',
    inbox: 'show unread notices',
    emit: 'publish an event',
    session: "show the project's conversations",
    template: 'list what can be watched, and add templates',
  },
  'Run commands:': {
    exec: 'run a command in the background, with a log',
    ps: 'list running and recent commands',
    logs: "print a command's log",
    kill: 'end a command',
  },
  'Follow procedures:': {
    flow: 'list, write, run and check procedures',
  },
  'Approve and control access:': {
    hub: 'open the web interface',
    tray: "list what awaits a person's decision",
    approve: 'approve an item in the tray',
    reject: 'reject an item in the tray',
    notify: 'send notifications to your chat or phone',
    allow: 'let watches reach a directory, host or port',
    credential: 'store the secrets that watches send with requests',
    gate: 'list, open and close the gates',
    passphrase: "change or reset the operator's passphrase",
  },
  'Run the daemon:': {
    status: 'show whether the daemon is running',
    serve: 'run the daemon in the foreground',
    stop: 'stop the daemon',
    service: 'start the daemon at login',
    backup: 'copy the store to a file',
    restore: 'replace the store with a backup',
    migrate: 'move the store from SQLite to PostgreSQL',
  },
  'Use from a program:': {
    mcp: 'serve MCP on stdin and stdout',
    op: 'call any operation of the API',
  },
};

/** Call this after adding the commands, so that they do not inherit the configuration. It runs only to print help. */
export function configureGroupedHelp(program: Command): void {
  program.configureHelp({
    formatHelp(command, helper) {
      const commands = new Map(helper.visibleCommands(command).map((child) => [child.name(), child]));
      const groupedCommands = Object.entries(COMMAND_GROUPS).flatMap(([heading, summaries]) =>
        Object.entries(summaries).flatMap(
          ([name, summary]) => commands.get(name)?.helpGroup(heading).summary(summary) ?? [],
        ),
      );
      commands.get('help')?.helpGroup('Get help:').summary("show a command's options and examples");
      const orderedCommands = [...new Set([...groupedCommands, ...commands.values()])];
      helper.visibleCommands = () => orderedCommands;
      helper.groupItems = (_declaredItems, visibleItems, getGroup) => Map.groupBy(visibleItems, getGroup);
      return Help.prototype.formatHelp.call(helper, command, helper);
    },
    subcommandTerm: (command) => command.name(),
  });
}
