import { signal } from '@preact/signals';
import { describeDuration } from '../../src/core/duration.ts';

const CLOCK_TICK_MS = 10_000;

const lastTickAt = signal(0);
setInterval(() => (lastTickAt.value = Date.now()), CLOCK_TICK_MS);

/** Returns the current time, and renders the calling component again as it advances. */
export const useNow = (): number => Math.max(lastTickAt.value, Date.now());

const LOCAL_TIME_FORMAT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** Formats `at` in the browser's locale and time zone. */
export const formatLocalTime = (at: number): string => LOCAL_TIME_FORMAT.format(at);

export const LocalTime = ({ at }: { at: number }) => (
  <time dateTime={new Date(at).toISOString()}>{formatLocalTime(at)}</time>
);

export function RelativeTime({ at }: { at: number | null | undefined }) {
  const now = useNow();
  if (!at) return <span class="muted">–</span>;
  const duration = describeDuration(Math.abs(at - now)).split(' ')[0];
  return (
    <time dateTime={new Date(at).toISOString()} title={formatLocalTime(at)}>
      {duration === '0s' ? 'now' : at > now ? `in ${duration}` : `${duration} ago`}
    </time>
  );
}
