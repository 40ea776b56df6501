import { describeDuration } from '../../src/core/duration.ts';
import { sendNotice } from '../shared/report.ts';

export async function check({ every }: { every: string }): Promise<string> {
  const now = trigger.due ?? Date.now();
  const startedAt = trigger.first ? null : await kv.get<number>('started_at');
  if (startedAt === null) {
    await kv.set('started_at', now);
    return `the first tick is in ${every}`;
  }
  const elapsed_ms = now - startedAt;
  const lateText = trigger.catch_up ? '; this notice is late, and stands for every tick that was missed' : '';
  return sendNotice({
    title: `The interval of ${every} has passed, ${describeDuration(elapsed_ms)} after it was set${lateText}`,
    data: { every, elapsed_ms, is_late: trigger.catch_up ?? false },
    replaceKey: 'tick',
  });
}
