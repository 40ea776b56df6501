// A watch that outlived a daemon has yet to report what changed meanwhile. That is news only to its own subscribers.
import { needsLocalHost, type Plan } from '../../contract/plan.ts';
import type { Engine } from '../../engine/engine.ts';
import { NO_SESSION } from '../../inbox/recipients.ts';
import { listOwnedSessions } from '../../inbox/session-roster.ts';
import { loadSubscribersByWatch } from '../../inbox/subscribers.ts';
import type { Reader } from '../../store/store.ts';
import type { Watch } from './rows.ts';

/** Rolls back a request to join the watch, which is repeated after `Engine.catchUp`. */
export class CatchUpRequiredError extends Error {
  readonly watchId: string;

  constructor(watchId: string) {
    super(`${watchId} must be checked before it gains a subscriber.`);
    this.watchId = watchId;
  }
}

/** Throws if `session` would join a live `watch` that may be about to report a change from before the request. */
export async function assertCaughtUp(
  db: Reader,
  engine: Engine,
  { flow_id, agent_id, opened_at, disabled_by }: Watch,
  plan: Plan,
  session = NO_SESSION,
): Promise<void> {
  if (opened_at >= engine.startedAt || disabled_by || !plan.onChange || !needsLocalHost(plan)) return;
  const ownSessions = await listOwnedSessions(db, agent_id, session);
  const subscribers = (await loadSubscribersByWatch(db, [flow_id])).get(flow_id) ?? [];
  // A subscriber may be repeating a request whose reply a crash lost.
  if (!subscribers.some((subscriber) => ownSessions.includes(subscriber.session)))
    throw new CatchUpRequiredError(flow_id);
}
