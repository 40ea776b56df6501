import { Argument, type Command } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import { GATES, type Gate } from '../../../contract/enums.ts';
import { addAllowCommand } from '../allow.ts';
import { collectValues } from '../../arguments.ts';
import { authenticateAgentOrPerson, authenticatePerson } from '../../identity.ts';
import type { InitOptions } from './init.ts';
import { addPersonCommand, printResult, type CommonOptions } from '../../terminal/output.ts';
import { addProjectCommands } from '../projects.ts';

export function addSetupCommands(program: Command, connection: Connection): void {
  addPersonCommand(program, 'init', "approve the bundled templates for this project, and enrol the project's agent")
    .option(
      '--root <directory>',
      "a directory that this project's watches may read besides its own (repeatable)",
      collectValues,
    )
    .option('--allow-host <host>', 'a host that watches may fetch from (repeatable)', collectValues)
    .option('--test-command <command>', 'what the starter procedures run as tests (default: found from the project)')
    .option('--verbose', 'show every grant and every changed line, not a summary')
    .option(
      '-y, --yes',
      'ask nothing and connect no harness; a new home prints an operator token instead of taking a passphrase',
    )
    .action(async (options: InitOptions) => (await import('./init.ts')).initProject(connection, options));

  addAllowCommand(program, connection);
  addProjectCommands(program, connection);

  addPersonCommand(program, 'gate', 'list the gates; the operator opens or closes one')
    .addArgument(new Argument('[action]').choices(['list', 'open', 'close']))
    .addArgument(new Argument('[gate]').choices(GATES))
    .action(async (action: string = 'list', gate: Gate | undefined, options: CommonOptions, self: Command) => {
      if (action !== 'list' && !gate) self.error(`error: name the gate: ${GATES.join(', ')}`);
      const isChange = gate !== undefined && action !== 'list';
      const call = await (isChange ? authenticatePerson : authenticateAgentOrPerson)(connection, options);
      const reply = isChange ? await call('gate.set', { gate, open: action === 'open' }) : await call('gate.list', {});
      const gates = 'gates' in reply ? reply.gates : [reply];
      await printResult(
        options,
        reply,
        gates.map((entry) => `${entry.gate.padEnd(12)} ${entry.open ? 'open' : 'closed'}`).join('\n'),
      );
    });
}
