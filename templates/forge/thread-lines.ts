import { formatCount, truncateText } from '../shared/report.ts';
import { formatExcerpt } from './activity-events.ts';
import type { ReviewThread } from './forge.ts';

const MAX_LISTED_THREADS = 5;
const MAX_THREADS_IN_DATA = 10;

function formatThread({ path, line, isOutdated, author = 'somebody', body }: ReviewThread): string {
  const location = path ? `${truncateText(path, 60)}${line ? `:${line}` : ''}${isOutdated ? ' (outdated)' : ''} ` : '';
  return `${location}${author}: ${formatExcerpt(body)}`;
}

/** Returns the lines and data that a notice gives for unresolved `threads`, which are null if they cannot be read. */
export function describeThreads(threads: ReviewThread[] | null): { lines: string[]; data: Record<string, Json> } {
  if (!threads) return { lines: ['Review threads could not be read.'], data: { unresolved_thread_count: null } };
  const heading = threads.length > 0 ? [`${formatCount(threads.length, 'unresolved thread')}:`] : [];
  return {
    lines: [...heading, ...threads.slice(0, MAX_LISTED_THREADS).map(formatThread)],
    data: {
      unresolved_thread_count: threads.length,
      unresolved_threads: threads.slice(0, MAX_THREADS_IN_DATA).map(({ id, path, line }) => ({
        id,
        path: path === undefined ? null : truncateText(path, 80),
        line: line ?? null,
      })),
    },
  };
}
