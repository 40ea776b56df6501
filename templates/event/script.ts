import { describeDuration } from '../../src/core/duration.ts';
import { reportChange } from '../shared/report.ts';

/** A younger event is reported without its age. */
const MIN_REPORTED_AGE_MS = 1000;

export async function check({ name, repeat }: { name: string; repeat: string }): Promise<string> {
  const { event } = trigger;
  // `kv` outlives the watch's end, so setting the watch again does not report the same event from the lookback.
  if (!event || event.event_key === (await kv.get('reported_key'))) return `waiting for: heed emit ${name}`;
  await kv.set('reported_key', event.event_key);

  const { body, headers, published_at = Date.now() } = event;
  const age_ms = Math.max(Date.now() - published_at, 0);
  const bodyText = typeof body === 'string' ? body : JSON.stringify(body);
  return reportChange(repeat, {
    title: `The event ${name} was emitted${age_ms < MIN_REPORTED_AGE_MS ? '' : ` ${describeDuration(age_ms)} ago`}`,
    lines: [...(body === null ? [] : [bodyText]), ...Object.entries(headers).map((header) => header.join(': '))],
    isLong: true,
    // An item's data is limited to 8,192 bytes, and JSON can escape one character as six.
    data: { name, age_ms, ...(bodyText.length <= 1300 && { body }) },
  });
}
