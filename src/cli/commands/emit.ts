import type { Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import { generateId } from '../../core/digest.ts';
import type { Json } from '../../core/json.ts';
import { parseIntegerArgument, parseJsonArgument, collectPairs } from '../arguments.ts';
import { authenticateAgentOrPerson } from '../identity.ts';
import { EXIT_CODES, addPersonCommand, printResult, type CommonOptions } from '../terminal/output.ts';

interface EmitOptions extends CommonOptions {
  module: string;
  eventVersion: number;
  key?: string;
  header?: Record<string, string>;
  body?: Json;
}

export function addEmitCommand(program: Command, connection: Connection): void {
  addPersonCommand(program, 'emit <name>', "publish an event; an agent's reaches only its own watches")
    .option('--header <name=value>', 'a header for watches to filter on (repeatable)', collectPairs)
    .option('--body <json>', 'the body', parseJsonArgument)
    .option('--key <key>', 'publish it at most once under this key')
    .option('--module <module>', 'the module that it comes from; an agent can only be "agent"', 'agent')
    .option('--event-version <number>', "the version of the event's shape", parseIntegerArgument, 1)
    .action(async (name: string, options: EmitOptions) => {
      const { module, eventVersion: version, key: event_key = generateId('emit', 24), header: headers, body } = options;
      const call = await authenticateAgentOrPerson(connection, options);
      const reply = await call('event.publish', { events: [{ module, name, version, event_key, headers, body }] });
      const notAcceptedMessage = reply.duplicates
        ? 'That key was published before, so nothing happened.'
        : 'It was dropped by a watch whose queue is full.';
      await printResult(
        options,
        { ...reply, event_key },
        reply.accepted ? `Published ${module}.${name}.` : notAcceptedMessage,
      );
      if (reply.overflowed) process.exitCode = EXIT_CODES.failed;
    });
}
