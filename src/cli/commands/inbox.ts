import type { Command } from 'commander';
import { listEnclosingCheckouts } from '../../client/project.ts';
import { waitForNotices, type NoticeWaitOptions, type WaitResult } from '../../client/wait-for-notices.ts';
import { waitForAllWatches } from '../../client/wait-for-all.ts';
import type { Connection } from '../../client/connection.ts';
import { isTransientOutage } from '../../client/outage.ts';
import { reserveItems, deliverReserved } from '../../client/reservation.ts';
import { describeItem, describeWaitResult } from '../../client/format/watches.ts';
import type { Call } from '../../contract/operations/index.ts';
import { MINUTE } from '../../core/duration.ts';
import { parseIntegerArgument, createSessionOption, createTimeoutOption } from '../arguments.ts';
import { authenticatePerson } from '../identity.ts';
import { reportOutage } from '../terminal/report-outage.ts';
import {
  addCommand,
  EXIT_CODES,
  addPersonCommand,
  print,
  printResult,
  type CommonOptions,
} from '../terminal/output.ts';

export interface WaitOptions extends CommonOptions {
  session?: string;
  timeout?: number;
}

interface InboxOptions extends CommonOptions {
  session?: string;
  ack?: boolean;
  all?: boolean;
  me?: boolean;
  limit: number;
  after?: number;
}

const EXIT_CODE_BY_STATUS: Record<WaitResult['status'], number> = {
  done: EXIT_CODES.done,
  failed: EXIT_CODES.failed,
  stopped: EXIT_CODES.failed,
  expired: EXIT_CODES.timeout,
  timeout: EXIT_CODES.timeout,
};

/** Builds the options of a wait whose result this command prints. */
export function buildWaitOptions({ conversations }: Connection, { session, timeout }: WaitOptions): NoticeWaitOptions {
  return {
    session,
    workingDirectory: process.cwd(),
    timeoutMs: timeout ?? Infinity,
    onOutage: reportOutage,
    isOutputIgnored: () => conversations.findBySession(session)?.ignoresCommandOutput ?? false,
  };
}

export async function waitAndPrintNotices(
  connection: Connection,
  call: Call,
  flowId: string | undefined,
  options: WaitOptions,
): Promise<void> {
  const result = await waitForNotices(call, {
    ...buildWaitOptions(connection, options),
    watchId: flowId,
  });
  const { status, items, reservation } = result;
  await deliverReserved(call, reservation, () =>
    printResult(options, { flow_id: flowId ?? null, status, items }, describeWaitResult(result, flowId)),
  );
  process.exitCode = EXIT_CODE_BY_STATUS[status];
}

async function waitAndPrintAll(
  connection: Connection,
  call: Call,
  flowIds: string[],
  options: WaitOptions,
): Promise<void> {
  const results: WaitResult[] = [];
  const { status, unfinishedIds } = await waitForAllWatches(
    call,
    flowIds,
    buildWaitOptions(connection, options),
    async (flowId, result) => {
      // JSON is one document, so its items are acknowledged at the end.
      if (options.json) results.push(result);
      else await deliverReserved(call, result.reservation, () => print(describeWaitResult(result, flowId)));
    },
  );
  const items = results.flatMap((result) => result.items);
  const reservation = {
    session: options.session,
    worktrees: results[0]?.reservation.worktrees,
    seqs: results.flatMap((result) => result.reservation.seqs),
  };
  const data = { flow_ids: flowIds, status, items, unfinished: unfinishedIds };
  if (options.json || unfinishedIds.length > 0)
    await deliverReserved(call, reservation, () =>
      printResult(options, data, `Still waiting: nothing from ${unfinishedIds.join(', ')} yet.`),
    );
  process.exitCode = EXIT_CODE_BY_STATUS[status];
}

/** A wait without a watch id retries every outage, so it would never report a permanent start-up failure. */
async function assertDaemonCanStart(connection: Connection, timeoutMs = Infinity): Promise<void> {
  const signal = AbortSignal.timeout(Math.min(timeoutMs, MINUTE));
  await connection.resolveUrl(signal).catch((error: unknown) => {
    if (!signal.aborted && !isTransientOutage(error)) throw error;
  });
}

async function printInbox(connection: Connection, options: InboxOptions): Promise<void> {
  const { session, limit, after, ack, all } = options;
  const isPerson = options.me ?? options.tokenStdin;
  const call = isPerson ? await authenticatePerson(connection, options) : connection.createAgentCall(process.cwd());
  const worktrees = isPerson || all ? undefined : listEnclosingCheckouts(process.cwd());
  const page = await call('inbox.wait', { session, worktrees, limit, after, timeout_ms: 0 });
  const reservation = await reserveItems(call, {
    session,
    worktrees,
    seqs: ack ? page.items.map(({ seq }) => seq) : [],
  });
  const items = page.items.filter(({ seq }) => !ack || reservation.seqs.includes(seq));
  // The hints give no whole command, because one without this command's options would read another inbox.
  const lines = [
    ...items.map(describeItem),
    page.items.length === limit && `There may be more. Repeat this command with --after ${page.cursor}.`,
    items.length > 0 && !ack && 'To mark these as read, repeat this command with --ack.',
  ];
  await deliverReserved(call, reservation, () =>
    printResult(options, { ...page, items }, lines.filter(Boolean).join('\n') || 'No unread items.'),
  );
}

export function addInboxCommands(program: Command, connection: Connection): void {
  addCommand(
    program,
    'wait [flow_id...]',
    'wait for news from each given watch, or from any; an ended watch gives its last result',
  )
    .addOption(createTimeoutOption())
    .addOption(createSessionOption())
    .action(async (flowIds: string[], options: WaitOptions) => {
      const call = connection.createAgentCall(process.cwd());
      if (flowIds.length > 1) return waitAndPrintAll(connection, call, flowIds, options);
      const [flowId] = flowIds;
      if (flowId === undefined) await assertDaemonCanStart(connection, options.timeout);
      await waitAndPrintNotices(connection, call, flowId, options);
    });

  addPersonCommand(program, 'inbox', "show the agent's unread items")
    .option('--me', "a person's own instead, from watches set with --notify me")
    .option('--all', 'include the notices of shells in other worktrees')
    .option('--ack', 'mark the items shown as read')
    .option('--limit <count>', 'show at most this many', parseIntegerArgument, 50)
    .option('--after <seq>', 'start after this item', parseIntegerArgument)
    .addOption(createSessionOption())
    .action((options: InboxOptions) => printInbox(connection, options));
}
