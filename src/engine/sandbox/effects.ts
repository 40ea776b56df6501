import { truncateText } from '../../core/text.ts';
import type { CheckScope } from '../../host/scope.ts';
import type { CheckEffects } from './protocol.ts';

/** Removes the pending effects from a check's scope. If the check has resolved, each item gets the outcome. */
export function takeEffects(
  { kv, items: pendingItems, requests, plan }: CheckScope,
  isCheckFinished: boolean,
): CheckEffects {
  const items = pendingItems.splice(0);
  const { resolution } = requests;
  if (resolution) {
    if (isCheckFinished && items.length === 0 && !resolution.told) {
      // Waiters receive the outcome only through an inbox item.
      const title = truncateText(
        resolution.note || `The wait ${resolution.outcome === 'met' ? 'is over' : 'failed'}`,
        200,
      );
      const action = plan.grants.digest?.find((grant) => grant.agentId === plan.agentId)?.cap ?? 'wake';
      const body = title === resolution.note ? '' : resolution.note;
      items.push({ agentId: plan.agentId, content: { kind: 'digest', action, title, body, data: null, links: [] } });
    }
    for (const { content } of items) content.outcome = resolution.outcome;
    resolution.told ||= items.length > 0;
  }
  return { kv: kv.takeChanges(), items };
}
