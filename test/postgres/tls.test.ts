import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { queryPostgres } from '../support/database.ts';
import { writeTestFile } from '../support/files.ts';
import { createInitializedCliFixture, createCliFixture } from '../support/cli-fixture.ts';
import { startPostgres } from '../support/servers.ts';

/** A key and a self-signed certificate, which is therefore its own CA. */
function createCertificate(commonName) {
  const flags = `-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout - -days 2 -subj /CN=${commonName}`;
  return execFileSync('openssl', ['req', '-x509', ...flags.split(' ')], { encoding: 'utf8', stdio: 'pipe' });
}

const SERVER_PEM = createCertificate('localhost');
const OTHER_PEM = createCertificate('heed');
const TLS_FILES = {
  'server.crt': SERVER_PEM,
  'server.key': SERVER_PEM,
  'clients.crt': OTHER_PEM,
  'postgresql.auto.conf': `ssl = on\nssl_ca_file = 'clients.crt'`,
};
const ACCESS_RULES = `local all all trust
hostssl client_certificate all all cert
hostnossl tls_only,client_certificate all all reject
hostssl plain_only all all reject
host all all all trust`;

let server;
beforeAll(async () => {
  server = await startPostgres({ files: { ...TLS_FILES, 'pg_hba.conf': ACCESS_RULES } });
  for (const name of ['either', 'tls_only', 'plain_only', 'client_certificate', 'migrated'])
    await queryPostgres(`${server.url}/postgres`, `create database ${name}`);
});
afterAll(() => server.stop());

/** Starts a daemon on `url`, and returns its connection types (`tls`, `plain`), or its stderr if it fails. */
async function getConnectionResult(url, prepare = (_heed) => {}) {
  const heed = createCliFixture();
  writeTestFile(join(heed.project, 'server.pem'), SERVER_PEM);
  writeTestFile(join(heed.project, 'other.pem'), OTHER_PEM);
  prepare(heed);
  const { child, done } = heed.start(['serve', '--database-url', url]);
  await expect.poll(() => heed.daemon() ?? child.exitCode).not.toBeNull();
  if (!heed.daemon()) return (await done).stderr;
  const rows = await queryPostgres(
    `${server.url}/postgres`,
    `select distinct ssl from pg_stat_ssl join pg_stat_activity using (pid) where application_name like 'heed%'`,
  );
  await heed.run(['stop']);
  return rows.map(({ ssl }) => (ssl ? 'tls' : 'plain')).join();
}

it.each([
  ['127.0.0.1', 'either', /^tls$/],
  ['127.0.0.1', 'either?sslmode=disable', /^plain$/],
  ['127.0.0.1', 'tls_only?sslmode=disable', /pg_hba.conf rejects/],
  ['127.0.0.1', 'either?sslmode=allow', /^plain$/],
  ['127.0.0.1', 'tls_only?sslmode=allow', /^tls$/],
  ['127.0.0.1', 'either?sslmode=prefer', /^tls$/],
  ['127.0.0.1', 'plain_only?sslmode=prefer', /^plain$/],
  ['127.0.0.1', 'either?sslmode=require', /^tls$/],
  ['127.0.0.1', 'plain_only?sslmode=require', /pg_hba.conf rejects/],
  ['127.0.0.1', 'either?sslmode=require&sslrootcert=server.pem', /^tls$/],
  ['127.0.0.1', 'either?sslmode=require&sslrootcert=other.pem', /self-signed certificate/],
  ['127.0.0.1', 'either?sslmode=verify-ca&sslrootcert=server.pem', /^tls$/],
  ['127.0.0.1', 'either?sslmode=verify-ca&sslrootcert=other.pem', /self-signed certificate/],
  ['localhost', 'either?sslmode=verify-ca', /self-signed certificate/],
  ['localhost', 'either?sslmode=verify-full&sslrootcert=server.pem', /^tls$/],
  ['127.0.0.1', 'either?sslmode=verify-full&sslrootcert=server.pem', /does not match/],
  ['localhost', 'either?sslmode=verify-full', /self-signed certificate/],
  ['localhost', 'either?sslmode=verify-full&sslrootcert=absent.pem', /no such file.*absent.pem/],
  ['localhost', 'either?sslrootcert=system', /self-signed certificate/],
  ['localhost', 'either?sslmode=require&sslrootcert=system', /requires sslmode=verify-full/],
  ['localhost', 'either?sslmode=required', /sslmode must be one of .* but is "required"/],
  ['localhost', 'either?ssl=true', /self-signed certificate/],
  ['127.0.0.1', 'client_certificate?sslmode=require&sslcert=other.pem&sslkey=other.pem', /^tls$/],
])('connects to %s/%s with the result %s', async (host, path, expected) => {
  expect(await getConnectionResult(`${server.url.replace('127.0.0.1', host)}/${path}`)).toMatch(expected);
});

it('reads the mode from PGSSLMODE and the CA from ~/.postgresql/root.crt', async () => {
  const result = await getConnectionResult(`${server.url}/either`, ({ env, baseDirectory }) => {
    env.PGSSLMODE = 'verify-full';
    writeTestFile(join(baseDirectory, '.postgresql', 'root.crt'), SERVER_PEM);
  });
  expect(result).toMatch(/does not match/);
});

it('ignores sslmode on a Unix socket', async () => {
  expect(await getConnectionResult(`${server.url}/either?sslmode=require&host=${server.socketDirectory}`)).toBe(
    'plain',
  );
});

it('migrates with sslmode=require to a server with a private CA', async () => {
  const { asOperator } = await createInitializedCliFixture();
  expect((await asOperator(['migrate', '--to', `${server.url}/migrated?sslmode=require`])).status).toBe(0);
});

it('renegotiates when the server restarts without TLS', async () => {
  const reconfiguredServer = await startPostgres({ files: TLS_FILES });
  onTestFinished(() => reconfiguredServer.stop());
  const { run } = await createInitializedCliFixture(({ home }) =>
    writeTestFile(
      join(home, 'config.json'),
      JSON.stringify({ database_url: `${reconfiguredServer.url}/postgres?sslmode=prefer` }),
    ),
  );
  await reconfiguredServer.restart({ changedFiles: { 'postgresql.auto.conf': 'ssl = off' } });
  await expect.poll(async () => (await run(['watch', 'file', 'flag'])).status).toBe(0);
  await expect
    .poll(() =>
      queryPostgres(
        `${reconfiguredServer.url}/postgres`,
        `select 1 from pg_stat_activity where query like '%from daemons%' and application_name like 'heed%'`,
      ),
    )
    .toHaveLength(1);
  await run(['stop']);
});
