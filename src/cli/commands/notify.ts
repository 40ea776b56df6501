import { Option, type Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import type { Request } from '../../contract/operations/index.ts';
import { escapeLine, formatCount } from '../../core/text.ts';
import { authenticateAgentOrPerson, authenticatePerson } from '../identity.ts';
import { addPersonCommand, printResult, type CommonOptions } from '../terminal/output.ts';

export function addNotifyCommands(program: Command, connection: Connection): void {
  const notify = program
    .command('notify')
    .description('tell your chat or phone of tray items, --notify me watches and unread wake-ups');
  addPersonCommand(notify, 'set <url>', 'send notices to this webhook (operator)')
    .addOption(new Option('--format <format>', 'default: guessed from the host').choices(['json', 'slack', 'ntfy']))
    .action(async (url: string, options: CommonOptions & Pick<Request<'notify.set'>, 'format'>) => {
      const call = await authenticatePerson(connection, options);
      const reply = await call('notify.set', { url, format: options.format });
      await printResult(
        options,
        reply,
        `A first message is on its way, in the ${reply.format} format. The signing secret, shown only now:\n  ${reply.secret}`,
      );
    });

  addPersonCommand(notify, 'off', 'stop sending notices (operator)').action(async (options: CommonOptions) => {
    await printResult(
      options,
      await (
        await authenticatePerson(connection, options)
      )('notify.set', {}),
      'No more notices will be sent.',
    );
  });

  addPersonCommand(notify, 'status', 'say where notices go, and whether they arrive').action(
    async (options: CommonOptions) => {
      const call = await authenticateAgentOrPerson(connection, options);
      const reply = await call('notify.status', {});
      if (reply.disabled)
        return printResult(
          options,
          reply,
          `No notices go to ${reply.host}. ${reply.last_error}. To enable it again, run: heed notify set URL`,
        );
      const errorText = reply.last_error
        ? ` ${formatCount(reply.waiting, 'message')} waiting. Last error: ${escapeLine(reply.last_error)}.`
        : '';
      await printResult(options, reply, reply.host ? `Notices go to ${reply.host}.${errorText}` : 'No webhook is set.');
    },
  );
}
