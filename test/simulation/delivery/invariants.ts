import { assertInvariant } from '../invariants.ts';
import { SHELL } from './delivery-model.ts';

const listNames = (parties) => parties.map(({ name }) => name);

/** Asserts that `consumer` may be offered `item`, and returns the notice of the model that it corresponds to. */
function verifyOfferedItem(model, consumer, item) {
  const subject = `${item.title}, offered to ${consumer.name},`;
  const notice = model.notices.find(
    (candidate) => candidate.title === item.title && model.listAllowedConsumers(candidate).includes(consumer),
  );
  assertInvariant(`${subject} reaches only a subscriber or its heir`, notice !== undefined, true);
  assertInvariant(`${subject} has its subscriber's note`, item.note, notice.note);
  assertInvariant(`${subject} has not been acknowledged`, notice.isRead, false);
  assertInvariant(`${subject} is not reserved`, model.isReserved(notice), false);
  assertInvariant(`${subject} is labelled if inherited`, item.inherited ?? false, model.isInherited(notice, consumer));
  assertInvariant(
    `${subject} is marked as a repeat only and always after a lease expired`,
    item.repeat ?? false,
    ...model.listRepeatMarks(notice),
  );
  return notice;
}

async function readOffers({ agent, model }, consumer) {
  const request = { session: consumer.id, consumer: consumer === SHELL ? 'command' : 'hook' };
  const { items } = await agent('inbox.wait', { ...request, timeout_ms: 0, limit: 1000 });
  return items.map((item) => ({ consumer, item, notice: verifyOfferedItem(model, consumer, item) }));
}

/** Compares what every consumer is offered with the model, and stores it in `scenario.offers` for later actions. */
export async function compareOffers(scenario) {
  const { model } = scenario;
  const offers = (await Promise.all(model.consumers.map((consumer) => readOffers(scenario, consumer)))).flat();
  for (const notice of model.notices.filter((candidate) => model.isAvailable(candidate))) {
    const requiredNames = listNames(model.listRequiredConsumers(notice));
    const offeredNames = listNames(offers.filter((offer) => offer.notice === notice).map(({ consumer }) => consumer));
    assertInvariant(
      `${notice.title} of ${notice.subscriber.name} is not lost, so it is offered to ${requiredNames.join(' or ')}`,
      requiredNames.length === 0 || requiredNames.some((name) => offeredNames.includes(name)),
      true,
    );
  }
  scenario.previousOffers = scenario.offers;
  scenario.offers = offers;
}
