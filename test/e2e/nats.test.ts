import { readFileSync, writeFileSync } from 'node:fs';
import { connect as connectTcp, createServer } from 'node:net';
import { join } from 'node:path';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect, nanos } from '@nats-io/transport-node';
import * as fc from 'fast-check';
import { describe, expect, it, onTestFinished } from 'vitest';
import { DAY, MINUTE } from '../../src/core/duration.ts';
import { writeTestFile, createTempDirectory } from '../support/files.ts';
import { listenOnLoopback } from '../support/listen.ts';
import { createInitializedCliFixture, createCliFixture } from '../support/cli-fixture.ts';
import { FIXTURES_DIRECTORY, hasFixtures, natsServerPath } from '../support/programs.ts';
import { createTestDaemon, START } from '../support/test-daemon.ts';
import { findFreePort, startNats } from '../support/servers.ts';

/** A JetStream server that can be stopped and started on the same port and data. */
async function startNatsFixture() {
  const [baseDirectory, port] = [createTempDirectory(), await findFreePort()];
  let stop = await startNats(baseDirectory, port);
  onTestFinished(() => stop());
  const connectClient = async () => {
    const connection = await connect({ servers: `127.0.0.1:${port}`, reconnect: false });
    onTestFinished(() => connection.close());
    return connection;
  };
  return {
    port,
    url: `nats://127.0.0.1:${port}`,
    connectClient,
    stop: () => stop(),
    start: async () => void (stop = await startNats(baseDirectory, port)),
    async subscribe() {
      const notices = [];
      const connection = await connectClient();
      connection.subscribe('ck.>', {
        callback: (_error, message) => void notices.push(toNotice(message.subject, message.headers, message.string())),
      });
      await connection.flush();
      return notices;
    },
  };
}

const toNotice = (subject, headers, payload) => ({
  subject,
  payload,
  headers: Object.fromEntries(headers.keys().map((name) => [name, headers.get(name)])),
});
const buildEventsGetRequest = ({ subject, headers }) => ({
  event_key: headers['Nats-Msg-Id'],
  event_name: subject.split('.')[4],
});

/** A TCP proxy. While `dropsReplies` is set, it drops the server's replies to published events. */
async function startLossyProxy(port) {
  const proxy = { dropsReplies: true };
  const server = createServer((clientSocket) => {
    const serverSocket = connectTcp(port, '127.0.0.1');
    let hasPublished = false;
    clientSocket.on('data', (data) => (hasPublished ||= data.includes('HPUB ck.'))).pipe(serverSocket);
    serverSocket.on('data', (data) => (proxy.dropsReplies && hasPublished) || clientSocket.write(data));
    for (const [socket, peerSocket] of [
      [clientSocket, serverSocket],
      [serverSocket, clientSocket],
    ])
      socket.on('error', () => {}).on('close', () => peerSocket.destroy());
  });
  await listenOnLoopback(server);
  return Object.assign(proxy, { url: `nats://127.0.0.1:${server.address().port}` });
}

describe.skipIf(!natsServerPath)('lifecycle events on NATS', () => {
  // @contract Lifecycle events
  it.skipIf(!hasFixtures)("match basal's captured notices, bodies, digests and snapshot byte for byte", async () => {
    const { events, live } = JSON.parse(readFileSync(`${FIXTURES_DIRECTORY}/instance-vectors/lifecycle.json`, 'utf8'));
    const nats = await startNatsFixture();
    const notices = await nats.subscribe();
    const { installTemplate, instantiateWatch, executeSql, createCaller, addPrincipal, clock, advanceClock } =
      await createTestDaemon({
        nats: { url: nats.url, account: 'account' },
      });
    const agent = createCaller('agent', events[0].headers.agent);
    const core = await addPrincipal('core');
    await executeSql(
      `insert into principals (id, name, role, scopes, vaults, created_at) values ('${agent.id}', 'vector', 'agent', '[]', '[]', 0)`,
    );
    await executeSql(`insert into tokens (hash, principal_id, created_at) values ('vector', '${agent.id}', 0)`);
    await installTemplate({ id: 'watch', params: { note: { type: 'string', max_bytes: 99 } } });
    clock.advance(Date.parse('2026-05-01T00:00:00Z') - START);

    for (const expires_in of ['1m', '2m'])
      await instantiateWatch({ note: 'watch Δ' }, { template: 'watch', expires_in }, agent);
    await advanceClock(2 * MINUTE);
    expect(JSON.stringify(await core('flow.instance.live'))).toBe(live.reply);
    await agent('flow.instance.end', { flow_id: events[0].headers.flow_id });

    await expect
      .poll(() => notices)
      .toEqual(events.map(({ subject, headers, payload }) => ({ subject, headers, payload })));
    for (const { events_get_request, events_get_reply } of events) {
      const fetchEventJson = async () => JSON.stringify(await core('events_get', JSON.parse(events_get_request)));
      const removePublishedAt = (text) => text.replace(/"published_at":\d+/, '');
      await expect.poll(() => fetchEventJson().then(removePublishedAt)).toBe(removePublishedAt(events_get_reply));
    }
  });

  // @contract Body retrieval: events_get
  it('all arrive, none twice, when NATS is down for 1,000 changes and the daemon is killed before recording an acknowledgement', async () => {
    const nats = await startNatsFixture();
    const proxy = await startLossyProxy(nats.port);
    const heed = createCliFixture();
    heed.start(['serve', '--nats-url', proxy.url]);
    await expect.poll(heed.daemon).toBeDefined();
    const { agent_token, operator_token } = await heed.json(['init', '--yes']);
    const core = (await heed.post('principal.add', { name: 'core', role: 'core' }, operator_token)).body.token;

    await nats.stop();
    const expected = [];
    await Promise.all(
      Array.from({ length: 50 }, async (_, n) => {
        for (let seq = 1; seq < 20; seq += 2) {
          const { flow_id } = (
            await heed.post(
              'flow.instantiate',
              { template: 'command', version: 1, params: { name: `n${n}` }, expires_in: '1d' },
              agent_token,
            )
          ).body;
          await heed.post('flow.instance.end', { flow_id }, agent_token);
          expected.push(`${flow_id}:${seq}`, `${flow_id}:${seq + 1}`);
        }
      }),
    );
    await nats.start();
    const { streams } = await jetstreamManager(await nats.connectClient());
    const getStoredCount = () =>
      streams.info('heed_local').then(
        ({ state }) => state.messages,
        () => 0,
      );
    const getNotice = (seq) =>
      streams
        .getMessage('heed_local', { seq })
        .then((storedMessage) => toNotice(storedMessage.subject, storedMessage.header, storedMessage.string()));
    const getPublishedAt = async (seq) =>
      (await heed.post('events_get', buildEventsGetRequest(await getNotice(seq)), core)).body.published_at;

    await expect.poll(getStoredCount, { timeout: 40_000 }).toBeGreaterThan(0);
    expect(await getPublishedAt(1)).toBeNull();
    await heed.crash();
    proxy.dropsReplies = false;
    await heed.run(['inbox']);
    await expect.poll(getStoredCount).toBe(1000);
    for (const seq of [1, 1000]) await expect.poll(() => getPublishedAt(seq)).toBeTypeOf('number');

    const messageIds = await Promise.all(
      Array.from(
        { length: await getStoredCount() },
        async (_, index) => (await getNotice(index + 1)).headers['Nats-Msg-Id'],
      ),
    );
    expect(messageIds.toSorted()).toEqual(expected.toSorted());
    expect((await streams.info('heed_local')).config).toMatchObject({
      subjects: ['ck.local.event.basal.>'],
      duplicate_window: nanos(DAY),
    });
  });

  // @contract Ordering and recovery
  it('bring a reader that subscribes and then takes a snapshot to the state of flow.instance.live, under reordering and redelivery', async () => {
    const nats = await startNatsFixture();
    const { installTemplate, instantiateWatch, agent, addPrincipal, advanceClock, executeSql } = await createTestDaemon(
      {
        nats: { url: nats.url, account: 'local' },
      },
    );
    const core = await addPrincipal('core');
    await installTemplate({
      params: { n: { type: 'integer', min: 0, max: 9 } },
      trigger: { events: [{ module: 'ci', name: 'never', version: 1 }] },
    });
    const changeArbitrary = fc.record({
      n: fc.nat(7),
      lifetimeMinutes: fc.integer({ min: 1, max: 9 }),
      shouldEnd: fc.boolean(),
      elapsedMinutes: fc.nat(3),
    });
    const applyRandomChanges = async (seed) => {
      for (const { n, lifetimeMinutes, shouldEnd, elapsedMinutes } of await fc.sample(changeArbitrary, {
        seed,
        numRuns: 40,
      })) {
        const { flow_id } = await instantiateWatch({ n }, { expires_in: `${lifetimeMinutes}m` });
        if (shouldEnd) await agent('flow.instance.end', { flow_id });
        await advanceClock(elapsedMinutes * MINUTE);
      }
    };
    const waitForEmptyOutbox = () =>
      expect.poll(() => executeSql('select id from outbox where published_at is null')).toEqual([]);

    await applyRandomChanges(1);
    await waitForEmptyOutbox();
    const notices = await nats.subscribe();
    const initialEventCount = (await executeSql('select id from outbox')).length;
    await applyRandomChanges(2);
    const snapshot = (await core('flow.instance.live')).instances;
    await applyRandomChanges(3);
    const finalEventCount = (await executeSql('select id from outbox')).length;
    await expect.poll(() => notices.length).toBe(finalEventCount - initialEventCount);
    const fetched = await Promise.all(
      notices.map(async (notice) => ({
        ...notice,
        body: JSON.parse((await core('events_get', buildEventsGetRequest(notice))).body),
      })),
    );
    const liveInstances = (await core('flow.instance.live')).instances;
    expect(liveInstances).not.toEqual(snapshot);

    const deliveries = fc.shuffledSubarray([...fetched, ...fetched], { minLength: 2 * fetched.length });
    await fc.assert(
      fc.property(deliveries, (delivered) => {
        const instancesById = new Map(snapshot.map((instance) => [instance.flow_id, instance]));
        for (const {
          subject,
          headers,
          body: { params: _params, ...body },
        } of delivered) {
          if (Number(headers.seq) <= (instancesById.get(headers.flow_id)?.seq ?? 0)) continue;
          instancesById.set(headers.flow_id, subject.includes('_ended') ? { seq: body.seq } : body);
        }
        expect(
          [...instancesById.values()]
            .filter((instance) => instance.flow_id)
            .toSorted((a, b) => (a.flow_id < b.flow_id ? -1 : 1)),
        ).toEqual(liveInstances);
      }),
      { seed: 5, numRuns: 200 },
    );
  });
});

describe.skipIf(!natsServerPath)('lifecycle events after a restore', () => {
  /** The backup has the watch `oldWatchId`. Afterwards that watch was ended, and `recentWatchId` was set. */
  async function createDivergedHome() {
    const nats = await startNatsFixture();
    const heed = await createInitializedCliFixture(({ home }) =>
      writeTestFile(join(home, 'config.json'), JSON.stringify({ nats_url: nats.url })),
    );
    const setWatch = async (name) => (await heed.json(['watch', 'command', name])).flow_id;
    const backupPath = join(heed.baseDirectory, 'backup.db');
    const oldWatchId = await setWatch('old');
    await heed.asOperator(['backup', backupPath]);
    await heed.run(['watch', 'end', oldWatchId]);
    const recentWatchId = await setWatch('recent');

    /** The stored events of one watch, as a reader that drops a stale `seq` applies them. */
    async function listAppliedEvents(watchId) {
      const { streams } = await jetstreamManager(await nats.connectClient());
      const applied = [];
      let lastSeq = 0;
      for (let seq = 1; seq <= (await streams.info('heed_local')).state.messages; seq++) {
        const { subject, header } = await streams.getMessage('heed_local', { seq });
        if (header.get('flow_id') !== watchId || Number(header.get('seq')) <= lastSeq) continue;
        lastSeq = Number(header.get('seq'));
        expect(header.get('Nats-Msg-Id')).toBe(`${watchId}:${lastSeq}`);
        applied.push(/flow_instance_(\w+)/.exec(subject)[1]);
      }
      return applied;
    }
    await expect.poll(() => listAppliedEvents(recentWatchId)).toEqual(['created']);
    return { ...heed, nats, backupPath, oldWatchId, recentWatchId, setWatch, listAppliedEvents };
  }

  it('announce the restored state, and repeat no message id', async () => {
    const { asOperator, run, backupPath, oldWatchId, recentWatchId, setWatch, listAppliedEvents } =
      await createDivergedHome();
    await asOperator(['restore', backupPath]);
    await run(['watch', 'end', oldWatchId]);
    await setWatch('recent');
    await expect.poll(() => listAppliedEvents(oldWatchId)).toEqual(['created', 'ended', 'created', 'ended']);
    await expect.poll(() => listAppliedEvents(recentWatchId)).toEqual(['created', 'ended', 'created']);
  });

  it('include those that the replaced store had not published', async () => {
    const { asOperator, nats, backupPath, setWatch, listAppliedEvents } = await createDivergedHome();
    await nats.stop();
    const unpublished = await setWatch('unpublished');
    await asOperator(['restore', backupPath]);
    await nats.start();
    await expect.poll(() => listAppliedEvents(unpublished)).toEqual(['created', 'ended']);
  });

  it('repeat no message id when the replaced store is unreadable', async () => {
    const { asOperator, run, home, backupPath, oldWatchId, recentWatchId, setWatch, listAppliedEvents } =
      await createDivergedHome();
    await run(['stop']);
    writeFileSync(join(home, 'heed.db'), 'not a database');
    await asOperator(['restore', backupPath]);
    await run(['watch', 'end', oldWatchId]);
    await run(['watch', 'end', await setWatch('recent')]);
    await expect.poll(() => listAppliedEvents(oldWatchId)).toEqual(['created', 'ended', 'created', 'ended']);
    await expect.poll(() => listAppliedEvents(recentWatchId)).toEqual(['created', 'created', 'ended']);
  });
});

/** A TCP server that sends `greeting` on each connection, and records the data that it receives. */
async function startMockServer(greeting) {
  const received = { text: '', closeCount: 0 };
  const server = createServer((socket) => {
    socket
      .on('data', (data) => (received.text += data))
      .on('error', () => {})
      .on('close', () => received.closeCount++)
      .write(greeting);
  });
  await listenOnLoopback(server);
  return { received, host: `127.0.0.1:${server.address().port}` };
}

it('closes the connection to a server that never sends INFO', async () => {
  const { received, host } = await startMockServer('');
  await createTestDaemon({ nats: { url: `nats://${host}`, account: 'local' } });
  await expect.poll(() => received.closeCount).toBe(1);
});

it('sends no password in plaintext when the tls:// scheme is in upper case', async () => {
  const { received, host } = await startMockServer('INFO {"proto":1,"version":"2.10.0"}\r\n');
  await createTestDaemon({ nats: { url: `TLS://user:hunter2@${host}`, account: 'local' } });
  await expect.poll(() => received.closeCount).toBeGreaterThan(0);
  expect(received.text).toBe('');
});
