import { MINUTE, SECOND } from '../../../src/core/duration.ts';
import { approveKeyedTemplate, buildEventTriggerFields } from '../../support/templates.ts';
import { generateCrash } from '../fault-schedule.ts';
import { createSeededRandom } from '../random.ts';
import { AGENT_TOPIC } from '../scenario.ts';
import { createOpenAction, generateDeliveryAction } from './actions.ts';
import { DeliveryModel } from './delivery-model.ts';
import { compareOffers } from './invariants.ts';

const ROUND_COUNT = 60;
const CLOCK_JUMPS_MS = [1, 7 * SECOND, 10 * SECOND - 1, 25 * SECOND, MINUTE];
const LEASE_EXPIRY_JUMP_MS = 5 * MINUTE;
const SCRIPT = `await sink.digest(self.agent_id, { title: trigger.event.event_key, body: '', data: {} });`;

/** Sessions, their watches, and consumers that reserve items and crash. */
export const deliverySimulation = {
  /** The clock ticks before each action, because inheritance depends on the order of starts and turns. */
  generateFaultSchedule(batchIndex) {
    const random = createSeededRandom(`delivery ${batchIndex}`);
    const rounds = Array.from({ length: ROUND_COUNT }, () => {
      const crash = generateCrash(random);
      if (!random.isOneIn(8)) return { crash, tickMs: SECOND };
      return { crash, jumpMs: random.pick(CLOCK_JUMPS_MS), isDaemonStopped: !crash && random.isOneIn(3) };
    });
    return [...rounds, { jumpMs: LEASE_EXPIRY_JUMP_MS }];
  },

  async createScenario(daemon, seed, incrementCount) {
    const { operator, clock } = daemon;
    const template = `seed${seed}`;
    await approveKeyedTemplate(operator, { id: template, ...buildEventTriggerFields(AGENT_TOPIC) }, SCRIPT);
    return {
      random: createSeededRandom(`seed ${seed}`),
      operator,
      agent: await daemon.addPrincipal('agent'),
      template,
      model: new DeliveryModel(clock),
      incrementCount,
      offers: [],
      previousOffers: [],
      /** The reservations that a consumer has yet to acknowledge, release or abandon. */
      reservations: [],
    };
  },

  generateAction: generateDeliveryAction,

  /** Offers change with each action, so every round is compared. */
  verifyRound: compareOffers,

  /** With every lease expired and every session resumed, each unread notice must be offered to its subscriber. */
  createFinalVerifier: () => async (scenario) => {
    for (const session of scenario.model.sessions.filter(({ isOpen }) => !isOpen)) {
      const action = createOpenAction(scenario, 'resume a session', session);
      action.applyToModel(await action.call());
    }
    await compareOffers(scenario);
  },
};
