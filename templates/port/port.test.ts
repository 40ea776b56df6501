import { createServer } from 'node:net';
import { expect, it } from 'vitest';
import { listenOnLoopback } from '../../test/support/listen.ts';
import { hasIpv6Loopback, readFirstLine, startProcess } from '../../test/support/local-processes.ts';
import { findFreePort } from '../../test/support/servers.ts';
import { createTestDaemon } from '../../test/support/test-daemon.ts';

async function createPortFixture() {
  const heed = await createTestDaemon({ realTime: true });
  const receivedChunks = [];
  const server = createServer((socket) => socket.on('data', (data) => receivedChunks.push(data)));
  const port = await listenOnLoopback(server, await findFreePort());
  return { ...heed, server, port, receivedChunks };
}

it('detects a port closing, and sends no data to the port', async () => {
  const { createBundledWatch, takeNextItem, server, port, receivedChunks } = await createPortFixture();
  const watch = await createBundledWatch('port', { port, until: 'closed', every: '1d' });
  expect(watch.result).toBe(`Port ${port} is open`);
  server.close();
  expect(await takeNextItem()).toMatchObject({ outcome: 'met', data: { state: 'closed' } });
  expect(receivedChunks).toEqual([]);
});

it('detects a port opening, and sends no data to the port', async () => {
  const { createBundledWatch, takeNextItem, server, port, receivedChunks } = await createPortFixture();
  server.close();
  expect((await createBundledWatch('port', { port, every: '1d' })).state).toBe('enabled');
  server.listen(port, '127.0.0.1');
  expect(await takeNextItem()).toMatchObject({ outcome: 'met', body: '', data: { state: 'open' } });
  expect(receivedChunks).toEqual([]);
});

it('finds a port open if its server speaks first and then closes the connection', async () => {
  const { createBundledWatch } = await createTestDaemon({ realTime: true });
  const port = await listenOnLoopback(createServer((socket) => socket.on('error', () => {}).end('220 ready\r\n')));
  expect(await createBundledWatch('port', { port })).toMatchObject({
    state: 'ended',
    result: `Port ${port} is open`,
    last_item: { body: expect.stringContaining('already answered') },
  });
});

it.for(['end', 'destroy', 'resetAndDestroy'])(
  'finds a port neither open nor closed while its server calls %s() on each connection',
  async (method) => {
    const { createBundledWatch, takeNextItem } = await createTestDaemon({ realTime: true });
    let hasBackend = false;
    const port = await listenOnLoopback(createServer((socket) => hasBackend || socket[method]()));
    const openWatch = await createBundledWatch('port', { port });
    const closedWatch = await createBundledWatch('port', { port, until: 'closed' });
    for (const watch of [openWatch, closedWatch])
      expect(watch).toMatchObject({ state: 'enabled', result: expect.stringContaining('closes it at once') });

    hasBackend = true;

    expect(await takeNextItem()).toMatchObject({ flow_id: openWatch.flow_id, outcome: 'met' });
  },
);

/** Starts another process that listens on `port` with the connection handler `handlerSource`. */
const startServerProcess = (port, handlerSource) =>
  startProcess(process.execPath, [
    '-e',
    `require('net').createServer(${handlerSource}).listen(${port}, '127.0.0.1', () => console.log('listening'))`,
  ]);

it('detects a silent server that another process starts after the watch is set', async () => {
  const { createBundledWatch, takeNextItem } = await createTestDaemon({ realTime: true });
  const port = await findFreePort();
  await createBundledWatch('port', { port });
  startServerProcess(port, '() => {}');
  expect(await takeNextItem()).toMatchObject({ outcome: 'met', title: `Port ${port} is open` });
});

it.for([
  ['at once', '(socket) => socket.destroy()'],
  ['after 50 ms', '(socket) => setTimeout(() => socket.destroy(), 50)'],
])('does not report a new listener that closes each connection %s', async ([, handlerSource]) => {
  const { createBundledWatch, waitForCheck } = await createTestDaemon({ realTime: true });
  const port = await findFreePort();
  const { flow_id } = await createBundledWatch('port', { port });

  await readFirstLine(startServerProcess(port, handlerSource));

  await expect.poll(async () => (await waitForCheck(flow_id)).result).not.toBe(`Port ${port} is closed`);
  expect(await waitForCheck(flow_id)).toMatchObject({ state: 'enabled', result: expect.stringContaining('not open') });
});

it.runIf(hasIpv6Loopback)('detects a port that opens only on IPv6', async () => {
  const { createBundledWatch, takeNextItem } = await createTestDaemon({ realTime: true });
  const port = await findFreePort();
  await createBundledWatch('port', { port });
  await listenOnLoopback(createServer(), port, '::1');
  expect((await takeNextItem()).outcome).toBe('met');
});

it('detects the oldest of many watched ports opening, and reports no other', async () => {
  const { createBundledWatch, takeNextItem, listUnreadItems } = await createTestDaemon({ realTime: true });
  const ports = [];
  for (let index = 0; index < 6; index++) ports.push(await findFreePort());
  for (const port of ports) await createBundledWatch('port', { port });

  await listenOnLoopback(createServer(), ports[0]);

  expect((await takeNextItem()).data).toEqual({ port: ports[0], state: 'open' });
  expect(await listUnreadItems()).toEqual([]);
});
