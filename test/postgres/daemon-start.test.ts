import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { writeTestFile } from '../support/files.ts';
import { createInitializedCliFixture } from '../support/cli-fixture.ts';
import { startPostgres } from '../support/servers.ts';

/** Makes the daemon create `markerPath` when it receives an `inbox.wait` request. */
function recordInboxWait({ env, baseDirectory }, markerPath) {
  const preloadPath = writeTestFile(
    join(baseDirectory, 'record-wait.cjs'),
    `require('node:diagnostics_channel').subscribe('http.server.request.start', ({ request }) => {
      if (request.url.endsWith('/inbox.wait')) require('node:fs').writeFileSync(${JSON.stringify(markerPath)}, '');
    });`,
  );
  env.NODE_OPTIONS = `--require "${preloadPath}"`;
}

async function createFixture(prepare = (_heed) => {}) {
  const server = await startPostgres();
  onTestFinished(() => server.stop());
  const config = JSON.stringify({ database_url: `${server.url}/postgres` });
  const heed = await createInitializedCliFixture((fixture) => {
    writeTestFile(join(fixture.home, 'config.json'), config);
    prepare(fixture);
  });
  return { ...heed, server };
}

it('restarts a daemon that crashed while PostgreSQL was down', async () => {
  const { server, start, crash, home, project } = await createFixture((heed) =>
    recordInboxWait(heed, join(heed.project, 'polling')),
  );
  const wait = start(['watch', 'file', 'flag', '--wait']);
  await expect.poll(() => wait.output.stderr).toContain('Watching');
  // The crash must interrupt the long poll.
  await expect.poll(() => existsSync(join(project, 'polling'))).toBe(true);
  await server.restart({
    whileDown: async () => {
      await crash();
      await expect.poll(() => readFileSync(join(home, 'daemon.log'), 'utf8')).toContain('Cannot open the store');
    },
  });
  writeTestFile(join(project, 'flag'));
  expect(await wait.done).toMatchObject({ status: 0 });
});

it('retries a wait that starts while the daemon and PostgreSQL are down', async () => {
  const { server, start, run, json, project } = await createFixture();
  const { flow_id } = await json(['watch', 'file', 'flag']);
  await run(['stop']);
  const wait = Promise.withResolvers<unknown>();
  await server.restart({
    whileDown: async () => {
      wait.resolve(start(['wait', flow_id]).done);
      expect(await run(['wait', flow_id, '--timeout', '2s'])).toMatchObject({ status: 124 });
    },
  });
  writeTestFile(join(project, 'flag'));
  expect(await wait.promise).toMatchObject({ status: 0 });
});
