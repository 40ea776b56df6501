import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { writeTestFile } from '../support/files.ts';
import {
  createInitializedCliFixture,
  createStoppedCliFixture,
  installCopy,
  isServing,
} from '../support/cli-fixture.ts';
import { buildFileWaitCommand } from '../support/local-processes.ts';
import { connectOverHttp } from '../support/mcp-clients.ts';

/** A daemon that runs from a copy of the build, and has run no check yet. */
async function startFromCopy(copyOptions = {}, prepareCopy = (_directory) => {}) {
  const heed = await createStoppedCliFixture();
  const directory = join(heed.baseDirectory, 'installation');
  const command = installCopy(directory, copyOptions);
  prepareCopy(directory);
  await heed.run(['inbox'], { command });
  const callAsAgent = async (name, body) => (await heed.post(name, body, heed.agent_token)).body;
  const setTimeWatch = () =>
    callAsAgent('flow.instantiate', {
      template: 'time',
      version: 1,
      params: { at: new Date(Date.now() + 3000).toISOString() },
      expires_in: '1h',
    });
  const removeInstallation = () => rmSync(directory, { recursive: true });
  return { ...heed, directory, command, callAsAgent, setTimeWatch, removeInstallation };
}

describe('a daemon whose installation was removed', () => {
  it('fires a time watch', async () => {
    const { callAsAgent, setTimeWatch, removeInstallation } = await startFromCopy();
    removeInstallation();
    const { flow_id } = await setTimeWatch();
    expect((await callAsAgent('inbox.wait', { timeout_ms: 20_000 })).items).toMatchObject([
      { flow_id, outcome: 'met' },
    ]);
  });

  it("delivers a command's exit", async () => {
    const { run, callAsAgent, command, project, removeInstallation } = await startFromCopy();
    const script = `echo > started; ${buildFileWaitCommand('flag')}`;
    await run(['exec', '--name', 'build', '--', 'sh', '-c', script], { command });
    await expect.poll(() => readFileSync(join(project, 'started'), 'utf8')).toBe('\n');
    removeInstallation();
    await callAsAgent('flow.instantiate', {
      template: 'command',
      version: 1,
      params: { name: 'build' },
      expires_in: '1h',
    });
    writeTestFile(join(project, 'flag'), 'x');
    expect((await callAsAgent('inbox.wait', { timeout_ms: 20_000 })).items).toMatchObject([{ outcome: 'met' }]);
  });

  it('serves the Hub and metrics', async () => {
    const { url, operator_token, removeInstallation } = await startFromCopy();
    removeInstallation();
    const headers = { authorization: `Bearer ${operator_token}` };
    const [scriptPath] = /\/hub\/[\w-]+\.js/.exec(await (await fetch(`${url}/hub/`)).text());
    expect((await fetch(`${url}${scriptPath}`)).headers.get('content-type')).toContain('javascript');
    expect((await fetch(`${url}/metrics`, { headers })).status).toBe(200);
  });

  it('serves MCP, and can then be stopped', async () => {
    const { url, agent_token, run, daemon, removeInstallation } = await startFromCopy();
    removeInstallation();
    const client = await connectOverHttp({ url, agent_token });
    expect((await client.listTools()).tools).not.toEqual([]);
    expect((await run(['stop'])).stdout).toBe('Stopped.\n');
    expect(daemon()).toBeUndefined();
    expect(await isServing(url)).toBe(false);
  });

  it('is replaced by heed doctor, which reports the reason', async () => {
    const { json, daemon, removeInstallation } = await startFromCopy();
    const { pid } = daemon();
    removeInstallation();
    const { checks } = await json(['doctor']);
    expect(checks).toContainEqual({ name: 'install', state: 'note', detail: expect.stringContaining('was removed') });
    expect(daemon().pid).not.toBe(pid);
  });

  it('is reported as a fault, and not replaced, by an older release', async () => {
    const { json, daemon, removeInstallation } = await startFromCopy({ version: '99.0.0' });
    const { pid } = daemon();
    removeInstallation();
    expect((await json(['doctor'])).ok).toBe(false);
    expect(daemon().pid).toBe(pid);
  });
});

it('reports a missing built file as a fault in heed doctor', async () => {
  const { json, command, directory } = await startFromCopy();
  rmSync(join(directory, 'dist/flows.json'));
  const { checks } = await json(['doctor'], { command });
  expect(checks).toContainEqual({ name: 'install', state: 'fault', detail: expect.stringContaining('flows.json') });
});

it('keeps the trigger of a time watch while the sandbox cannot start, and fires it after a repair', async () => {
  const breakSandbox = (directory) => writeFileSync(join(directory, 'dist/quickjs.wasm'), 'truncated');
  const { run, callAsAgent, setTimeWatch } = await startFromCopy({}, breakSandbox);
  const { flow_id } = await setTimeWatch();
  expect((await callAsAgent('inbox.wait', { timeout_ms: 40_000 })).items).toMatchObject([{ flow_id, kind: 'failing' }]);

  await run(['stop']);
  await run(['inbox']);

  await expect
    .poll(async () => (await callAsAgent('flow.get', { flow_id })).last_item)
    .toMatchObject({ outcome: 'met' });
});

describe('at an equal version', () => {
  it('a later build replaces the daemon, and the earlier build and its wait then keep it', async () => {
    const { run, start, baseDirectory, project, daemon } = await createInitializedCliFixture();
    const waitProcess = start(['watch', 'file', 'flag', '--wait']);
    await expect.poll(() => waitProcess.output.stderr).toContain('Watching');
    const { pid } = daemon();

    await run(['inbox'], { command: installCopy(join(baseDirectory, 'later'), { builtAt: Date.now() }) });
    const replacement = daemon();
    await run(['inbox']);
    writeTestFile(join(project, 'flag'), 'x');

    expect(replacement.pid).not.toBe(pid);
    expect((await waitProcess.done).status).toBe(0);
    expect(daemon()).toEqual(replacement);
  });

  it('an earlier build that is installed over a later one replaces the daemon, and a running wait keeps it', async () => {
    const { run, start, command, directory, project, daemon, removeInstallation } = await startFromCopy({
      builtAt: Date.now(),
    });
    const waitProcess = start(['watch', 'file', 'flag', '--wait'], { command });
    await expect.poll(() => waitProcess.output.stderr).toContain('Watching');
    const { pid } = daemon();

    removeInstallation();
    await run(['inbox'], { command: installCopy(directory, { builtAt: 1 }) });
    const replacement = daemon();
    writeTestFile(join(project, 'flag'), 'x');

    expect(replacement.pid).not.toBe(pid);
    expect((await waitProcess.done).status).toBe(0);
    expect(daemon()).toEqual(replacement);
  });
});
