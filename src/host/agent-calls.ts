import type { SessionReading, SetMember } from '../contract/agent-state.ts';
import { createDeniedError } from './call-error.ts';
import { defineDeferredCall, type HostCalls } from './host-call.ts';

export const agentCalls: HostCalls = {
  'agent.session': defineDeferredCall('external', {}, (scope) => {
    const { agentId, grants } = scope.plan;
    const session = grants.agent?.session;
    if (session === undefined) throw createDeniedError('the state of a conversation');
    return async () => {
      const { status, observation } = (await scope.io.queryAgent({
        kind: 'session',
        agentId,
        session,
      })) as SessionReading;
      // A harness that is killed reports nothing, so its exit must trigger the next check.
      if (observation) scope.observe(observation);
      return status;
    };
  }),

  'agent.members': defineDeferredCall('external', {}, (scope) => {
    if (!scope.plan.grants.agent?.set) throw createDeniedError("the results of the agent's watches");
    return async () => (await scope.io.queryAgent({ kind: 'members' })) as SetMember[];
  }),
};
