import type { RepoClient } from './client.ts';

/** A state that lasts until somebody acts. */
export interface Stall {
  /** Identifies the occurrence. */
  key: string;
  /** How long the state must last before it is reported. */
  graceMs: number;
}

/** Stored in `kv` by key, and persists across a reopening. */
type StallRecords = Record<string, { since: number; isReported: boolean }>;

/** A watch that is set again later than this after a report may be for a caller that never received it. */
const ACKNOWLEDGEMENT_TIMEOUT_MS = 600_000;

export const WAIT_AGAIN_HINT = 'To keep waiting in spite of this, set the same watch again.';

async function loadStallRecords(): Promise<StallRecords | null> {
  if (trigger.first && Date.now() - ((await kv.get<number>('stall_reported_at')) ?? 0) > ACKNOWLEDGEMENT_TIMEOUT_MS)
    await kv.delete('stalls');
  return kv.get<StallRecords>('stalls');
}

/**
 * Returns the `stalls` that are due and that this watch has not reported, and records them as reported. A stall that is
 * absent from `stalls` is forgotten, unless `isPartial` says that the forge has not computed its state yet.
 */
export async function takeDueStalls<T extends Stall>(repo: RepoClient, stalls: T[], isPartial = false): Promise<T[]> {
  const stored = await loadStallRecords();
  if (!stored && stalls.length === 0) return [];
  const records: StallRecords = isPartial ? { ...stored } : {};
  const dueStalls: T[] = [];
  for (const stall of stalls) {
    const { since, isReported } = stored?.[stall.key] ?? { since: Date.now(), isReported: false };
    const remainingMs = stall.graceMs === 0 ? 0 : since + stall.graceMs - repo.oldestReadAt;
    records[stall.key] = { since, isReported: isReported || remainingMs <= 0 };
    if (isReported) continue;
    if (remainingMs <= 0) dueStalls.push(stall);
    else if (remainingMs < Infinity) await repo.scheduleRecheck(remainingMs);
  }
  await kv.set('stalls', records);
  if (dueStalls.length > 0) await kv.set('stall_reported_at', Date.now());
  return dueStalls;
}
