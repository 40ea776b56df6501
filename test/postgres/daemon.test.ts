import { existsSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, it } from 'vitest';
import { createTestDatabase } from '../support/database.ts';
import { writeTestFile } from '../support/files.ts';
import { listenOnLoopback } from '../support/listen.ts';
import { createInitializedCliFixture, createCliFixture } from '../support/cli-fixture.ts';
import { findFreePort } from '../support/servers.ts';

async function createPostgresFixture() {
  const heed = createCliFixture();
  const database = await createTestDatabase(heed.baseDirectory);
  heed.start(['serve', '--database-url', database.url]);
  await expect.poll(heed.daemon).toBeDefined();
  await heed.run(['init', '--yes']);
  const { flow_id } = await heed.json(['watch', 'file', 'flag']);
  return { ...heed, database, flow_id };
}

it('restarts on the same database after kill -9, with its watches', async () => {
  const { crash, run, project, home, flow_id } = await createPostgresFixture();
  await crash();
  writeTestFile(join(project, 'flag'), 'x');
  expect((await run(['wait', flow_id])).stdout).toContain('flag exists');
  expect(existsSync(join(home, 'heed.db'))).toBe(false);
});

it('reconnects when the server terminates its connections', async () => {
  const { database, run, project, flow_id } = await createPostgresFixture();
  await database.query(
    'select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()',
  );
  writeTestFile(join(project, 'flag'), 'x');
  expect((await run(['wait', flow_id])).stdout).toContain('flag exists');
});

it('writes again after a failover that leaves its connections half-open', async () => {
  const heed = createCliFixture();
  const database = await createTestDatabase(heed.baseDirectory);
  const url = new URL(database.url);
  const { port, hostname } = url;
  const socketPairs = [];
  const proxy = createServer((clientSocket) => {
    const serverSocket = connect(port, hostname).on('error', () => {});
    clientSocket
      .on('error', () => {})
      .pipe(serverSocket)
      .pipe(clientSocket);
    socketPairs.push({ clientSocket, serverSocket });
  });
  await listenOnLoopback(proxy);
  url.port = proxy.address().port;
  url.searchParams.set('application_name', 'mine');
  heed.start(['serve', '--database-url', url.href]);
  await expect.poll(heed.daemon).toBeDefined();
  await heed.run(['init', '--yes']);
  expect(await database.query(`select 1 from pg_stat_activity where application_name = 'mine'`)).toHaveLength(0);

  for (const { clientSocket, serverSocket } of socketPairs.splice(0)) {
    clientSocket.unpipe(serverSocket).resume();
    serverSocket.unpipe(clientSocket).destroy();
  }
  await expect.poll(async () => (await heed.run(['watch', 'file', 'flag'])).status, { timeout: 30_000 }).toBe(0);
});

it('refuses a daemon that would not publish to the same bus, without printing its password', async () => {
  const { database } = await createPostgresFixture();
  const url = database.url.replace('@', ':hunter2@');
  const { status, stderr } = await createCliFixture().run([
    'serve',
    '--database-url',
    url,
    '--nats-url',
    `nats://127.0.0.1:${await findFreePort()}`,
  ]);
  expect(status).toBe(1);
  expect(stderr).toContain('other daemons run without --nats-url');
  expect(stderr).not.toContain('hunter2');
});

it('migrates every table of a SQLite home to PostgreSQL, and resumes its watches', async () => {
  const { run, json, asOperator, baseDirectory, home, project, daemon } = await createInitializedCliFixture();
  const database = await createTestDatabase(baseDirectory);
  const note = 'naïve "quotes" \\ \u{1F600}';
  await run(['watch', 'file', '.', '--note', note]);
  const { flow_id } = await json(['watch', 'file', 'flag']);
  await run(['flow', 'run', 'start', 'flow_handover']);
  const readVisibleState = () =>
    Promise.all([['inbox'], ['flow', 'list'], ['flow', 'run', 'show']].map((args) => json(args)));
  const before = await readVisibleState();
  expect(before[0].items).toMatchObject([{ note }]);

  const migrateArguments = ['migrate', '--to', database.url];
  const { kept } = JSON.parse((await asOperator([...migrateArguments, '--json'])).stdout);
  expect(daemon()).toBeDefined();
  expect(existsSync(join(home, 'heed.db'))).toBe(false);
  expect(await readVisibleState()).toEqual(before);

  const sqliteStore = new DatabaseSync(kept, { readOnly: true });
  // The file watch is checked again when its daemon starts, which changes these tables.
  const tables = (await database.query(database.tables)).filter(
    ({ name }) => !['checks', 'check_leases', 'daemons'].includes(name),
  );
  for (const { name } of tables) {
    const countQuery = `select count(*) as n from "${name}"`;
    expect(Number((await database.query(countQuery))[0].n), name).toEqual(sqliteStore.prepare(countQuery).get().n);
  }
  sqliteStore.close();
  writeTestFile(join(project, 'flag'), 'x');
  expect((await run(['wait', flow_id])).stdout).toContain('flag exists');
  expect((await asOperator(['gate', 'open', 'capture'])).status).toBe(0);
  expect((await asOperator(migrateArguments)).stderr).toContain('already uses PostgreSQL');
});

it('lets only the operator migrate', async () => {
  const { run, baseDirectory, agent_token } = await createInitializedCliFixture();
  const { url } = await createTestDatabase(baseDirectory);
  const { stderr } = await run(['migrate', '--to', url, '--token-stdin'], { input: agent_token });
  expect(stderr).toContain('Only the operator');
});

it('refuses to restore a backup into a home that uses PostgreSQL', async () => {
  const { run } = await createPostgresFixture();
  expect((await run(['restore', 'backup.db'])).stderr).toMatch(/uses PostgreSQL.*pg_restore/);
});

it('modifies neither store when the target database already has a Heed store', async () => {
  const otherHeed = await createPostgresFixture();
  await otherHeed.run(['stop']);
  const { asOperator, json, daemon } = await createInitializedCliFixture();
  const { flow_id } = await json(['watch', 'file', 'flag']);
  expect((await asOperator(['migrate', '--to', otherHeed.database.url])).stderr).toContain('is not empty');
  expect(daemon()).toBeDefined();
  expect((await json(['watch', 'list'])).flows).toMatchObject([{ flow_id }]);
  expect(await otherHeed.database.query('select flow_id from watches')).toEqual([{ flow_id: otherHeed.flow_id }]);
});
