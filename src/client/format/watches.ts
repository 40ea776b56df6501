import type { InboxItem } from '../../contract/inbox-item.ts';
import type { Call, Reply } from '../../contract/operations/index.ts';
import type { ListedWatch } from '../../contract/operations/watches.ts';
import { isRunNote, WATCH_MARKERS } from '../../contract/text-markers.ts';
import { describeDuration, MINUTE } from '../../core/duration.ts';
import { toJson } from '../../core/json.ts';
import { truncateText, escapeLine, formatBlockquote } from '../../core/text.ts';
import type { WaitResult } from '../wait-for-notices.ts';
import type { SetWatchResult } from '../set-watch.ts';

/** An older notice may be left over from earlier work, so its age is shown. */
const MIN_REPORTED_AGE_MS = MINUTE;

const joinLines = (...parts: (string | false | null | undefined)[]): string => parts.filter(Boolean).join('\n');

function getNoteLabel(note: string, isInherited = false): string {
  if (isRunNote(note)) return '';
  return isInherited ? 'Its note: ' : 'Your note: ';
}

const quoteLine = (text: string): string => formatBlockquote(escapeLine(text), '  ');

export const formatRelativeTime = (timeMs: number): string =>
  timeMs >= Date.now() ? `in ${describeDuration(timeMs - Date.now())}` : `${describeDuration(Date.now() - timeMs)} ago`;

/** Quotes `body`, which is untrusted: a script can copy it from any source, and Heed's notices can include errors. */
export function describeItem(item: InboxItem): string {
  const { flow_id, kind, outcome, title, body, note, links, repeat, inherited, outdated, at: createdAt } = item;
  const label = outcome ?? (kind === 'digest' ? 'notice' : kind);
  const source = kind === 'digest' ? ` (${flow_id})` : '';
  return joinLines(
    `[${outdated ? 'outdated' : label}] ${escapeLine(title)}${source}`,
    body && formatBlockquote(body, '  '),
    ...links.map(({ url }) => `  ${escapeLine(url)}`),
    Date.now() - createdAt >= MIN_REPORTED_AGE_MS && `  This notice is from ${formatRelativeTime(createdAt)}.`,
    outdated && `  This result (${label}) is from before you set the watch again, and may no longer be true.`,
    inherited && '  Inherited from a conversation that has ended.',
    note && `  ${getNoteLabel(note, inherited)}${escapeLine(note)}`,
    repeat && '  This may be a repeat: an earlier delivery was interrupted.',
  );
}

/** Returns the longest prefix of `items` whose descriptions fit in `maxLength` characters, and at least one item. */
export function takeItemsWithinLength(items: InboxItem[], maxLength: number): InboxItem[] {
  let length = 0;
  return items.filter((item, index) => {
    length += describeItem(item).length + 1;
    return length <= maxLength || index === 0;
  });
}

export function describeWaitResult(
  { status, items, outageMessage }: Omit<WaitResult, 'reservation'>,
  flowId: string | undefined,
): string {
  if (items.length > 0) return items.map(describeItem).join('\n');
  if (outageMessage) return `Still waiting, but Heed could not be asked for news. ${escapeLine(outageMessage)}`;
  if (status === 'timeout')
    return flowId ? `Still waiting: nothing from ${flowId} yet.` : 'Still waiting: no new items.';
  return `${flowId} has ${status === 'expired' ? 'expired' : 'stopped'}, with no result.`;
}

/** Formats the result or the error of the last check. Both are quoted, because a script can copy them from any source. */
export function describeLastCheck({ last_run, result }: Reply<'flow.get'>): string | undefined {
  if (last_run?.error) return `The last check failed (${last_run.error_kind}):\n${quoteLine(last_run.error)}`;
  if (result === null) return undefined;
  return `Now:\n${quoteLine(truncateText(typeof result === 'string' ? result : toJson(result), 500))}`;
}

export function describeSetWatchResult(watch: SetWatchResult): string {
  const { flow_id, state, expires_at, last_item } = watch;
  const warnings = watch.remarks.map(escapeLine);
  if (state === 'ended')
    return joinLines(last_item ? describeItem(last_item) : `${flow_id} has already ended.`, ...warnings);
  const marker = watch.new || watch.last_run === null ? WATCH_MARKERS.created : WATCH_MARKERS.reused;
  const dueText =
    watch.last_run === null && watch.next_fire_at_ms ? `is due ${formatRelativeTime(watch.next_fire_at_ms)} and ` : '';
  return joinLines(
    state === 'enabled'
      ? `${marker} ${flow_id}; it ${dueText}expires ${formatRelativeTime(expires_at ?? 0)}.`
      : `${flow_id} is set, but it is ${state}. To resume it: heed watch enable ${flow_id}`,
    describeLastCheck(watch),
    ...warnings,
  );
}

export function describeWatch(watch: ListedWatch): string {
  const { flow_id, state, expires_at, last_run, status, wait_status } = watch;
  const outcomeText = wait_status === 'met' || wait_status === 'failed' ? `, ${wait_status}` : '';
  const isLive = state !== 'ended' && state !== 'expired';
  return joinLines(
    `${flow_id}  ${state}${outcomeText}${isLive && expires_at !== null ? `, expires ${formatRelativeTime(expires_at)}` : ''}`,
    `  ${escapeLine(watch.summary)}`,
    status && quoteLine(status),
    ...watch.notes.map((note) => `  Note: ${escapeLine(truncateText(note, 200))}`),
    isLive && last_run?.error && `  last check failed:\n${quoteLine(last_run.error)}`,
  );
}

export async function describeEndWatchReply(
  call: Call,
  { flow_id, ended }: Reply<'flow.instance.end'>,
): Promise<string> {
  if (ended) return `Ended ${flow_id}.`;
  const { state } = await call('flow.get', { flow_id });
  return state === 'ended'
    ? `${flow_id} had already ended.`
    : `You will hear no more of ${flow_id}. It goes on for another session.`;
}

export const describePendingApproval = (id: string | undefined): string =>
  `Asked. A person decides with: heed approve ${id}\nThe answer comes to the agent's inbox; \`heed wait\` waits for it.`;

export async function describeNotificationRoute(call: Call): Promise<string> {
  const { host, disabled } = await call('notify.status', {});
  const route =
    host && !disabled
      ? `, and to ${host}.`
      : ' (`heed inbox --me`). `heed notify set URL` also sends it to a chat or phone.';
  return `The notice goes to the person's own inbox${route}`;
}
