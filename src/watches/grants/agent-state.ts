import type { AgentGrant } from '../../contract/agent-state.ts';
import { LIST_SEPARATOR } from '../../contract/list-param.ts';
import type { Manifest } from '../../contract/manifest.ts';
import { parsePlaceholderName } from '../../contract/placeholders.ts';
import { deduplicateValues } from '../../core/collections.ts';
import type { BoundParams } from '../instances/param-values.ts';
import { assertCanWaitForSession, listAwaitedSessions } from '../sessions/assert-can-wait.ts';
import { assertValidMembers } from '../sets/assert-valid-members.ts';
import { diffLines, fillPlaceholder, type GrantModule } from './grant-module.ts';

function describeAgentGrant({ agent: { session, members, fail_on } = {} }: Manifest): string[] {
  return [
    session &&
      `agent.session: whether one of its own agent's conversations is working, idle or ended, chosen by ${parsePlaceholderName(session)}`,
    members &&
      `agent.members: read the results of its own agent's watches, chosen by ${parsePlaceholderName(members)}; send its notice in place of theirs, and then end the caller's subscriptions to them`,
    fail_on &&
      `agent.members: read the results of its own agent's watches, chosen by ${parsePlaceholderName(fail_on)}; send its failure in place of theirs`,
  ].filter((line) => typeof line === 'string');
}

function planAgentGrant({ agent: { session, members, fail_on } = {} }: Manifest, bound: BoundParams): AgentGrant {
  const listIds = (placeholder = ''): string[] =>
    deduplicateValues(fillPlaceholder(placeholder, bound).split(LIST_SEPARATOR).filter(Boolean));
  return {
    ...(session && { session: fillPlaceholder(session, bound) }),
    ...((members ?? fail_on) && { set: { memberIds: listIds(members), failOnIds: listIds(fail_on) } }),
  };
}

export const agentModule: GrantModule = {
  section: 'grants',
  describe: describeAgentGrant,
  diff: (previous, next) => diffLines(previous, next, describeAgentGrant),
  plan: (manifest, { bound }) => (manifest.agent ? { agent: planAgentGrant(manifest, bound) } : {}),
  async validate(manifest, { db, agentId, bound, session: waiter, now }) {
    const { session, set } = planAgentGrant(manifest, bound);
    if (set) await assertValidMembers(db, agentId, set);
    const targets = [
      ...(session === undefined ? [] : [session]),
      ...(await listAwaitedSessions(db, agentId, set?.memberIds ?? [])),
    ];
    for (const target of targets) await assertCanWaitForSession(db, agentId, { waiter, target }, now);
    return undefined;
  },
};
