import { describeDuration } from '../../src/core/duration.ts';
import { failWatch, formatCount, MAX_BODY_CODE_UNITS, resolveWatch, truncateText } from '../shared/report.ts';
import { loadState, saveState } from '../shared/state.ts';

type Params = { name: string; worktree: string; run: string };

/** A version 1 event, for a watch that was upgraded from 0.1.0's template, lacks the worktree and the times. */
type CommandEvent = {
  name: string;
  run: string;
  phase: 'started' | 'exited' | 'vanished';
  log: string;
  worktree?: string | null;
  is_newest?: boolean;
  started_at?: number | null;
  finished_at?: number | null;
  status?: number | null;
  signal?: string | null;
  stop_reason?: 'killed' | 'timed_out' | 'watch_ended';
  attempt_count?: number;
  is_running?: boolean;
  tail?: string;
  first_error?: string;
};

const NEWEST_RUN = 'newest';
/** A result that is younger than this is being reported as it happens. */
const MIN_REPORTED_AGE_MS = 2000;

const STOP_DESCRIPTIONS = {
  killed: 'was stopped on request, and',
  timed_out: 'reached its --kill-after deadline, and',
  watch_ended: 'outlived its watch, and last',
};

/** Keeps the end of `text`, without splitting a surrogate pair. */
const truncateStart = (text: string, maxLength: number): string =>
  text.slice(-Math.max(maxLength, 1)).replace(/^[\udc00-\udfff]/, '');

function describeLostSupervisor({ is_running }: CommandEvent): string {
  if (is_running) return 'was still running when Heed lost contact with its supervisor';
  return is_running === false
    ? 'vanished: it has ended, and its supervisor reported no result'
    : 'vanished: Heed lost contact with its supervisor. It may still be running';
}

function describeEnd(event: CommandEvent): string {
  const { phase, status = null, signal, stop_reason, attempt_count, started_at, finished_at } = event;
  if (phase === 'vanished') return describeLostSupervisor(event);
  const exit = status === null ? 'ended with an unknown status' : `exited with status ${status}`;
  const spans = [
    attempt_count && formatCount(attempt_count, 'attempt'),
    started_at && finished_at && describeDuration(Math.max(finished_at - started_at, 0)),
  ].filter(Boolean);
  return [
    stop_reason && STOP_DESCRIPTIONS[stop_reason],
    signal ? `was killed by ${signal}` : exit,
    spans.length > 0 && `after ${spans.join(' in ')}`,
  ]
    .filter(Boolean)
    .join(' ');
}

function formatFooter({ run, phase, log, worktree, is_newest, is_running, status, signal }: CommandEvent): string {
  return [
    `Log: ${log}`,
    worktree && worktree !== '.' && `Worktree: ${worktree}`,
    worktree === null && 'Heed 0.1.0 started it, and did not record its worktree.',
    phase === 'exited' && status === null && !signal && 'Its supervisor was killed, so the status could not be read.',
    is_running && `To end it: heed kill ${run}`,
    is_newest === false && 'A newer execution of this name has been started in its worktree.',
  ]
    .filter(Boolean)
    .join('\n');
}

/** `resolveWatch` would truncate the end, which has the last output and the log's path. */
function formatBody(event: CommandEvent, isMet: boolean): string {
  const { tail = '', first_error: firstError } = event;
  const footer = formatFooter(event);
  const appendTail = (header: string): string => {
    const lastLines = truncateStart(tail, MAX_BODY_CODE_UNITS - header.length - footer.length - 2);
    return truncateStart([header, lastLines, footer].filter(Boolean).join('\n'), MAX_BODY_CODE_UNITS);
  };
  const body = appendTail('');
  if (isMet || !firstError || body.includes(firstError)) return body;
  return appendTail(`First error:\n${firstError}\nLast lines:`);
}

async function reportEnd(event: CommandEvent): Promise<string> {
  const { name, run, phase, log, status = null, signal = null, stop_reason = null, finished_at = null } = event;
  const { worktree = null, started_at = null } = event;
  const isMet = phase === 'exited' && status === 0 && !stop_reason;
  const ageMs = finished_at === null ? 0 : (await now()) - finished_at;
  const age = ageMs < MIN_REPORTED_AGE_MS ? '' : `, ${describeDuration(ageMs)} ago`;
  return resolveWatch(isMet ? 'met' : 'failed', {
    title: `${truncateText(name, 70)} ${describeEnd(event)}${age} [${truncateText(run, 20)}]`,
    lines: [formatBody(event, isMet)],
    data: { name, run, phase, status, signal, log, worktree, stop_reason, started_at, finished_at },
  });
}

export async function check({ name, worktree, run }: Params): Promise<string> {
  if (`${name}${worktree}${run}`.includes('*')) return failWatch('name, worktree and run must not contain *');
  const event = trigger.event?.body as CommandEvent | null | undefined;
  let execution = await loadState<CommandEvent>();
  const boundRun = execution?.run ?? (run === NEWEST_RUN && event?.is_newest !== false ? event?.run : run);
  if (event && event.run === boundRun) execution = event;
  if (execution && execution.phase !== 'started') return reportEnd(execution);
  await saveState(execution);
  if (!execution) {
    const location = worktree === '.' ? 'the main checkout' : worktree;
    return run === NEWEST_RUN
      ? `waiting for ${name}, which has not run in ${location}`
      : `waiting for ${name} [${run}]`;
  }
  const age = execution.started_at ? `, started ${describeDuration((await now()) - execution.started_at)} ago` : '';
  return `${name} is running${age} [${execution.run}]`;
}
