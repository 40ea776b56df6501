import { parseArgs } from 'node:util';
import { Command, Option } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import { selectVariant } from '../../../client/forge-alias.ts';
import { resolveParamValues, findTemplate, setWatch } from '../../../client/set-watch.ts';
import { describeNotificationRoute, describeSetWatchResult } from '../../../client/format/watches.ts';
import { WaitRetrier } from '../../../client/outage.ts';
import type { Json } from '../../../core/json.ts';
import { escapeControlCharacters } from '../../../core/text.ts';
import { parseDurationArgument, parseJsonArgument, createSessionOption, createTimeoutOption } from '../../arguments.ts';
import { runSetupStep } from '../../setup-step.ts';
import { describeDryRun } from '../../terminal/describe-check.ts';
import { waitAndPrintNotices, type WaitOptions } from '../inbox.ts';
import { EXIT_CODES, printToStderr, printResult } from '../../terminal/output.ts';
import { reportOutage } from '../../terminal/report-outage.ts';
import { addParamFlags } from './template-flags.ts';
import { deliverReserved } from '../../../client/reservation.ts';
import { identifyReader, reserveResultItems } from '../../../client/wait-for-notices.ts';
import { formatShellWakeHint } from '../../terminal/wake-hint.ts';

interface WatchCommandOptions extends WaitOptions {
  for?: string;
  note?: string;
  wait?: boolean;
  dryRun?: boolean;
  notify?: 'agent' | 'me';
  trigger?: Json;
}

/** Reads `--timeout` before the template's flags are known. The full parser reports an invalid value. */
function findTimeoutMs(args: string[]): number | undefined {
  const { timeout } = parseArgs({ args, strict: false, options: { timeout: { type: 'string' } } }).values;
  try {
    return typeof timeout === 'string'
      ? createTimeoutOption().parseArg?.<number | undefined>(timeout, undefined)
      : undefined;
  } catch {
    return undefined;
  }
}

const SETUP_TIMEOUT_HINT = 'The watch may not have been set.';

/** Runs `heed watch TEMPLATE …`, whose flags and help come from the template's manifest. */
export async function runWatchCommand(
  parent: Command,
  connection: Connection,
  name: string,
  args: string[],
): Promise<void> {
  const directory = process.cwd();
  const call = connection.createAgentCall(directory);
  const timeoutMs = findTimeoutMs(args);
  const retrier = timeoutMs === undefined ? undefined : new WaitRetrier({ timeoutMs, onOutage: reportOutage });
  const url = args.find((argument) => /^https?:\/\/|^localhost\b/.test(argument));
  const template = await runSetupStep(
    call,
    retrier,
    (stepCall) => findTemplate(stepCall, name, url),
    SETUP_TIMEOUT_HINT,
  );
  const parser = new Command(`heed watch ${name}`)
    .copyInheritedSettings(parent)
    .allowExcessArguments(false)
    .description(escapeControlCharacters([template.purpose, template.explanation ?? ''].join('\n\n').trim()))
    .option('--wait', 'wait for the notice; the status is 0 if met, 1 if failed, 124 if expired')
    .addOption(createTimeoutOption().implies({ wait: true }))
    .option(
      '--for <duration>',
      `how long the watch lasts (default: a day; at most ${template.template.max_lifetime})`,
      parseDurationArgument,
    )
    .option('--note <text>', 'what to do next; it comes back with the notice')
    .addOption(
      new Option('--notify <whom>', 'with `me`, tell the person instead of the agent')
        .choices(['agent', 'me'])
        .conflicts('wait'),
    )
    .option('--dry-run', 'set nothing, and show the calls that its script would make')
    .addOption(
      new Option('--trigger <json>', 'the trigger for the dry run')
        .argParser(parseJsonArgument)
        .implies({ dryRun: true }),
    )
    .addOption(createSessionOption())
    .option('--json', 'print JSON');
  const params = addParamFlags(parser, template);
  const options = { ...parent.optsWithGlobals(), ...parser.parse(args, { from: 'user' }).opts<WatchCommandOptions>() };

  if (options.dryRun) {
    const variant = await selectVariant(template, params, directory);
    const paramOptions = { params: variant.values, workingDirectory: directory, session: options.session };
    const request = {
      flow_id: variant.template.package,
      version: variant.template.version,
      params: await resolveParamValues(call, variant.template, paramOptions),
      trigger: options.trigger,
    };
    const reply = await call('flow.dry_run', request);
    return printResult(options, reply, describeDryRun(reply));
  }
  const watchOptions = {
    params,
    workingDirectory: directory,
    lifetime: options.for,
    note: options.note,
    notify: options.notify,
    session: options.session,
    willWait: options.wait,
  };
  const watch = await runSetupStep(
    call,
    retrier,
    (stepCall) => setWatch(stepCall, template, watchOptions),
    SETUP_TIMEOUT_HINT,
  );
  if (options.wait) {
    const summary =
      watch.state === 'ended' ? escapeControlCharacters(watch.remarks.join('\n')) : describeSetWatchResult(watch);
    if (summary && !options.json) printToStderr(summary);
    return waitAndPrintNotices(
      connection,
      call,
      watch.flow_id,
      retrier ? { ...options, timeout: retrier.remainingMs } : options,
    );
  }
  const deliveryHint =
    options.notify === 'me'
      ? await describeNotificationRoute(call)
      : formatShellWakeHint(connection, options.session, `heed wait ${watch.flow_id}`);
  const hint = watch.state === 'enabled' ? `\n${deliveryHint}` : '';
  const hasFailed = watch.last_item?.outcome === 'failed';
  // The printed result must not also reach a hook, or fail the next `heed wait`. In a script, that wait gets a success.
  const consumesResult = hasFailed || connection.conversations.findBySession(options.session) !== undefined;
  const isResultPrinted = watch.state === 'ended' && options.notify !== 'me';
  const seqs = watch.last_item && isResultPrinted && consumesResult ? [watch.last_item.seq] : [];
  const { reservation } = await reserveResultItems(call, identifyReader(watchOptions), seqs);
  await deliverReserved(call, reservation, () => printResult(options, watch, describeSetWatchResult(watch) + hint));
  if (hasFailed) process.exitCode = EXIT_CODES.failed;
}
