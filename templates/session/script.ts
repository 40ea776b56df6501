import { describeDuration } from '../../src/core/duration.ts';
import { formatCount, resolveWatch, truncateText } from '../shared/report.ts';

/** A harness can start a queued prompt just after it has reported a stop. */
const IDLE_DEBOUNCE_MS = 1000;

function listPendingWork({ watches, unread_count, request_count }: SessionStatus): string[] {
  return [
    watches.length > 0 && `${watches.length} live ${watches.length === 1 ? 'watch' : 'watches'}`,
    unread_count > 0 && formatCount(unread_count, 'unread notice'),
    request_count > 0 && formatCount(request_count, 'undecided request'),
  ].filter((text) => text !== false);
}

export async function check({ target, until }: { target: string; until: 'idle' | 'closed' }): Promise<string> {
  const subject = `The conversation ${truncateText(target, 80)}`;
  const status = await agent.session();
  const report = (outcome: 'met' | 'failed', text: string): Promise<string> =>
    resolveWatch(outcome, {
      title: `${subject} ${text}`,
      lines: status ? [`Worktree: ${status.worktree}`] : [],
      data: { target, state: status?.state ?? 'closed' },
    });

  // Heed deletes the record of an ended session after a while.
  if (!status)
    return until === 'closed' ? report('met', 'has ended') : report('failed', 'has ended, in an unknown state');
  const { state, stopped_at } = status;
  const pendingText = listPendingWork(status).join(', ');
  if (state === 'closed') {
    if (until === 'closed' || (stopped_at !== null && !pendingText)) return report('met', 'has ended');
    return report('failed', `has ended ${stopped_at === null ? 'without finishing a turn' : `with ${pendingText}`}`);
  }
  if (state === 'working' || stopped_at === null) return `${subject} has not stopped`;
  if (state === 'waiting')
    return `${subject} has stopped with ${pendingText}: ${status.watches.join(' ')}`.replace(/: $/, '');
  if (until === 'closed') return `${subject} is idle`;

  const idleMs = Date.now() - stopped_at;
  if (idleMs >= IDLE_DEBOUNCE_MS)
    return report('met', `is idle: it stopped ${describeDuration(idleMs)} ago, with nothing pending`);
  await again(Math.min(IDLE_DEBOUNCE_MS - idleMs, IDLE_DEBOUNCE_MS));
  return `${subject} has just stopped`;
}
