import { describe, expect, it } from 'vitest';
import { getRefusalCode, getRefusal, createTestDaemon } from '../../../test/support/test-daemon.ts';
import { NOTIFY_SCRIPT } from '../../../test/support/templates.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../core/duration.ts';

const repoParam = { repo: { type: 'string', max_bytes: 4096 } };
const buildManifest = (pattern = {}, overrides = {}) => ({
  trigger: { events: [{ module: 'ci', name: 'build', version: 1, ...pattern }] },
  ...overrides,
});
const buildRepoManifest = (pattern, overrides) =>
  buildManifest({ match: { repo: '$params.repo' }, ...pattern }, { params: repoParam, ...overrides });
const createEvents = (count, from = 0) => Array.from({ length: count }, (_, n) => ({ body: from + n }));

async function createSubscribedWatch(fields = buildManifest(), params = {}) {
  const daemon = await createTestDaemon();
  await daemon.installTemplate(fields, NOTIFY_SCRIPT);
  const { flow_id } = await daemon.createWatch(params, { expires_in: '30d' });
  const listReceived = async (filter, reader) => {
    await daemon.waitUntilIdle();
    return (await daemon.listUnreadItems(filter, reader)).map((item) =>
      item.kind === 'digest' ? item.data.trigger.event?.body : item.kind,
    );
  };
  return Object.assign(daemon, { flow_id, listReceived });
}

describe('an event', () => {
  it('is delivered unchanged, and only to the watches whose filters match', async () => {
    const { createWatch, publishEvents, flow_id, listReceived, listUnreadItems } = await createSubscribedWatch(
      buildRepoManifest(),
      {
        repo: 'Org/*',
      },
    );
    const exact = await createWatch({ repo: 'org/one' });
    const event = { event_key: 'k', headers: { repo: 'org/one' }, body: { ok: true } };
    await publishEvents([
      event,
      { headers: { repo: 'org/a/b' }, body: 2 },
      { headers: { repo: 'else' } },
      {},
      { ...event, version: 2 },
      { ...event, name: 'other' },
    ]);
    expect(await listReceived({ flow_id })).toEqual([{ ok: true }, 2]);
    expect(await listReceived({ flow_id: exact.flow_id })).toEqual([{ ok: true }]);
    expect((await listUnreadItems({ flow_id }))[0].data.trigger).toEqual({
      first: true,
      event: { module: 'ci', name: 'build', version: 1, ...event },
    });
  });

  it('is deduplicated by key for seven days, and delivered once to a watch with two matching filters', async () => {
    const patterns = [{ match: { a: '*' } }, {}].map((pattern) => ({
      module: 'ci',
      name: 'build',
      version: 1,
      ...pattern,
    }));
    const { publishEvents, listReceived, restartDaemon, advanceClock, executeSql } = await createSubscribedWatch({
      trigger: { events: patterns },
    });
    const event = { event_key: 'same', headers: { a: '1' }, body: 'once' };
    expect(await publishEvents([event, event])).toEqual({ accepted: 1, duplicates: 1, overflowed: 0 });
    await restartDaemon();
    await advanceClock(6 * DAY);
    expect(await publishEvents([event])).toMatchObject({ accepted: 0, duplicates: 1 });
    expect(await listReceived()).toEqual(['once']);
    await advanceClock(2 * DAY);
    await expect.poll(() => executeSql('select id from events')).toEqual([]);
  });

  it("from an agent must use the module agent, and is delivered only to that agent's watches", async () => {
    const { createWatch, publishEvents, addPrincipal, agent, listReceived } = await createSubscribedWatch(
      buildManifest({ module: 'agent' }),
    );
    const other = await addPrincipal('agent');
    await createWatch({}, {}, other);
    await publishEvents([{ module: 'agent', event_key: 'k', body: 'mine' }], agent);
    await publishEvents([{ module: 'agent', event_key: 'k', body: 'theirs' }], other);
    expect(await getRefusalCode(publishEvents([{ module: 'agent' }, {}], agent))).toBe('not_permitted');
    expect(await listReceived()).toEqual(['mine']);
    expect(await listReceived({}, other)).toEqual(['theirs']);
  });

  it('is rejected with its whole batch if it is too large', async () => {
    const { publishEvents, listReceived } = await createSubscribedWatch();
    expect(await getRefusal(publishEvents([{}, { body: 'x'.repeat(65_536) }]))).toMatchObject({
      code: 'invalid_params',
      detail: { field: 'events[1].body' },
    });
    expect(await listReceived()).toEqual([]);
  });

  it('triggers an early check of a scheduled watch that lists it as a hint', async () => {
    const { publishEvents, takeNextItem } = await createSubscribedWatch({
      trigger: { schedule: { interval: '1d', hints: buildManifest().trigger.events } },
    });
    await takeNextItem();
    await publishEvents([{}]);
    expect((await takeNextItem()).data.trigger.kind).toBe('change');
  });
});

describe('a filter', () => {
  // @contract Parameters only narrow
  it('accepts only a whole-value placeholder of a string or enum parameter', async () => {
    const { registerTemplate } = await createTestDaemon();
    for (const fields of [
      buildRepoManifest({ match: { repo: 'org/$params.repo' } }),
      buildRepoManifest({}, { params: { repo: { type: 'integer', min: 0, max: 1 } } }),
    ]) {
      expect(await getRefusal(registerTemplate(fields))).toMatchObject({
        code: 'template_placeholder_invalid',
        detail: { field: 'trigger.events[0].match.repo' },
      });
    }
  });

  // @contract Parameters only narrow
  it('accepts only a value of 1 to 256 bytes, regardless of the parameter bounds', async () => {
    const { instantiateWatch } = await createSubscribedWatch(buildRepoManifest(), { repo: 'é'.repeat(128) });
    for (const repo of ['', `${'é'.repeat(128)}x`])
      expect(await getRefusalCode(instantiateWatch({ repo }))).toBe('param_out_of_bounds');
  });

  // @contract Parameters only narrow
  it('is shown on the card', async () => {
    const { operator } = await createSubscribedWatch(buildRepoManifest(), { repo: 'org/one' });
    expect((await operator('package.card', { package: 'probe' })).text).toMatch(
      /header repo filtered to .* chosen by repo/,
    );
  });

  it('with lookback delivers only the newest match within that age to a new watch', async () => {
    const { publishEvents, createWatch, advanceClock, listReceived } = await createSubscribedWatch(
      buildRepoManifest({ lookback: '1h' }),
      {
        repo: 'unused',
      },
    );
    await publishEvents([{ headers: { repo: 'stale' }, body: 'stale' }]);
    await advanceClock(2 * HOUR);
    await publishEvents([
      { headers: { repo: 'a' }, body: 'older' },
      { headers: { repo: 'a' }, body: 'newest' },
      ...createEvents(700),
    ]);
    for (const repo of ['stale', 'a', 'a']) await createWatch({ repo });
    expect(await listReceived()).toEqual(['newest']);
  });
});

describe('the rate limit', () => {
  const buildRateLimitedManifest = (pattern) => buildManifest(pattern, { max_rate: 2 });

  it('allows a burst, queues twice max_rate in order across a restart, and reports the overflow', async () => {
    const { publishEvents, listReceived, advanceClock, restartDaemon, agent } =
      await createSubscribedWatch(buildRateLimitedManifest());
    const events = createEvents(8).map((event) => ({ ...event, event_key: `n${event.body}` }));
    expect(await publishEvents(events)).toEqual({ accepted: 6, overflowed: 2, duplicates: 0 });
    await publishEvents(createEvents(1));
    expect(await listReceived()).toEqual(['failing', 0, 1]);
    expect((await agent('flow.health')).flows).toMatchObject([{ queued_events: 4, overflowed_events: 3 }]);
    await restartDaemon();
    await advanceClock(30 * SECOND - 1);
    expect(await listReceived()).toHaveLength(3);
    for (const ms of [1, 30 * SECOND, MINUTE]) await advanceClock(ms);
    expect(await listReceived()).toEqual(['failing', 0, 1, 2, 3, 4, 5, 'recovered']);
    expect(await publishEvents(events)).toEqual({ accepted: 2, overflowed: 0, duplicates: 6 });
  });

  it('drops queued events older than max_age', async () => {
    const { publishEvents, listReceived, clock, advanceClock } = await createSubscribedWatch(
      buildRateLimitedManifest({ max_age: '20s' }),
    );
    await publishEvents(createEvents(4));
    await listReceived();
    clock.advance(15 * SECOND);
    await publishEvents(createEvents(1, 4));
    await advanceClock(15 * SECOND);
    expect(await listReceived()).toEqual([0, 1, 4]);
  });

  // @contract Stored-value compatibility and listing
  it('keeps the queue through a pause and an epoch reset, and clears it when the watch ends', async () => {
    const { publishEvents, listReceived, advanceClock, agent, flow_id, installTemplate, createWatch } =
      await createSubscribedWatch(buildRateLimitedManifest());
    await installTemplate({ ...buildRateLimitedManifest(), version: 2, state_epoch: 2 }, NOTIFY_SCRIPT);
    await publishEvents(createEvents(6));
    await listReceived();
    await agent('flow.disable', { flow_id });
    await advanceClock(MINUTE);
    await createWatch({}, { version: 2 });
    await agent('flow.enable', { flow_id });
    expect(await listReceived()).toEqual([0, 1, 'disabled', 2, 3]);
    await agent('flow.instance.end', { flow_id });
    await publishEvents(createEvents(1, 8));
    await advanceClock(MINUTE);
    await createWatch({}, { version: 2 });
    await publishEvents(createEvents(1, 9));
    expect((await listReceived()).slice(5)).toEqual([9]);
  });
});

it('gives each of 2,000 events from concurrent publishers exactly one item, in order for each watch', async () => {
  const { createWatch, publishEvents, waitUntilIdle, listUnreadItems } = await createSubscribedWatch(
    buildRepoManifest({}, { max_rate: 60_000 }),
    { repo: 'r0' },
  );
  for (let n = 1; n < 20; n++) await createWatch({ repo: `r${n}` });
  await Promise.all(
    Array.from({ length: 20 }, async (_, n) => {
      for (let from = 0; from < 100; from += 25)
        await publishEvents(createEvents(25, from).map((event) => ({ ...event, headers: { repo: `r${n}` } })));
    }),
  );
  await waitUntilIdle();
  const items = [
    ...(await listUnreadItems()),
    ...(await listUnreadItems({ after: 1000 })),
    ...(await listUnreadItems({ after: 2000 })),
  ];
  for (let n = 0; n < 20; n++) {
    expect(items.filter(({ data }) => data.params.repo === `r${n}`).map(({ data }) => data.trigger.event.body)).toEqual(
      createEvents(100).map(({ body }) => body),
    );
  }
});
