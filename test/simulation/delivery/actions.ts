import { MINUTE, SECOND } from '../../../src/core/duration.ts';
import { AGENT_TOPIC } from '../scenario.ts';
import { generateWeightedAction } from '../weighted-actions.ts';
import { PERSON, SHELL } from './delivery-model.ts';

// Actions have the shape of those in ../actions.ts.

const WORKTREES = ['/worktrees/a', '/worktrees/b'];
const MAX_OPEN_SESSIONS = 4;
const MAX_WATCHES = 6;
/** The shortest expires after a few actions, so that a consumer also acknowledges and releases too late. */
const LEASES_MS = [3 * SECOND, 10 * SECOND, 25 * SECOND, MINUTE];

/** `label` names the case in the counts. The reply is not compared unless `applyToModel` returns fields. */
const createAction = (caller, label, name, request, applyToModel) => ({
  name: label,
  description: `${label}: ${name} ${JSON.stringify(request)}`,
  call: () => caller(name, request),
  applyToModel: (reply) => applyToModel(reply) ?? {},
});

export function createOpenAction({ agent, model }, label, session) {
  const request = { session: session.id, worktree: session.worktree, resumed: session.isOpen === false };
  return createAction(agent, label, 'session.open', request, () => model.openSession(session));
}

function generateStartAction(scenario) {
  const { model, random } = scenario;
  if (model.openSessions.length >= MAX_OPEN_SESSIONS) return undefined;
  const id = `session-${model.sessions.length}`;
  return createOpenAction(scenario, 'start a session', { id, name: id, worktree: random.pick(WORKTREES) });
}

function generateTurnAction(scenario) {
  const session = scenario.random.pick(scenario.model.openSessions);
  return session && createOpenAction(scenario, 'take a turn', session);
}

function generateResumeAction(scenario) {
  const session = scenario.random.pick(scenario.model.sessions.filter(({ isOpen }) => !isOpen));
  return session && createOpenAction(scenario, 'resume a session', session);
}

function generateCloseAction({ agent, model, random }) {
  const session = random.pick(model.openSessions);
  if (!session) return undefined;
  return createAction(agent, 'end a session', 'session.close', { session: session.id }, () =>
    model.closeSession(session),
  );
}

function createSubscribeAction({ agent, operator, model, template }, label, watch, subscriber) {
  const note = `${watch.key} for ${subscriber.name}`;
  const request = { template, version: 1, params: { key: watch.key }, expires_in: '1d', note };
  const [caller, identity] =
    subscriber === PERSON ? [operator, { agent_id: agent.id }] : [agent, { session: subscriber.id }];
  return createAction(caller, label, 'flow.instantiate', { ...request, ...identity }, () =>
    model.subscribe(watch, subscriber, note),
  );
}

function generateWatchAction(scenario) {
  const { model, random } = scenario;
  const subscriber = random.pick(random.isOneIn(4) ? [SHELL, PERSON] : model.openSessions);
  if (!subscriber || model.watches.length >= MAX_WATCHES) return undefined;
  const watch = { key: `watch-${model.watches.length}`, notes: new Map() };
  return createSubscribeAction(
    scenario,
    `set a watch as ${subscriber.id ? 'a session' : subscriber.name}`,
    watch,
    subscriber,
  );
}

/** Only sessions of different worktrees share a watch, so that no session has two copies of one item. */
function generateShareAction(scenario) {
  const { model, random } = scenario;
  const [watch, session] = [random.pick(model.watches), random.pick(model.openSessions)];
  const isInOtherWorktree = ({ worktree }) => worktree && worktree !== session.worktree;
  if (!watch || !session || !watch.notes.keys().every(isInOtherWorktree)) return undefined;
  return createSubscribeAction(scenario, 'share a watch', watch, session);
}

function generateFireAction({ agent, model, random }) {
  const watch = random.pick(model.watches);
  if (!watch) return undefined;
  const event_key = `item-${model.notices.length}`;
  const events = [{ ...AGENT_TOPIC, version: 1, headers: { key: watch.key }, event_key, body: {} }];
  return createAction(agent, 'fire a watch', 'event.publish', { events }, () => model.fire(watch, event_key));
}

/** Sometimes acts on the offers before the last action, as a consumer does that loses a race. */
function generateReserveAction(scenario) {
  const { agent, model, random, reservations, offers } = scenario;
  const knownOffers = random.isOneIn(3) ? scenario.previousOffers : offers;
  const consumer = random.pick(knownOffers)?.consumer;
  if (!model.consumers.includes(consumer)) return undefined;
  // The shell's copy is never required, so the model cannot tell whether a stale offer of it is still valid.
  const isPredictable = ({ notice }) => knownOffers === offers || !notice.originals;
  const ownOffers = knownOffers.filter((offer) => offer.consumer === consumer && isPredictable(offer));
  const requestedSeqs = ownOffers.filter(() => !random.isOneIn(3)).map(({ item }) => item.seq);
  if (requestedSeqs.length === 0) return undefined;

  const validOffers = offers.filter((offer) => offer.consumer === consumer && requestedSeqs.includes(offer.item.seq));
  const label = validOffers.length === requestedSeqs.length ? 'reserve' : 'reserve after losing a race';
  const request = { session: consumer.id, seqs: requestedSeqs, lease_ms: random.pick(LEASES_MS) };
  const callWithSortedReply = async (...args) => {
    const reply = await agent(...args);
    return { ...reply, seqs: reply.seqs.toSorted((a, b) => a - b) };
  };
  return createAction(callWithSortedReply, label, 'inbox.reserve', request, (reply) => {
    const lease = model.reserve(
      validOffers.map(({ notice }) => notice),
      request.lease_ms,
    );
    const reservedOffers = validOffers.filter(({ notice }) => lease.notices.includes(notice));
    const seqs = reservedOffers.map(({ item }) => item.seq);
    // If the daemon crashed after the commit, the retry reserves nothing, and no consumer holds the first lease.
    if (seqs.length > 0 && reply.seqs?.length > 0) reservations.push({ consumer, lease, seqs, offers: reservedOffers });
    return { seqs, reserved_until: lease.until };
  });
}

/** Counts the deliveries that a harness has seen, by case. */
function countDeliveries({ incrementCount }, { offers }) {
  for (const { notice, item } of offers) {
    incrementCount(notice.deliveryCount++ === 0 ? 'delivery: first' : 'delivery: repeated');
    if (item.inherited) incrementCount('delivery: inherited');
  }
}

/** `createEndAction` ends one consumer's reservation. The consumer's session may have ended in the meantime. */
const createReservationActionGenerator = (createEndAction) => (scenario) => {
  const { random, reservations, model } = scenario;
  const [reservation] = reservations.splice(random.nextInt(reservations.length), 1);
  if (!reservation) return undefined;
  const request = { session: reservation.consumer.id, seqs: reservation.seqs };
  const suffix = model.clock.now() < reservation.lease.until ? '' : ' after the lease expired';
  return createEndAction(scenario, reservation, request, suffix);
};

const generateAcknowledgeAction = createReservationActionGenerator((scenario, reservation, request, suffix) => {
  countDeliveries(scenario, reservation);
  return createAction(scenario.agent, `acknowledge${suffix}`, 'inbox.ack', request, () =>
    scenario.model.acknowledge(reservation.lease, reservation.consumer),
  );
});

const generateReleaseAction = createReservationActionGenerator(({ agent, model }, { lease }, request, suffix) =>
  createAction(agent, `release${suffix}`, 'inbox.release', { ...request, reserved_until: lease.until }, () =>
    model.release(lease),
  ),
);

const generateCrashAction = createReservationActionGenerator((scenario, reservation, request) => {
  const isHandedOver = scenario.random.isOneIn(2);
  if (isHandedOver) countDeliveries(scenario, reservation);
  const label = `a consumer crashes ${isHandedOver ? 'after' : 'before'} handing over`;
  return createAction(
    async () => ({}),
    label,
    'no call',
    request,
    () => {},
  );
});

const WEIGHTED_GENERATORS = [
  [3, generateStartAction],
  [2, generateTurnAction],
  [3, generateCloseAction],
  [1, generateResumeAction],
  [3, generateWatchAction],
  [2, generateShareAction],
  [4, generateFireAction],
  [6, generateReserveAction],
  [3, generateAcknowledgeAction],
  [2, generateReleaseAction],
  [3, generateCrashAction],
];

export const generateDeliveryAction = (scenario) => generateWeightedAction(scenario, WEIGHTED_GENERATORS);
