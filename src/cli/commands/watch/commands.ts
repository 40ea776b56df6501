import type { Command } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import { formatParamValues } from '../../../client/format/param-values.ts';
import {
  describeEndWatchReply,
  describeItem,
  describeLastCheck,
  describeWatch,
  formatRelativeTime,
} from '../../../client/format/watches.ts';
import type { Json } from '../../../core/json.ts';
import { formatBlockquote } from '../../../core/text.ts';
import {
  parseDurationArgument,
  parseIntegerArgument,
  parseJsonArgument,
  createSessionOption,
} from '../../arguments.ts';
import { describeCheck, describeDryRun } from '../../terminal/describe-check.ts';
import { authenticateAgentOrPerson, authenticatePerson } from '../../identity.ts';
import { addCommand, EXIT_CODES, addPersonCommand, printResult, type CommonOptions } from '../../terminal/output.ts';
import { runWatchCommand } from './set-watch.ts';

const HELP_FOOTER = '\n`heed template list` shows what can be watched, and `heed watch TEMPLATE --help` its flags.';

interface ListOptions extends CommonOptions {
  all?: boolean;
  limit: number;
  cursor?: string;
}

export function addWatchCommands(program: Command, connection: Connection): void {
  const watch = addCommand(
    program,
    'watch [template] [parameters...]',
    'ask to be told when something happens, or manage watches',
  )
    .usage('<template> [first parameter] [--<parameter> value]... [--for 1d] [--note text] [--wait]')
    .passThroughOptions()
    .addHelpText('after', HELP_FOOTER);
  watch.action((name: string | undefined, args: string[]) =>
    name ? runWatchCommand(watch, connection, name, args) : watch.help({ error: true }),
  );

  addPersonCommand(watch, 'list', 'list live watches')
    .option('--all', 'include ended and expired ones')
    .option('--limit <count>', 'show at most this many', parseIntegerArgument, 200)
    .option('--cursor <cursor>', 'continue an earlier list')
    .action(async (options: ListOptions) => {
      const { all, limit, cursor } = options;
      const call = await authenticateAgentOrPerson(connection, options);
      const reply = await call('flow.list', { live: !all, limit, cursor });
      const footer = reply.next_cursor
        ? [`There are more: heed watch list${all ? ' --all' : ''} --cursor ${reply.next_cursor}`]
        : [];
      await printResult(
        options,
        reply,
        [...reply.flows.map(describeWatch), ...footer].join('\n') || (all ? 'No watches.' : 'No live watches.'),
      );
    });

  addPersonCommand(watch, 'show <flow_id>', 'show a watch, what it last saw, and its recent checks')
    .option('--checks <count>', 'how many checks to show', parseIntegerArgument, 1)
    .action(async (flow_id: string, options: CommonOptions & { checks: number }) => {
      const call = await authenticateAgentOrPerson(connection, options);
      const details = await call('flow.get', { flow_id });
      const { runs } =
        options.checks > 0 ? await call('flow.history', { flow_id, limit: options.checks }) : { runs: [] };
      const nextCheckText =
        details.next_fire_at_ms === null ? '' : `; next scheduled check ${formatRelativeTime(details.next_fire_at_ms)}`;
      const text = [
        [
          describeWatch(details),
          formatParamValues(details.params ?? {}),
          `${details.package} version ${details.version}${nextCheckText}`,
        ]
          .filter(Boolean)
          .join('\n  '),
        describeLastCheck(details),
        details.last_item && describeItem(details.last_item),
        ...runs.map(
          (run) =>
            `Check ${run.run_id.split(':').at(-1)}, ${formatRelativeTime(run.ended_at)}:\n${formatBlockquote(describeCheck('', run).trimStart(), '  ')}`,
        ),
      ];
      await printResult(options, { ...details, runs }, text.filter(Boolean).join('\n\n'));
    });

  addPersonCommand(watch, 'end <flow_id>', 'end a watch')
    .addOption(createSessionOption())
    .action(async (flow_id: string, options: CommonOptions & { session?: string }) => {
      const call = await authenticateAgentOrPerson(connection, options);
      const reply = await call('flow.instance.end', { flow_id, session: options.session });
      await printResult(options, reply, await describeEndWatchReply(call, reply));
    });

  for (const [verb, description] of [
    ['disable', 'pause a watch'],
    ['enable', 'resume a paused watch'],
  ] as const) {
    addPersonCommand(watch, `${verb} <flow_id>`, description).action(
      async (flow_id: string, options: CommonOptions) => {
        const call = await authenticateAgentOrPerson(connection, options);
        const reply = await call(`flow.${verb}`, { flow_id });
        await printResult(options, reply, `${flow_id} is ${reply.state}${reply.changed ? '' : '; nothing changed'}.`);
        if (reply.state !== `${verb}d`) process.exitCode = EXIT_CODES.failed;
      },
    );
  }

  addPersonCommand(watch, 'dry-run <flow_id>', 'show the calls that a watch or job would make, without making them')
    .option('--trigger <json>', 'the trigger to try', parseJsonArgument)
    .option(
      '--window <duration>',
      'instead, replay the newest 10 due times of this period (default: 24h)',
      parseDurationArgument,
    )
    .action(async (flow_id: string, options: CommonOptions & { trigger?: Json; window?: string }) => {
      const { trigger, window } = options;
      const call = await authenticateAgentOrPerson(connection, options);
      const reply = await call('flow.dry_run', { flow_id, trigger, window });
      await printResult(options, reply, describeDryRun(reply));
    });

  addPersonCommand(watch, 'check <flow_id>', 'check a watch now (operator)').action(
    async (flow_id: string, options: CommonOptions) => {
      const call = await authenticatePerson(connection, options);
      const reply = await call('flow.check', { flow_id });
      await printResult(
        options,
        reply,
        describeCheck(reply.run_id, { ...reply, calls: [], calls_omitted: 0, logs: [] }),
      );
      if (reply.error) process.exitCode = EXIT_CODES.failed;
    },
  );
}
