import { createRefusedReply } from './watch-model.ts';

/** The reference model of a run whose steps are all proven by watches. Each of `checks` has `key` and `expires_in`. */
export class RunModel {
  #model;
  #isAbandoned = false;

  constructor(id, runner, checks, model) {
    Object.assign(this, { id, runner });
    this.steps = checks.map((check) => ({ check, isProven: false, watch: undefined }));
    this.#model = model;
    model.onOutcome = (watch, isMet) => {
      const step = this.steps.find((candidate) => candidate.watch === watch);
      if (step) this.#resolveStep(step, isMet);
    };
  }

  /** The index of the first unproven step, or -1. */
  get currentStepIndex() {
    return this.steps.findIndex(({ isProven }) => !isProven);
  }

  get expectedState() {
    const steps = this.steps.map(({ isProven, watch }) => ({ done: isProven, verified: isProven, watchId: watch?.id }));
    const openStatus = this.steps.some(({ watch }) => watch) ? 'blocked' : 'in_progress';
    return { status: this.#isAbandoned ? 'abandoned' : this.currentStepIndex < 0 ? 'done' : openStatus, steps };
  }

  /** The daemon chooses `watchId`, which must not have been used before. */
  submitStep(agent, stepIndex, watchId) {
    const refusal = this.#findRefusal(agent, stepIndex === this.currentStepIndex);
    const step = this.steps[stepIndex];
    if (refusal || step.watch) return refusal ?? {};
    const model = this.#model;
    if (model.watches.has(watchId)) return createRefusedReply('expected a new watch id for each attempt');
    const reply = model.instantiate(
      { agent, ...step.check, version: Math.max(...model.approvedVersions) },
      watchId ?? 'none',
    );
    step.watch = model.watches.get(watchId);
    return reply.refused ? reply : {};
  }

  reopenStep(agent, stepIndex) {
    const refusal = this.#findRefusal(agent, stepIndex <= this.currentStepIndex);
    if (!refusal) for (const step of this.steps.slice(stepIndex)) this.#resolveStep(step, false);
    return refusal ?? {};
  }

  abandon(agent) {
    const refusal = agent === this.runner ? this.#findRefusal(agent, true) : createRefusedReply('not_permitted');
    if (refusal) return refusal;
    this.#resolveStep(this.steps[this.currentStepIndex], false);
    this.#isAbandoned = true;
    return {};
  }

  #findRefusal(agent, isInOrder) {
    if (this.#isAbandoned || this.currentStepIndex < 0) return createRefusedReply('state_conflict');
    if (agent !== this.runner) return createRefusedReply('not_permitted');
    return isInOrder ? undefined : createRefusedReply('step_out_of_order');
  }

  #resolveStep(step, isProven) {
    const { watch } = step;
    Object.assign(step, { isProven, watch: undefined });
    if (watch?.phase === 'open') this.#model.end(watch);
  }
}
