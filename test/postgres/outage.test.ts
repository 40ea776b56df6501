import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { buildDraft } from '../support/bundles.ts';
import { writeTestFile } from '../support/files.ts';
import { createHarnessSession } from '../support/hooks.ts';
import { createInitializedCliFixture } from '../support/cli-fixture.ts';
import { connectOverHttp } from '../support/mcp-clients.ts';
import { buildVerifiedStep } from '../support/runs.ts';
import { startPostgres } from '../support/servers.ts';

/** The duration of the injected outage, during which each client must keep retrying. */
const OUTAGE_MS = 6000;

async function createFixture() {
  const server = await startPostgres();
  onTestFinished(() => server.stop());
  const config = JSON.stringify({ database_url: `${server.url}/postgres` });
  const heed = await createInitializedCliFixture(({ home }) => writeTestFile(join(home, 'config.json'), config));
  return {
    ...heed,
    server,
    setWatch: async (name) => (await heed.json(['watch', 'file', name])).flow_id,
    createFiles: (...names) => names.forEach((name) => writeTestFile(join(heed.project, name), 'x')),
  };
}

it('keeps commands, MCP and the typed client waiting while PostgreSQL restarts', async () => {
  const { server, start, mcp, url, agent_token, setWatch, createFiles } = await createFixture();
  const names = ['early', 'late', 'typed', 'stdio', 'http'];
  const [earlyId, lateId, typedId, stdioId, httpId] = await Promise.all(names.map(setWatch));
  const [stdioClient, httpClient] = [await mcp(), await connectOverHttp({ url, agent_token })];
  const callWait = (client, flow_id) =>
    client.callTool({ name: 'watch_wait', arguments: { flow_id, timeout_seconds: 50 } });
  const toolCalls = [callWait(stdioClient, stdioId), callWait(httpClient, httpId)];
  const typedWait = createClient({ url, token: agent_token }).wait(typedId);
  const commands = [
    start(['wait', earlyId]),
    start(['watch', 'file', 'flag', '--wait']),
    start(['exec', '--wait', '--', 'sh', '-c', 'until [ -e flag ]; do sleep 0.1; done']),
  ];
  await expect.poll(() => commands[1].output.stderr).toContain('Watching');
  await expect.poll(() => commands[2].output.stderr).toContain('Started');

  await server.restart({
    whileDown: async () => {
      commands.push(start(['wait', lateId]));
      createFiles(...names, 'flag');
      await sleep(OUTAGE_MS);
    },
  });

  const results = await Promise.all(commands.map(({ done }) => done));
  expect(results).toMatchObject(commands.map(() => ({ status: 0 })));
  expect((await typedWait).status).toBe('done');
  expect(await Promise.all(toolCalls)).toMatchObject(
    toolCalls.map(() => ({ _meta: { 'heed/data': { status: 'done' } } })),
  );
});

it('keeps a run wait that starts while PostgreSQL is down', async () => {
  const { server, start, run, json, asOperator, project, createFiles } = await createFixture();
  const steps = [buildVerifiedStep('artifact_exists', { watch: 'file', params: { path: 'flag' } })];
  writeTestFile(join(project, 'flow.json'), JSON.stringify(buildDraft({}, steps)));
  await asOperator(['approve', (await json(['flow', 'propose', 'flow.json'])).proposal_id]);
  expect(await run(['flow', 'run', 'start', 'flow_release'])).toMatchObject({ status: 0 });
  expect(await json(['flow', 'run', 'advance'])).toMatchObject({ next: { is_waiting: true } });

  let wait;
  await server.restart({
    whileDown: async () => {
      wait = start(['flow', 'run', 'wait']);
      await expect.poll(() => wait.output.stderr).not.toBe('');
    },
  });
  createFiles('flag');

  expect(await wait.done).toMatchObject({ status: 0 });
});

it.each([
  ['wake', { status: 2, stderr: expect.stringContaining('flag exists') }],
  ['hold', { status: 0, stdout: expect.stringContaining('flag exists') }],
])('delivers through a %s hook that starts while PostgreSQL is down', async (role, expected) => {
  const heed = await createFixture();
  const conversation = createHarnessSession(heed, 'claude-code', 'one');
  await conversation.hook('start');
  await conversation.shell('watch', 'file', 'flag');

  let hook;
  await heed.server.restart({
    whileDown: async () => {
      hook = conversation.begin(role);
      await sleep(OUTAGE_MS);
    },
  });
  heed.createFiles('flag');

  expect(await hook.done).toMatchObject(expected);
});
