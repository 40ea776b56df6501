import { isAgentId } from '../../contract/caller.ts';
import type { CheckError } from '../../contract/check.ts';
import type { Action, ItemContent } from '../../contract/inbox-item.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { fromJson, type Json } from '../../core/json.ts';
import { truncateText, quoteShellArgument } from '../../core/text.ts';
import { formatTimestamp } from '../../core/timestamp.ts';
import type { NewItem } from '../../inbox/deliver.ts';
import type { Watch } from './rows.ts';
import type { UncheckedPeriod } from './unchecked-period.ts';

type NoticeWatch = Pick<Watch, 'flow_id' | 'agent_id' | 'incarnation' | 'package' | 'params' | 'plan'>;

/** A job owned by a person has no inbox, so its notices go to the agents in its digest grants. */
function listRecipientIds({ agent_id, plan }: NoticeWatch): string[] {
  return isAgentId(agent_id)
    ? [agent_id]
    : deduplicateValues(fromJson(plan).grants.digest?.map((grant) => grant.agentId) ?? []);
}

function buildNotices(
  watch: NoticeWatch,
  kind: ItemContent['kind'],
  action: Action,
  titleSuffix: string,
  body: string,
  data: Record<string, Json> = {},
): NewItem[] {
  const params = fromJson(watch.params);
  const formattedParams = Object.entries(params).flatMap(([name, value]) => (value === '' ? [] : `${name}=${value}`));
  return listRecipientIds(watch).map((agentId) => ({
    agentId,
    watchId: watch.flow_id,
    incarnation: watch.incarnation,
    content: {
      kind,
      action,
      title: `${watch.flow_id} ${titleSuffix}`,
      body: [body, formattedParams.length > 0 && `It was set with ${truncateText(formattedParams.join(', '), 1000)}.`]
        .filter(Boolean)
        .join('\n'),
      data: { template: watch.package, params, ...data },
      links: [],
    },
  }));
}

const formatLastError = (error: CheckError | null): string =>
  error ? `Last error (${error.code}): ${error.message}` : '';

const MAX_COMMAND_LENGTH = 1000;

const UNCHECKED_REASONS: Record<UncheckedPeriod['reason'], string> = {
  offline: 'the daemon was stopped, suspended or overloaded',
  disabled: 'it was disabled',
  revoked: 'its template version was revoked',
  failing: 'its checks were failing',
};

/** Omits the flags above `MAX_COMMAND_LENGTH`, because a truncated command would create a different watch. */
function formatWatchCommand(watch: NoticeWatch): string {
  const flags = Object.entries(fromJson(watch.params)).map(
    ([name, value]) => ` --param ${quoteShellArgument(`${name}=${value}`)}`,
  );
  const command = `heed watch ${watch.package}${flags.join('')}`;
  return command.length <= MAX_COMMAND_LENGTH ? command : `heed watch ${watch.package}, with the same parameters`;
}

function describeUncheckedPeriod(watch: NoticeWatch, { reason, since, mayBeLonger, error }: UncheckedPeriod): string {
  return [
    `It was unchecked since ${formatTimestamp(since)}${mayBeLonger ? ' or earlier' : ''}, because ${UNCHECKED_REASONS[reason]}. Its condition may have become true in that time.`,
    formatLastError(error),
    `To check now: ${formatWatchCommand(watch)}`,
    'A watch that waits for a change does not report one from before it was set again.',
  ]
    .filter(Boolean)
    .join('\n');
}

/** Builds the notices that the daemon sends itself, so that a watch never stops or fails without notification. */
export const watchNotices = {
  /** `lastAttempt` describes the last failure of the command that the watch was repeating. */
  buildExpired(watch: NoticeWatch, uncheckedPeriod?: UncheckedPeriod, lastAttempt?: string) {
    const body = uncheckedPeriod
      ? describeUncheckedPeriod(watch, uncheckedPeriod)
      : (lastAttempt ?? 'Set it again if you still need it.');
    const data = uncheckedPeriod && {
      unchecked_since: uncheckedPeriod.since,
      unchecked_reason: uncheckedPeriod.reason,
    };
    return buildNotices(watch, 'expired', 'wake', 'has expired', body, data);
  },

  buildLostInRestore: (watch: NoticeWatch) =>
    buildNotices(
      watch,
      'ended',
      'wake',
      'was lost: the store was restored from a backup older than it',
      `To set it again: ${formatWatchCommand(watch)}`,
      { reason: 'restored', error: null },
    ),

  buildStoreRestored: (agentId: string): NewItem => ({
    agentId,
    watchId: null,
    incarnation: null,
    content: {
      kind: 'ended',
      action: 'wake',
      title: 'The store was restored from a backup',
      body: 'Watches and runs that were started after the backup are lost, as are the results of commands. `heed watch list` shows the watches that remain.',
      data: { reason: 'restored', error: null },
      links: [],
    },
  }),

  buildRevoked: (watch: NoticeWatch, version: number) =>
    buildNotices(
      watch,
      'revoked',
      'wake',
      `has stopped: version ${version} was revoked`,
      'Set it again to move it to an approved version.',
      { version },
    ),

  buildDisabled: (watch: NoticeWatch, by: 'owner' | 'operator') =>
    by === 'owner'
      ? buildNotices(watch, 'disabled', 'piggyback', 'is disabled', `To resume: heed watch enable ${watch.flow_id}`, {
          by,
        })
      : buildNotices(watch, 'disabled', 'wake', 'was disabled by the operator', 'Only the operator can enable it.', {
          by,
        }),

  buildFailing: (watch: NoticeWatch, error: CheckError | null) =>
    buildNotices(watch, 'failing', 'wake', 'is failing', `${formatLastError(error)}\nIt will keep trying.`, { error }),

  buildQueueOverflow: (watch: NoticeWatch) =>
    buildNotices(
      watch,
      'failing',
      'wake',
      'is dropping events',
      'They come faster than its max_rate, and its queue is full.',
      { overflow: true },
    ),

  buildOutOfBounds: (watch: NoticeWatch, message: string, command: string) =>
    buildNotices(
      watch,
      'ended',
      'wake',
      'has ended with no outcome, because it is out of bounds',
      `${message}\nTo ask for access, run this and then set the watch again: ${command}`,
      { reason: 'out_of_bounds', command },
    ),

  buildRecovered: (watch: NoticeWatch) => buildNotices(watch, 'recovered', 'piggyback', 'is working again', ''),

  buildEnded(
    watch: NoticeWatch,
    reason: 'operator' | 'agent' | 'fired' | 'asked' | 'revoked',
    error: CheckError | null = null,
  ) {
    const description = {
      operator: 'was ended by the operator',
      agent: 'was ended from outside this conversation',
      fired: 'ended after its one check',
      asked: 'ended itself',
      revoked: 'ended because its owner was revoked',
    }[reason];
    return buildNotices(watch, 'ended', 'wake', `${description}, with no outcome`, formatLastError(error), {
      reason,
      error,
    });
  },
};
