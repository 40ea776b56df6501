import { resolveWatch } from '../shared/report.ts';

const MINUTE_MS = 60_000;

function formatDelay(delayMs: number): string {
  const minutes = Math.round(delayMs / MINUTE_MS);
  return minutes < 60 ? `${minutes}m` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export async function check({ at }: { at: string }): Promise<string> {
  const dueAt = Date.parse(at);
  // The operator can trigger a manual check before `at`.
  if ((trigger.due ?? 0) < dueAt) return `waiting for ${at}`;
  const late_ms = Math.max(Date.now() - dueAt, 0);
  const title =
    late_ms > MINUTE_MS ? `The time ${at} has passed; this notice is ${formatDelay(late_ms)} late` : `It is ${at}`;
  return resolveWatch('met', { title, data: { at, late_ms } });
}
