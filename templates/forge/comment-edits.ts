import type { ActivityEvent } from './activity-events.ts';
import type { RepoClient } from './client.ts';
import type { Comment } from './forge.ts';

/** Longer than a minute, so that a comment that is rewritten every minute is not reported each time. */
const EDIT_QUIET_PERIOD_MS = 90_000;

/** A comment that never stops changing is reported once, after this long. */
const MAX_EDIT_DELAY_MS = 600_000;

const MAX_REPORTS_PER_SCOPE = 2;
const MAX_TRACKED_COMMENTS = 100;

/** Stored in `kv` by comment id, and persists across a reopening. */
interface EditRecord {
  reportedHash: string;
  hash: string;
  /** When `hash` last changed, and when it first differed from `reportedHash`. */
  changedAt: number;
  divergedAt: number;
  scope: string;
  reportCount: number;
}

/** Ignores digits, so that a new timestamp or counter is not an edit. */
const hashBody = async (body: string): Promise<string> => (await text.hash(body.replace(/\d+/g, '0'))).slice(0, 16);

/** Returns when the edit in `record` is reported, or Infinity. */
function getReportTime({ hash, reportedHash, changedAt, divergedAt, reportCount }: EditRecord): number {
  if (hash === reportedHash || reportCount >= MAX_REPORTS_PER_SCOPE) return Infinity;
  return Math.min(changedAt + EDIT_QUIET_PERIOD_MS, reportCount === 0 ? divergedAt + MAX_EDIT_DELAY_MS : Infinity);
}

/**
 * Finds the comments that a bot has edited, as review bots do to replace a placeholder with findings. The limit on
 * reports per comment starts again when `scope` changes.
 */
export async function findBotEdits(
  repo: RepoClient,
  comments: Comment[],
  scope: string,
): Promise<{ events: ActivityEvent[]; markSeen: () => Promise<unknown> }> {
  const stored = await kv.get<Record<number, EditRecord>>('edits');
  const records: Record<number, EditRecord> = {};
  const events: ActivityEvent[] = [];
  const checkTime = Date.now();
  for (const comment of comments.filter(({ isBot }) => isBot).slice(-MAX_TRACKED_COMMENTS)) {
    const hash = await hashBody(comment.body);
    const previous = stored?.[comment.id];
    const record: EditRecord = {
      hash,
      scope,
      reportedHash: previous?.reportedHash ?? hash,
      changedAt: previous?.hash === hash ? previous.changedAt : checkTime,
      divergedAt: previous && previous.hash !== previous.reportedHash ? previous.divergedAt : checkTime,
      reportCount: previous?.scope === scope ? previous.reportCount : 0,
    };
    const remainingMs = getReportTime(record) - repo.oldestReadAt;
    if (remainingMs <= 0) events.push({ kind: 'edited_comment', description: 'edited a comment', comment });
    else if (remainingMs < Infinity) await repo.scheduleRecheck(remainingMs);
    records[comment.id] =
      remainingMs <= 0 ? { ...record, reportedHash: hash, reportCount: record.reportCount + 1 } : record;
  }
  return { events, markSeen: () => kv.set('edits', records) };
}
