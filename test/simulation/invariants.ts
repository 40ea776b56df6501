import { inspect, isDeepStrictEqual } from 'node:util';

const formatValue = (value) => inspect(value, { depth: 5, breakLength: 160 });
const compareByWatchId = (a, b) => a.flow_id.localeCompare(b.flow_id);

/** Throws unless `actual` equals one of `expectedValues`. */
export function assertInvariant(rule, actual, ...expectedValues) {
  if (expectedValues.some((expected) => isDeepStrictEqual(actual, expected))) return;
  throw new Error(
    `Invariant violated: ${rule}.\nHeed: ${formatValue(actual)}\nModel: ${expectedValues.map(formatValue).join(' or ')}`,
  );
}

export const pickFields = (value, fieldNames) => Object.fromEntries(fieldNames.map((name) => [name, value[name]]));

async function compareInbox(agent, watches) {
  const { items } = await agent('inbox.wait', { timeout_ms: 0, limit: 1000 });
  const foreignItems = items.filter(({ flow_id }) => flow_id !== null && !watches.some(({ id }) => id === flow_id));
  assertInvariant("an inbox has only its own agent's items", foreignItems, []);
  for (const { id, unreadItems } of watches) {
    const actual = items
      .filter(({ flow_id }) => flow_id === id)
      .map(({ kind, data, outcome }) => ({ kind, ...(kind === 'digest' && data), ...(outcome && { outcome }) }));
    assertInvariant(`${id} has one item for each firing, in order, and none once it has stopped`, actual, unreadItems);
  }
}

async function compareListing(agent, watches, model) {
  const expected = watches.map((watch) => ({
    flow_id: watch.id,
    state: model.getWatchState(watch),
    version: watch.version,
    expires_at: watch.expiresAt,
    incarnation: watch.incarnation,
    state_epoch: watch.epoch,
  }));
  const fieldNames = ['flow_id', 'state', 'version', 'expires_at', 'incarnation', 'state_epoch'];
  const actual = (await agent('flow.list')).flows.map((flow) => pickFields(flow, fieldNames));
  assertInvariant(
    'an agent lists its own watches, in their current state',
    actual.toSorted(compareByWatchId),
    expected.toSorted(compareByWatchId),
  );
}

async function compareRun(runner, run) {
  const { status, step_states } = (await runner('run.get', { run_id: run.id })).run;
  const steps = step_states.map((step) => ({
    done: step.status === 'done',
    verified: step.verified,
    watchId: step.waiting?.flow_id,
  }));
  assertInvariant('a step is done when its own watch is met, and only then', { status, steps }, run.expectedState);
}

/** Compares each agent's inbox, watch list and run with the model. */
export async function compareViews({ agents, model, run }) {
  for (const agent of agents) {
    const watches = model.all.filter((watch) => watch.agent === agent.id);
    await compareInbox(agent, watches);
    await compareListing(agent, watches, model);
  }
  if (run) await compareRun(agents[0], run);
}

/**
 * Asserts one lifecycle event per change, with consecutive `seq` values. `liveWatches` is from `flow.instance.live`.
 */
export async function compareLifecycles({ model }, core, liveWatches) {
  for (const { id, phase, changes } of model.all) {
    const readEvent = (seq, change) =>
      core('events_get', { event_key: `${id}:${seq}`, event_name: `flow_instance_${change}` }).then(
        ({ body }) => ({ change, ...pickFields(JSON.parse(body), ['seq', 'version', 'expires_at']) }),
        ({ code }) => code,
      );
    const rule = `each change to ${id} has the next seq`;
    for (const [index, change] of changes.entries())
      assertInvariant(rule, await readEvent(index + 1, change.change), { ...change, seq: index + 1 });
    assertInvariant(rule, await readEvent(changes.length + 1, 'ended'), 'event_not_visible');
    assertInvariant(rule, liveWatches.get(id)?.seq, phase === 'ended' ? undefined : changes.length);
  }
}
