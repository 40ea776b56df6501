/** A script that sends its owner an item on every check. */
export const NOTIFY_SCRIPT = `await sink.digest(self.agent_id, { title: 'checked', body: '', data: { trigger, params } });`;

/** A script that returns the number of its checks so far. */
export const COUNTER_SCRIPT = `const count = (await kv.get('count') ?? 0) + 1; await kv.set('count', count); return count;`;

export function buildTestManifest(fields = {}) {
  return {
    id: 'probe',
    version: 1,
    purpose: 'A test template',
    trigger: { schedule: { interval: '1h' } },
    sinks: [{ agent: '$self', digest_max: 'wake' }, { kind: 'wait' }],
    params: {},
    template: { max_per_agent: 100, max_lifetime: '400d' },
    ...fields,
  };
}

export const buildTemplateSource = (fields, script = '') => ({
  script,
  manifest: JSON.stringify(buildTestManifest(fields)),
});

/** Registers and approves a template, by default `probe`, and returns its code hash. */
export async function approveTemplate(operator, fields, script) {
  const { package: name, version, code_hash } = await operator('package.register', buildTemplateSource(fields, script));
  await operator('package.approve', { package: name, version, code_hash });
  return code_hash;
}

/** Like `approveTemplate`, for a template whose only parameter is `key`. */
export const approveKeyedTemplate = (operator, fields, script) =>
  approveTemplate(operator, { params: { key: { type: 'string', max_bytes: 16 } }, ...fields }, script);

/** Manifest fields that match events whose `key` header equals the watch's `key`, at the maximum rate. */
export const buildEventTriggerFields = (...topics) => ({
  trigger: { events: topics.map((topic) => ({ ...topic, version: 1, match: { key: '$params.key' } })) },
  max_rate: 60_000,
});

/** Builds a script that makes each call, and returns each call's value or error code. */
export const buildCallScript = (...calls) =>
  `const results = []; for (const call of [${calls.map((call) => `() => ${call}`).join(',')}]) results.push(await call().catch((error) => error.data.code)); return results;`;
