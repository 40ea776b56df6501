import { generateAction } from './actions.ts';
import { generateFaultSchedule } from './fault-schedule.ts';
import { compareLifecycles, compareViews } from './invariants.ts';
import { createScenario, seedSharedState } from './scenario.ts';

/**
 * A comparison costs more than an action. Items and changes persist, so a later comparison still detects a mismatch.
 */
const ROUNDS_PER_COMPARISON = 16;

/** Watches, template versions and runs. */
export const watchSimulation = {
  seedSharedState,
  generateFaultSchedule,
  createScenario,
  generateAction,

  async verifyRound(scenario, { round, seed, isAlone }) {
    scenario.model.processDueWork();
    if (isAlone || (round + seed) % ROUNDS_PER_COMPARISON === 0) await compareViews(scenario);
  },

  async createFinalVerifier(daemon, incrementCount) {
    const core = await daemon.addPrincipal('core');
    const liveWatches = new Map((await core('flow.instance.live')).instances.map((watch) => [watch.flow_id, watch]));
    return async (scenario) => {
      await compareViews(scenario);
      await compareLifecycles(scenario, core, liveWatches);
      for (const { unreadItems } of scenario.model.all)
        for (const { kind } of unreadItems) incrementCount(`item: ${kind}`);
      if (scenario.run) incrementCount(`run: ${scenario.run.expectedState.status}`);
    };
  },
};
