import { assertAgentVisible } from '../../access/principals.ts';
import type { OperationHandlers } from '../../contract/operations/index.ts';
import type { overviewOperations } from '../../contract/operations/overview.ts';
import { dismissUntakenItems } from '../../inbox/untaken-items.ts';
import type { Runtime } from '../../store/runtime.ts';
import { requireVisibleWatch } from '../../watches/instances/rows.ts';
import { dismissFailedWait, listRecentWaits } from '../../watches/instances/wait-history.ts';
import { listAgentActivity } from './conversations.ts';
import { listProblems } from './problems.ts';

/** The overview combines what the inbox, watches and runs report, so it is above all three. */
export function createOverviewHandlers({ store, clock }: Runtime): OperationHandlers<typeof overviewOperations> {
  return {
    'overview.problems': ({ limit }, { caller }) => store.read((db) => listProblems(db, caller, limit, clock.now())),
    'overview.conversations': (page, { caller }) =>
      store.read((db) => listAgentActivity(db, caller, page, clock.now())),
    'overview.timeline': ({ limit }, { caller }) => store.read((db) => listRecentWaits(db, caller, limit, clock.now())),

    'overview.dismiss_wait': ({ flow_id }, { caller }) =>
      store.write(async (tx) => {
        await requireVisibleWatch(tx, caller, flow_id);
        await dismissFailedWait(tx, flow_id);
        return {};
      }),

    'overview.dismiss_notices': (input, { caller }) =>
      store.write(async (tx) => {
        await assertAgentVisible(tx, caller, input.agent_id);
        await dismissUntakenItems(tx, input);
        return {};
      }),
  };
}
