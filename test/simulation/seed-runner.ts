import { Refusal } from '../../src/contract/refusal.ts';
import { assertInvariant, pickFields } from './invariants.ts';
import { SimulatedCrashError } from './crashable-store.ts';
import { createRefusedReply } from './watch-model.ts';

/** Runs one seed's actions on the daemon and on the model, and records a trace for the failure report. */
export class SeedRunner {
  trace = [];
  failure;
  #action;
  #reply;
  #attemptCount = 0;

  /** `incrementCount` is called with a label for each action and refusal. */
  constructor(simulation, seed, scenario, incrementCount) {
    Object.assign(this, { simulation, seed, scenario, incrementCount });
  }

  /** A seed stops at its first failure, and the other seeds continue. */
  async runUnlessFailed(callback) {
    try {
      if (!this.failure) await callback(this);
    } catch (error) {
      this.failure = error;
    }
  }

  chooseAction() {
    this.#action = this.simulation.generateAction(this.scenario);
    this.#reply = undefined;
    this.#attemptCount = 0;
    this.trace.push(this.#action.description);
  }

  /** Sends the chosen action, unless it already has a reply. `crashableStore` may crash during the call. */
  async sendAction(crashableStore) {
    if (!this.#action || this.#reply) return;
    this.#attemptCount++;
    const replyPromise = this.#action.call().catch((error) => {
      if (error instanceof Refusal) return createRefusedReply(error.code);
      if (error instanceof SimulatedCrashError) return undefined;
      throw error;
    });
    this.#reply = await Promise.race([replyPromise, crashableStore.crashPromise]);
  }

  async verifyRound(round, isAlone) {
    if (this.#action) this.#verifyReply();
    this.#action = undefined;
    await this.simulation.verifyRound(this.scenario, { round, seed: this.seed, isAlone });
  }

  /** A retried action may have committed on the first attempt, so the reply to a repeat is also valid. */
  #verifyReply() {
    const [action, reply] = [this.#action, this.#reply];
    const expectedReplies = Array.from({ length: this.#attemptCount }, () => action.applyToModel(reply));
    const fieldNames = reply.refused
      ? ['refused']
      : expectedReplies.flatMap(Object.keys).filter((name) => name in reply);
    this.trace.push(`  ${JSON.stringify(pickFields(reply, fieldNames))}${this.#attemptCount > 1 ? ', on retry' : ''}`);
    assertInvariant(
      `${action.name} returns the reply that the contract specifies`,
      pickFields(reply, fieldNames),
      ...expectedReplies,
    );
    this.incrementCount(reply.refused ? `refused: ${reply.refused}` : `action: ${action.name}`);
  }
}
