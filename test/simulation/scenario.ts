import { buildDraft, buildStep } from '../support/bundles.ts';
import { approveKeyedTemplate, buildEventTriggerFields } from '../support/templates.ts';
import { createSeededRandom } from './random.ts';
import { RunModel } from './run-model.ts';
import { WatchModel } from './watch-model.ts';

export const KEYS = ['a', 'b'];
export const LIFETIMES = ['5m', '20m', '1h', '1d'];
const VAULT_ID = 'simulation';

/** All agents use the same topic and keys, so an event that leaked to another agent would trigger a check. */
export const AGENT_TOPIC = { module: 'agent', name: 'signal' };

/** `count` detects a duplicated or missed check, and stored values that were wrongly reset or retained. */
const buildScript = (version) => `
  const count = ((await kv.get('count')) ?? 0) + 1;
  await kv.set('count', count);
  const data = { cause: trigger.event?.event_key ?? trigger.due, version: ${version}, count };
  await sink.digest(self.agent_id, { title: 'fired', body: '', data });
  if (trigger.event?.body.outcome) await sink.wait.resolve(trigger.event.body.outcome);
  if (trigger.event?.body.end) await instance.end();`;

/** Creates the vault and opens the gates that all seeds of a batch share. */
export async function seedSharedState({ operator }) {
  await operator('vault.add', { vault_id: VAULT_ID });
  for (const gate of ['runs', 'value_match']) await operator('gate.set', { gate, open: true });
}

async function startRun({ operator }, runner, model, random) {
  const { id } = model.template;
  const checks = KEYS.map(() => ({ key: random.pick(KEYS), expires_in: random.pick(LIFETIMES) }));
  const steps = checks.map(({ key, expires_in }, index) =>
    buildStep(`Step ${index}`, {
      verification: { kind: 'value_match', check: { watch: id, params: { key }, expires_in } },
    }),
  );
  const flow_id = `flow_${id}`;
  const { proposal_id } = await runner('procedure.propose', { ...buildDraft({ flow_id }, steps), intent: 'simulate' });
  await operator('tray.decide', { id: proposal_id, approve: true });
  return new RunModel((await runner('run.start', { flow_id })).run.run_id, runner.id, checks, model);
}

/** Creates one seed's agents, template and run, and their models. */
export async function createScenario(daemon, seed) {
  const random = createSeededRandom(`seed ${seed}`);
  const kind = random.pick(['schedule', 'events', 'run']);
  const template = {
    id: `seed${seed}`,
    interval: kind === 'schedule' ? random.pick(['1m', '7m']) : undefined,
    limits: { max_per_agent: 1 + random.nextInt(3), max_live: 2 + random.nextInt(4), max_lifetime: '1d' },
    epochs: new Map([1, 2].map((version) => [version, 1 + random.nextInt(2)])),
  };
  const { id, interval, limits, epochs } = template;
  const topic = { module: 'ci', name: id };
  const triggerFields = interval
    ? { trigger: { schedule: { interval } } }
    : buildEventTriggerFields(topic, AGENT_TOPIC);
  const codeHashes = new Map();
  for (const [version, state_epoch] of epochs) {
    const fields = { id, version, state_epoch, template: limits, ...triggerFields };
    codeHashes.set(version, await approveKeyedTemplate(daemon.operator, fields, buildScript(version)));
  }
  // The last agent has only the personal scope, so it cannot read the project's procedures.
  const agents = await Promise.all(
    ['project', 'project', 'personal'].map((scope) =>
      daemon.addPrincipal('agent', { scopes: [scope], vaults: [VAULT_ID] }),
    ),
  );
  const model = new WatchModel(template, daemon.clock);
  const run = kind === 'run' ? await startRun(daemon, agents[0], model, random) : undefined;
  return {
    kind,
    random,
    operator: daemon.operator,
    agents,
    unauthorizedAgent: agents.at(-1),
    topic,
    codeHashes,
    model,
    run,
  };
}
