import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { queryPostgres } from '../support/database.ts';
import { writeTestFile } from '../support/files.ts';
import { createCliFixture } from '../support/cli-fixture.ts';
import { startPostgres } from '../support/servers.ts';
import { approveKeyedTemplate, buildEventTriggerFields } from '../support/templates.ts';

const [PUBLISHER_COUNT, WATCHES_PER_PUBLISHER, EVENTS_PER_WATCH] = [4, 25, 200];
const EVENT_COUNT = PUBLISHER_COUNT * WATCHES_PER_PUBLISHER * EVENTS_PER_WATCH;
const COUNTER_SCRIPT = `const count = ((await kv.get('count')) ?? 0) + 1;
  await kv.set('count', count);
  await sink.digest(self.agent_id, { title: 'received', body: '', data: [params.key, trigger.event.body.n, count] });`;
const REQUEST_TIMEOUT_MS = 2000;
const RETRY_DELAY_MS = 20;
const TAKEOVER_POLL_OPTIONS = { interval: 100 };

async function startThreeDaemons(database_url) {
  const daemons = [];
  for (const id of ['a', 'b', 'c']) {
    const heed = createCliFixture();
    writeTestFile(join(heed.home, 'daemon.id'), id);
    const startDaemon = async () => {
      const { child } = heed.start(['serve', '--database-url', database_url]);
      await expect.poll(() => heed.daemon()?.pid).toBe(child.pid);
    };
    daemons.push({ ...heed, id, startDaemon, sendSignal: (name) => process.kill(heed.daemon().pid, name) });
  }
  await Promise.all(daemons.map(({ startDaemon }) => startDaemon()));
  return daemons;
}

it(
  'delivers one item for each of 20,000 events, in order, while daemons are killed and suspended and PostgreSQL restarts',
  { timeout: 240_000 },
  async () => {
    const server = await startPostgres();
    onTestFinished(() => server.stop());
    const url = `${server.url}/postgres`;
    const daemons = await startThreeDaemons(url);
    const [daemonA, daemonB] = daemons;
    const { operator_token, agent_token } = await daemonA.json(['init', '--yes']);

    let callCount = 0;
    /** Simulates a load balancer: after a timeout, a connection error or a 5xx status, it retries on the next daemon. */
    const callWithFailover = async (name, body, token = operator_token) => {
      for (;;) {
        const response = daemons[callCount++ % 3].post(name, body, token).catch(() => undefined);
        const reply = await Promise.race([response, sleep(REQUEST_TIMEOUT_MS)]);
        if (reply?.status === 200) return reply.body;
        if (reply && reply.status < 500) throw new Error(JSON.stringify(reply.body));
        await sleep(RETRY_DELAY_MS);
      }
    };

    await approveKeyedTemplate(
      callWithFailover,
      { id: 'probe', ...buildEventTriggerFields({ module: 'ci', name: 'build' }) },
      COUNTER_SCRIPT,
    );
    const keysByPublisher = Array.from({ length: PUBLISHER_COUNT }, (_, publisherIndex) =>
      Array.from({ length: WATCHES_PER_PUBLISHER }, (_key, n) => `${publisherIndex}-${n}`),
    );
    for (const key of keysByPublisher.flat())
      await callWithFailover(
        'flow.instantiate',
        { template: 'probe', version: 1, params: { key }, expires_in: '1d' },
        agent_token,
      );

    const items = [];
    const readItemsUntilCount = async (count) => {
      while (items.length < count) {
        const reply = await callWithFailover(
          'inbox.wait',
          { after: items.at(-1)?.seq ?? 0, limit: 1000, timeout_ms: 500 },
          agent_token,
        );
        items.push(...reply.items);
      }
    };
    /** Publishes one quarter of the events, and calls `injectFault` while they are being checked. */
    const publishQuarter = async (quarterIndex, injectFault) => {
      const publishers = keysByPublisher.map(async (keys) => {
        for (let n = (quarterIndex * EVENTS_PER_WATCH) / 4; n < ((quarterIndex + 1) * EVENTS_PER_WATCH) / 4; n += 5) {
          const events = [n, n + 1, n + 2, n + 3, n + 4].flatMap((eventIndex) =>
            keys.map((key) => ({
              module: 'ci',
              name: 'build',
              version: 1,
              event_key: `${key} ${eventIndex}`,
              headers: { key },
              body: { n: eventIndex },
            })),
          );
          expect((await callWithFailover('event.publish', { events })).overflowed).toBe(0);
        }
      });
      await Promise.all([...publishers, injectFault()]);
      await readItemsUntilCount(((quarterIndex + 1) * EVENT_COUNT) / 4);
    };
    const countLeases = async ({ id }) =>
      (await queryPostgres(url, `select 1 from check_leases where owner_daemon_id = '${id}'`)).length;
    /** Alternates SIGSTOP and SIGCONT until `daemon` is suspended with a lease. The delays are that duty cycle. */
    const suspendWhileHoldingLease = async (daemon) => {
      for (;;) {
        daemon.sendSignal('SIGSTOP');
        await sleep(50);
        if ((await countLeases(daemon)) > 0) return;
        daemon.sendSignal('SIGCONT');
        await sleep(30);
      }
    };

    await publishQuarter(0, async () => {
      await suspendWhileHoldingLease(daemonA);
      daemonA.sendSignal('SIGKILL');
      await expect.poll(() => countLeases(daemonA), TAKEOVER_POLL_OPTIONS).toBe(0);
      await daemonA.startDaemon();
    });
    await publishQuarter(1, async () => {
      await suspendWhileHoldingLease(daemonB);
      // It resumes with in-progress checks that other daemons have already completed.
      await expect
        .poll(() => countLeases(daemonB), TAKEOVER_POLL_OPTIONS)
        .toBe(0)
        .finally(() => daemonB.sendSignal('SIGCONT'));
    });
    await publishQuarter(2, () => readItemsUntilCount(EVENT_COUNT * 0.55).then(() => server.restart()));
    await publishQuarter(3, () =>
      readItemsUntilCount(EVENT_COUNT * 0.8)
        .then(() => daemonB.crash())
        .then(daemonB.startDaemon),
    );

    await expect
      .poll(() => queryPostgres(url, 'select flow_id from check_leases union select flow_id from event_queue'))
      .toEqual([]);
    expect(await queryPostgres(url, 'select count(*)::int as items from inbox_items')).toEqual([
      { items: EVENT_COUNT },
    ]);
    expect(items.filter(({ seq }, index) => seq !== index + 1)).toEqual([]);
    for (const key of keysByPublisher.flat())
      expect(items.map(({ data }) => data).filter(([itemKey]) => itemKey === key)).toEqual(
        Array.from({ length: EVENTS_PER_WATCH }, (_, n) => [key, n, n + 1]),
      );
  },
);
