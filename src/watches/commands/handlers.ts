import { recordAuditEntry } from '../../access/audit.ts';
import { getLifecycleEvent } from '../../bus/outbox.ts';
import { NEWEST_RUN } from '../../contract/command-watch.ts';
import type { commandOperations } from '../../contract/operations/commands.ts';
import type { eventOperations } from '../../contract/operations/events.ts';
import type { OperationHandlers } from '../../contract/operations/index.ts';
import { Refusal } from '../../contract/refusal.ts';
import { AGENT_MODULE, getEventTopic } from '../../engine/events/matching.ts';
import type { PendingEvent } from '../../engine/events/publish.ts';
import { publishAbsence } from './command-events.ts';
import type { Commands } from './commands.ts';
import { listExecutions, requireVisibleCommand, resolveCommandTarget } from './executions.ts';
import { flushLogWatches } from './flush-log.ts';
import { readCommandLog } from './read-log.ts';
import type { WatchDependencies } from '../dependencies.ts';

export function createEventHandlers(
  dependencies: WatchDependencies,
  commands: Commands,
): OperationHandlers<typeof eventOperations & typeof commandOperations> {
  const { store, engine, clock } = dependencies;
  return {
    async 'event.publish'({ events }, { caller }) {
      const isAgent = caller.role === 'agent';
      if (events.some(({ module }) => (module === AGENT_MODULE) !== isAgent)) {
        const rule = isAgent
          ? 'An agent may publish only as the module "agent".'
          : 'The module "agent" is reserved for events that an agent publishes to its own watches.';
        throw new Refusal('not_permitted', `${rule} None of these events was published.`);
      }
      const pendingEvents = events.map((event): PendingEvent => ({ topic: getEventTopic(event, caller.id), event }));
      await engine.publish(pendingEvents);
      const counts = { accepted: 0, overflowed: 0, duplicates: 0 };
      for (const { publishStatus = 'duplicates' } of pendingEvents) counts[publishStatus]++;
      return counts;
    },

    events_get: (input, { caller }) => store.read((db) => getLifecycleEvent(db, caller, input)),

    'command.start': async (input, context) => ({ replaced: await commands.startCommand(context, input) }),
    'command.hold': (input, context) => commands.holdCommand(context, input),
    'command.flush': async ({ log }) => ({ watched: await flushLogWatches(dependencies, log) }),
    'command.finish': async (input, { caller }) => ({ current: await commands.finishCommand(caller.id, input) }),
    'command.get': (input, context) => commands.getCommand(context, input),

    'command.resolve': (input, { caller }) =>
      store.write(async (tx) => {
        const target = await resolveCommandTarget(tx, caller.id, input, clock.now());
        if (target.run === NEWEST_RUN) await publishAbsence(tx, engine, caller.id, target);
        return target;
      }),

    async 'command.list'(input, { caller }) {
      const as_of = clock.now();
      return { as_of, ...(await store.read((db) => listExecutions(db, caller, input, as_of))) };
    },

    'command.log': (input, { caller }) =>
      store.read(async (db) => {
        const row = await requireVisibleCommand(db, caller, input);
        return readCommandLog(row, await dependencies.policies.loadForPrincipal(db, row.agent_id));
      }),

    'command.kill': (input, { caller }) =>
      store.write(async (tx) => {
        const row = await requireVisibleCommand(tx, caller, input);
        if (row.phase === 'exited') return { requested: false };
        await commands.requestKill(tx, row);
        if (caller.role === 'operator')
          await recordAuditEntry(tx, { caller, now: clock.now() }, 'command.kill', row.run);
        return { requested: true };
      }),
  };
}
