import { AGENT_TOPIC, KEYS, LIFETIMES } from './scenario.ts';
import { createRefusedReply } from './watch-model.ts';
import { generateWeightedAction } from './weighted-actions.ts';

// An action has `call`, which runs it on the daemon, and `applyToModel`, which returns the expected reply. Actions are
// idempotent, so an action whose reply is lost can be retried.

const EVENT_BODIES = [
  {},
  {},
  {},
  { outcome: 'met' },
  { outcome: 'met', end: true },
  { outcome: 'failed' },
  { end: true },
];

const getOwner = ({ agents }, watch) => agents.find(({ id }) => id === watch.agent);

/** Usually picks from `preferred`, because a rejected or no-op action reaches no new state. */
const pickPreferred = ({ random }, preferred, all) =>
  random.pick(preferred.length === 0 || random.isOneIn(4) ? all : preferred);
const pickVersion = (scenario) =>
  pickPreferred(scenario, [...scenario.model.approvedVersions], [...scenario.codeHashes.keys()]);

function createAction(scenario, caller, name, request, applyToModel) {
  const callerLabel = caller === scenario.operator ? 'operator' : `agent ${scenario.agents.indexOf(caller)}`;
  return {
    name,
    description: `${callerLabel} ${name} ${JSON.stringify(request)}`,
    call: () => caller(name, request),
    applyToModel,
  };
}

function generateInstantiateAction(
  scenario,
  agent = scenario.random.pick(scenario.agents),
  key = scenario.random.pick(KEYS),
) {
  const { random, model } = scenario;
  const options = { version: pickVersion(scenario), expires_in: random.isOneIn(20) ? '2d' : random.pick(LIFETIMES) };
  const caller = random.isOneIn(5) ? random.pick([scenario.operator, ...scenario.agents]) : agent;
  const request = { template: model.template.id, params: { key }, agent_id: agent.id, ...options };
  return createAction(scenario, caller, 'flow.instantiate', request, () =>
    [agent, scenario.operator].includes(caller)
      ? model.instantiate({ agent: agent.id, key, ...options })
      : createRefusedReply('not_permitted'),
  );
}

/** Extends a watch, moves it to another version or reopens it. */
function generateRenewAction(scenario) {
  const watch = scenario.random.pick(scenario.model.all);
  return watch && generateInstantiateAction(scenario, getOwner(scenario, watch), watch.key);
}

const createWatchActionGenerator = (name, method, isPreferred) => (scenario) => {
  const { random, model, operator } = scenario;
  const watch = pickPreferred(scenario, model.all.filter(isPreferred), model.all);
  if (!watch) return undefined;
  const owner = getOwner(scenario, watch);
  const caller = random.pick([owner, owner, operator, random.pick(scenario.agents)]);
  const callerKind = caller === operator ? 'operator' : caller === owner && 'owner';
  return createAction(scenario, caller, name, { flow_id: watch.id }, () =>
    callerKind ? model[method](watch, callerKind) : createRefusedReply('not_permitted'),
  );
};

const generateEndAction = createWatchActionGenerator('flow.instance.end', 'end', ({ phase }) => phase !== 'ended');
const generateDisableAction = createWatchActionGenerator('flow.disable', 'disable', ({ phase }) => phase === 'open');
const generateEnableAction = createWatchActionGenerator('flow.enable', 'enable', ({ disabledBy }) => disabledBy);

function generateRevokeAction(scenario, version = pickVersion(scenario)) {
  const { operator, model } = scenario;
  return createAction(scenario, operator, 'package.revoke', { package: model.template.id, version }, () =>
    model.revoke(version),
  );
}

function generateApproveAction(scenario) {
  const { model, codeHashes } = scenario;
  const version = [...codeHashes.keys()].find((candidate) => !model.approvedVersions.has(candidate));
  if (!version) return undefined;
  const request = { package: model.template.id, version, code_hash: codeHashes.get(version) };
  return createAction(scenario, scenario.operator, 'package.approve', request, () => {
    model.approvedVersions.add(version);
    return { state: 'approved' };
  });
}

function createPublishAction(scenario, caller, contents) {
  const [publisherId, topic] = caller === scenario.operator ? [undefined, scenario.topic] : [caller.id, AGENT_TOPIC];
  const events = contents.map(({ key, ...event }) => ({ ...topic, version: 1, headers: { key }, ...event }));
  return createAction(scenario, caller, 'event.publish', { events }, () => scenario.model.publish(publisherId, events));
}

function generatePublishAction(scenario) {
  const { random, model } = scenario;
  const target = random.pick(model.live);
  // Use a small key space, so that some events are duplicates.
  const contents = Array.from({ length: 1 + random.nextInt(3) }, () => ({
    event_key: `event ${random.nextInt(20)}`,
    key: pickPreferred(scenario, target ? [target.key] : [], KEYS),
    body: random.pick(EVENT_BODIES),
  }));
  return createPublishAction(scenario, random.isOneIn(2) ? scenario.operator : random.pick(scenario.agents), contents);
}

/** Publishes a `met` event for the current step's watch. An event from another agent must not reach that watch. */
function generateProofAction(scenario) {
  const { random, run, agents, operator } = scenario;
  const watch = run.steps[run.currentStepIndex]?.watch;
  if (!watch) return undefined;
  const event = { event_key: `proof ${random.nextInt(2 ** 30)}`, key: watch.key, body: { outcome: 'met' } };
  return createPublishAction(scenario, random.pick([operator, agents[0], random.pick(agents)]), [event]);
}

/** Stops a watch while its check is in flight. The item may arrive before the reply to the stop, but never after. */
function generateInterruptAction(scenario) {
  const { random, model } = scenario;
  const watch = random.pick(
    model.live.filter((candidate) => model.listSubscribers(candidate.agent, candidate.key).includes(candidate)),
  );
  // Skip a pending epoch change: the model cannot observe whether a cancelled check reset the stored values.
  if (!watch || watch.epoch !== model.template.epochs.get(watch.version)) return undefined;
  const [owner, flow_id] = [getOwner(scenario, watch), watch.id];
  const event_key = `race ${random.nextInt(2 ** 30)}`;
  const publishAction = createPublishAction(scenario, owner, [{ event_key, key: watch.key, body: {} }]);
  if (model.listSubscribers(watch.agent, watch.key).length > 1) return publishAction;
  const stopAction = random.isOneIn(3)
    ? generateRevokeAction(scenario, watch.version)
    : createAction(scenario, owner, 'flow.instance.end', { flow_id }, () => model.end(watch, 'owner'));
  return {
    name: 'interrupt',
    description: `${publishAction.description}, and at once ${stopAction.description}`,
    async call() {
      await publishAction.call();
      const reply = await stopAction.call();
      const { items } = await owner('inbox.wait', { flow_id, timeout_ms: 0 });
      const { queued_events } = await owner('flow.get', { flow_id });
      return { ...reply, isDelivered: items.some(({ data }) => data.cause === event_key), isQueued: queued_events > 0 };
    },
    applyToModel({ isDelivered, isQueued }) {
      if (publishAction.applyToModel().accepted === 1) {
        if (isDelivered) model.processNextEvent(watch);
        else if (!isQueued) watch.queue.pop();
      }
      return stopAction.applyToModel();
    },
  };
}

function generateAcknowledgeAction(scenario) {
  const watch = scenario.random.pick(scenario.model.all.filter(({ unreadItems }) => unreadItems.length > 0));
  if (!watch) return undefined;
  const owner = getOwner(scenario, watch);
  return {
    name: 'inbox.ack',
    description: `its owner acknowledges the items of ${watch.id}`,
    async call() {
      const { items } = await owner('inbox.wait', { flow_id: watch.id, timeout_ms: 0 });
      return owner('inbox.ack', { seqs: items.map(({ seq }) => seq) });
    },
    applyToModel: () => ({ acknowledged: watch.unreadItems.splice(0).length }),
  };
}

/** `applyToModel` receives the run model, the caller's id, the step index and the reply. */
const createRunActionGenerator = (name, to_status, applyToModel) => (scenario) => {
  const { random, run, agents } = scenario;
  const caller = random.isOneIn(6) ? random.pick(agents) : agents[0];
  const stepIndex =
    to_status === 'done' && !random.isOneIn(6) ? Math.max(run.currentStepIndex, 0) : random.nextInt(run.steps.length);
  const request = {
    run_id: run.id,
    ...(to_status ? { to_status, step_id: String(stepIndex + 1) } : { reason: 'Dropped' }),
  };
  return createAction(scenario, caller, name, request, (reply) =>
    caller === scenario.unauthorizedAgent
      ? createRefusedReply('not_found')
      : applyToModel(run, caller.id, stepIndex, reply),
  );
};

const generateSubmitStepAction = createRunActionGenerator('run.advance', 'done', (run, agent, stepIndex, reply) =>
  run.submitStep(agent, stepIndex, reply.run?.step_states[stepIndex].waiting?.flow_id),
);
const generateReopenAction = createRunActionGenerator('run.advance', 'in_progress', (run, agent, stepIndex) =>
  run.reopenStep(agent, stepIndex),
);
const generateAbandonAction = createRunActionGenerator('run.abandon', undefined, (run, agent) => run.abandon(agent));

const generateOneIn = (denominator, generator) => (scenario) =>
  scenario.random.isOneIn(denominator) ? generator(scenario) : undefined;
const WATCH_ACTION_GENERATORS = [
  [3, generateInstantiateAction],
  [3, generateRenewAction],
  [1, generateEndAction],
  [1, generateDisableAction],
  [1, generateEnableAction],
  [1, generateOneIn(2, generateRevokeAction)],
  [1, generateApproveAction],
  [1, generateAcknowledgeAction],
];
const GENERATORS_BY_KIND = {
  schedule: WATCH_ACTION_GENERATORS,
  events: [...WATCH_ACTION_GENERATORS, [6, generatePublishAction], [2, generateInterruptAction]],
  run: [
    ...WATCH_ACTION_GENERATORS,
    [3, generatePublishAction],
    [5, generateSubmitStepAction],
    [5, generateProofAction],
    [1, generateInterruptAction],
    [1, generateReopenAction],
    [1, generateOneIn(5, generateAbandonAction)],
  ],
};

export const generateAction = (scenario) => generateWeightedAction(scenario, GENERATORS_BY_KIND[scenario.kind]);
