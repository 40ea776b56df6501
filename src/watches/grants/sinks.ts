import { ACTIONS } from '../../contract/inbox-item.ts';
import type { Manifest } from '../../contract/manifest.ts';
import { SELF_PLACEHOLDER } from '../../contract/placeholder-schema.ts';
import { diffLines, type GrantModule } from './grant-module.ts';

const ACTION_DESCRIPTIONS = {
  silent: 'leave notices that interrupt nothing',
  piggyback: 'leave notices that are appended to its next tool result',
  wake: 'leave notices that wake it',
};

const describeAgent = (agent: string): string => (agent === SELF_PLACEHOLDER ? 'its own agent' : agent);

const resolveAgent = (agent: string, ownerId: string): string => (agent === SELF_PLACEHOLDER ? ownerId : agent);

/** `digest_max` also permits every lower action. */
function listSinkPermissions({ sinks = [] }: Manifest): string[] {
  return sinks.flatMap((sink) => {
    if (sink.kind) return 'sink.wait';
    const actions = ACTIONS.slice(0, ACTIONS.indexOf(sink.digest_max) + 1);
    return actions.map((action) => `sink.digest: ${action} for ${sink.agent}`);
  });
}

export const sinksModule: GrantModule = {
  section: 'grants',
  describe: ({ sinks = [] }) =>
    sinks.map((sink) =>
      sink.kind
        ? 'sink.wait: say that a wait is met or has failed'
        : `sink.digest: for ${describeAgent(sink.agent)}, ${ACTION_DESCRIPTIONS[sink.digest_max]}`,
    ),
  diff: (previous, next) => diffLines(previous, next, listSinkPermissions),
  plan: ({ sinks = [] }, { agentId }) => ({
    ...(sinks.some((sink) => sink.kind === 'wait') && { wait: true }),
    digest: sinks.flatMap((sink) =>
      sink.kind ? [] : { agentId: resolveAgent(sink.agent, agentId), cap: sink.digest_max },
    ),
  }),
};

export const statusModule: GrantModule = {
  section: 'grants',
  describe: ({ status = [] }) => status.map((agent) => `sink.status: set a status line for ${describeAgent(agent)}`),
  diff: (previous, next) =>
    diffLines(previous, next, ({ status = [] }) => status.map((agent) => `sink.status: for ${agent}`)),
  plan: ({ status }, { agentId }) => (status ? { status: status.map((agent) => resolveAgent(agent, agentId)) } : {}),
};
