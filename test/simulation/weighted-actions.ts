/** Picks from `[weight, generator]` pairs until a generator returns an action. */
export function generateWeightedAction(scenario, weightedGenerators) {
  const generators = weightedGenerators.flatMap(([weight, generator]) => Array(weight).fill(generator));
  for (;;) {
    const action = scenario.random.pick(generators)(scenario);
    if (action) return action;
  }
}
