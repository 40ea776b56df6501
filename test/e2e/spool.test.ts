import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Home } from '../../src/client/home.ts';
import { requestJson } from '../../src/client/request.ts';
import { computeRequestId, encryptRequest, findRequestDirectory } from '../../src/client/spool/protocol.ts';
import { sendSpoolRequest } from '../../src/client/spool/send-request.ts';
import { getBuiltFilePath } from '../../src/core/installation.ts';
import { replaceFile } from '../../src/core/write-file.ts';
import { createInitializedCliFixture, createInProcessCliFixture } from '../support/cli-fixture.ts';
import { createDirectory, createTestRepo, writeTestFile } from '../support/files.ts';
import { buildFileWaitCommand } from '../support/local-processes.ts';
import { canUnshare } from '../support/privileges.ts';

async function createSpoolFixture(createBaseFixture = createInProcessCliFixture, prepare) {
  const heed = await createBaseFixture(prepare);
  const home = new Home(heed.home);
  const transport = (url, request) => sendSpoolRequest(home, url, request);
  const getDirectory = () => findRequestDirectory(home);
  return {
    ...heed,
    getDirectory,
    callThroughSpool: (name, body, options) =>
      requestJson(`${heed.url}/api/v1/ops/${name}`, { body, token: heed.agent_token, transport, ...options }),

    buildRequestText: (name, body, token = heed.agent_token) =>
      encryptRequest(home, {
        path: `/api/v1/ops/${name}`,
        headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
        body: JSON.stringify(body),
      }),

    /** Writes a request as a client that sends no heartbeat. */
    writeRequest(text, id = computeRequestId(text)) {
      const requestPath = join(getDirectory(), id);
      replaceFile(requestPath, text);
      return requestPath;
    },
  };
}

const waitForDeletion = (path) => expect.poll(() => existsSync(path)).toBe(false);
const COMMAND = { name: 'build', run: 'run_1' };

describe('the spool', () => {
  it('returns the reply of an operation, and then deletes both files', async () => {
    const { callThroughSpool, agent_id, getDirectory, home } = await createSpoolFixture();
    expect(await callThroughSpool('whoami', {})).toMatchObject({ id: agent_id });
    expect(readdirSync(getDirectory())).toEqual([]);
    await expect.poll(() => readdirSync(join(home, 'spool'))).toEqual(['request-directory']);
  });

  it('refuses an unknown token', async () => {
    const { callThroughSpool } = await createSpoolFixture();
    const reply = callThroughSpool('project.list', {}, { token: `heed_agent_${'0'.repeat(48)}` });
    await expect(reply).rejects.toMatchObject({ code: 'unauthenticated' });
  });

  it("applies the HTTP server's size limit", async () => {
    const { callThroughSpool } = await createSpoolFixture();
    const reply = callThroughSpool('whoami', { padding: 'x'.repeat(8 * 1024 * 1024) });
    await expect(reply).rejects.toMatchObject({ code: 'too_large' });
  });

  it("does not send a person's token or passphrase", async () => {
    const { callThroughSpool, operator_token } = await createSpoolFixture();
    const refusal = { code: 'not_permitted', message: expect.stringContaining('their own terminal') };
    await expect(callThroughSpool('whoami', {}, { token: operator_token })).rejects.toMatchObject(refusal);
    const login = callThroughSpool('passphrase.login', { passphrase: 'secret' }, { token: undefined });
    await expect(login).rejects.toMatchObject(refusal);
  });

  it('discards a request of a person, an altered request, a plain-text request and a link', async () => {
    const { writeRequest, buildRequestText, operator_token, getDirectory, baseDirectory, home } =
      await createSpoolFixture();
    const linkedText = buildRequestText('whoami', {});
    const linkPath = join(getDirectory(), computeRequestId(linkedText));
    writeRequest(buildRequestText('whoami', {}, operator_token));
    writeRequest(buildRequestText('whoami', {}), computeRequestId('another request'));
    writeRequest(JSON.stringify({ path: '/healthz', headers: {} }));
    symlinkSync(writeTestFile(join(baseDirectory, 'linked'), linkedText), linkPath);

    const seenNames = new Set();
    await expect
      .poll(() => {
        for (const name of readdirSync(join(home, 'spool'))) seenNames.add(name);
        return readdirSync(getDirectory());
      })
      .toEqual([]);
    expect([...seenNames]).toEqual(['request-directory']);
  });

  it('cancels a long poll whose client sends no heartbeat', async () => {
    const { callThroughSpool, writeRequest, buildRequestText, run } = await createSpoolFixture();
    await callThroughSpool('command.start', { ...COMMAND, log: '/log' });
    const requestPath = writeRequest(buildRequestText('command.hold', COMMAND));
    await waitForDeletion(requestPath);
    expect((await run(['watch', 'command', 'build', '--wait', '--timeout', '12s'])).stdout).toContain('vanished');
  });

  it('keeps a long poll open beyond the heartbeat timeout while its client waits', async () => {
    const { callThroughSpool } = await createSpoolFixture();
    expect(await callThroughSpool('inbox.wait', { timeout_ms: 7000 })).toMatchObject({ items: [] });
  });

  it('does not run a request that a crashed daemon left', async () => {
    const { crash, writeRequest, buildRequestText, callThroughSpool, run } =
      await createSpoolFixture(createInitializedCliFixture);
    await crash();
    const requestPath = writeRequest(buildRequestText('command.start', { ...COMMAND, log: '/log' }));
    await run(['watch', 'list']);
    expect(existsSync(dirname(requestPath))).toBe(false);
    const reply = await callThroughSpool('command.start', { ...COMMAND, run: 'run_2', log: '/log' });
    expect(reply).toEqual({ replaced: false });
  });

  it.for([
    ['deleted', (directory) => rmSync(directory, { recursive: true })],
    ['accessible to other users', (directory) => chmodSync(directory, 0o777)],
  ])('replaces a request directory that is %s', async ([, corruptDirectory]) => {
    const { callThroughSpool, getDirectory, agent_id } = await createSpoolFixture();
    const initialDirectory = getDirectory();
    corruptDirectory(initialDirectory);
    await expect.poll(getDirectory).toBeDefined();
    expect(getDirectory()).not.toBe(initialDirectory);
    expect(await callThroughSpool('whoami', {})).toMatchObject({ id: agent_id });
  });

  it('deletes nothing through a link that replaces the request directory', async () => {
    const { getDirectory, baseDirectory } = await createSpoolFixture();
    const directory = getDirectory();
    const keptPath = writeTestFile(join(baseDirectory, 'target', computeRequestId('kept')));
    renameSync(directory, `${directory}.moved`);
    symlinkSync(dirname(keptPath), directory);
    onTestFinished(() => [directory, `${directory}.moved`].forEach((path) => rmSync(path, { recursive: true })));
    await expect.poll(getDirectory).toBeDefined();
    expect(existsSync(keptPath)).toBe(true);
  });

  it('deletes the request directory when the daemon stops', async () => {
    const { getDirectory, run } = await createSpoolFixture(createInitializedCliFixture);
    const directory = getDirectory();
    await run(['stop']);
    expect(existsSync(directory)).toBe(false);
  });
});

const UNSHARE_FLAGS = ['--mount', '--pid', '--mount-proc', '--kill-child'];

/** Runs the CLI in its own PID namespace, with the home and the logs directory mounted read-only. */
async function createSandboxFixture({ allowsNetwork = false, createBaseFixture } = {}) {
  let repo;
  const heed = await createSpoolFixture(createBaseFixture, ({ project }) => (repo = createTestRepo(project)));
  const readOnlyPaths = [heed.home, createDirectory(`${heed.home}-logs`)];
  const startInSandbox = (args, extraReadOnlyPaths = []) => {
    const mounts = [...readOnlyPaths, ...extraReadOnlyPaths].map((path) => `mount --bind -o ro '${path}' '${path}'`);
    const script = `${mounts.join(' && ')} && cd "$PWD" && "$@"; exit $?`;
    const flags = [...UNSHARE_FLAGS, ...(allowsNetwork ? [] : ['--net'])];
    const command = [process.execPath, getBuiltFilePath('heed.cjs'), ...args];
    const child = spawn('unshare', [...flags, 'sh', '-c', script, 'sh', ...command], {
      cwd: heed.project,
      env: heed.env,
    });
    onTestFinished(() => void child.kill('SIGKILL'));
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr']) child[stream].on('data', (chunk) => (output[stream] += chunk));
    return { child, output, done: once(child, 'close').then(([status]) => ({ status, ...output })) };
  };
  return {
    ...heed,
    repo,
    startInSandbox,
    runInSandbox: (...args) => startInSandbox(...args).done,

    /** Starts a command that prints `finished` once the file `flag` exists. */
    async startFlagCommand() {
      const script = `${buildFileWaitCommand('flag')}; echo finished`;
      const exec = startInSandbox(['exec', '--json', '--watch', '--', 'sh', '-c', script]);
      await expect.poll(() => exec.output.stdout).toContain('}');
      return { ...exec, ...JSON.parse(exec.output.stdout) };
    },
  };
}

describe.skipIf(!canUnshare([...UNSHARE_FLAGS, '--net']))('a sandboxed command', () => {
  it.for([false, true])('runs heed exec in the foreground (network allowed: %s)', async (allowsNetwork) => {
    const { startFlagCommand, project, run, repo } = await createSandboxFixture({ allowsNetwork });
    const { flow_id, log, pid, done } = await startFlagCommand();
    expect(repo.git('status', '--porcelain', '--', ':!.heed/flows')).toBe('');
    writeTestFile(join(project, 'flag'));
    expect(await done).toMatchObject({ status: 0, stderr: 'The command ended with status 0.\n' });
    expect(await run(['wait', flow_id])).toMatchObject({ status: 0, stdout: expect.stringContaining('> finished') });
    expect(readFileSync(log, 'utf8')).toBe('finished\n');
    expect(pid).toBeNull();
  });

  it('lists, reads and kills a command that runs in another sandbox', async () => {
    const { startFlagCommand, runInSandbox } = await createSandboxFixture();
    const { run, done } = await startFlagCommand();
    expect((await runInSandbox(['ps'])).stdout).toMatch(new RegExp(`${run} +running .* ago +- `));
    expect(await runInSandbox(['logs', run])).toMatchObject({ status: 0, stdout: '' });
    expect((await runInSandbox(['kill', run])).stdout).toContain('ended with SIGTERM');
    expect(await done).toMatchObject({ status: 1, stderr: 'The command ended with SIGTERM (killed).\n' });
  });

  it('exits with status 1 when the command of heed exec fails', async () => {
    const { runInSandbox } = await createSandboxFixture();
    const result = await runInSandbox(['exec', '--', 'false']);
    expect(result).toMatchObject({ status: 1, stdout: expect.stringContaining('Leave it running') });
  });

  it('writes a log that a file watch can read', async () => {
    const { runInSandbox } = await createSandboxFixture();
    const { log } = JSON.parse((await runInSandbox(['exec', '--json', '--', 'echo', 'READY'])).stdout);
    const { stdout } = await runInSandbox(['watch', 'file', log, '--until', 'contains', '--text', 'READY', '--wait']);
    expect(stdout).toContain('[met]');
  });

  it('deletes an expired log from the workspace', async () => {
    const { runInSandbox, project } = await createSandboxFixture();
    const expiredLog = writeTestFile(join(project, '.heed/logs/old.run_0123456789ab.log'));
    utimesSync(expiredLog, 0, 0);
    await runInSandbox(['exec', '--', 'true']);
    expect(existsSync(expiredLog)).toBe(false);
  });

  it('refuses heed exec without creating a watch if no log can be written', async () => {
    const { runInSandbox, project, json } = await createSandboxFixture();
    const { stderr } = await runInSandbox(['exec', '--watch', '--', 'true'], [project]);
    expect(stderr).toMatch(/log can be written neither.*sandbox_mode/);
    expect((await json(['watch', 'list'])).flows).toEqual([]);
  });

  it('reports the result of heed exec after the request directory is deleted', async () => {
    const { startFlagCommand, getDirectory, project, run } = await createSandboxFixture();
    const { flow_id } = await startFlagCommand();
    await expect.poll(() => readdirSync(getDirectory())).toEqual([expect.stringMatching(/^[\da-f]+$/)]);
    rmSync(getDirectory(), { recursive: true });
    // Longer than the time in which a supervisor must reconnect.
    expect((await run(['wait', flow_id, '--timeout', '5s'])).stdout).not.toContain('vanished');
    writeTestFile(join(project, 'flag'));
    expect((await run(['wait', flow_id])).status).toBe(0);
  });

  it.for(['crash', 'stop'])('continues a wait after a daemon %s and a restart', async (event) => {
    const { startInSandbox, json, run, crash, project, getDirectory } = await createSandboxFixture({
      createBaseFixture: createInitializedCliFixture,
    });
    const { flow_id } = await json(['watch', 'file', 'flag']);
    const { output, done } = startInSandbox(['wait', flow_id]);
    // Only the long poll lasts until a heartbeat.
    const hasHeartbeat = (name) => {
      const stats = statSync(join(getDirectory(), name), { throwIfNoEntry: false });
      return stats?.mtimeMs - stats?.birthtimeMs > 400;
    };
    await expect.poll(() => readdirSync(getDirectory()).some(hasHeartbeat)).toBe(true);
    await (event === 'crash' ? crash() : run(['stop']));
    await expect.poll(() => output.stderr).toContain('This wait goes on');
    writeTestFile(join(project, 'flag'));
    await run(['watch', 'list']);
    expect(await done).toMatchObject({ status: 0, stdout: expect.stringContaining('[met]') });
  });

  it.for(['crash', 'stop'])('reports that the daemon is not running after a %s', async (event) => {
    const { runInSandbox, run, crash } = await createSandboxFixture({ createBaseFixture: createInitializedCliFixture });
    await (event === 'crash' ? crash() : run(['stop']));
    const result = await runInSandbox(['wait']);
    await run(['watch', 'list']);
    expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(/not running.*MCP tools/) });
  });

  it('names a path that it cannot write to', async () => {
    const { runInSandbox, project } = await createSandboxFixture();
    const { stderr } = await runInSandbox(['flow', 'new', 'flow_example'], [project]);
    expect(stderr).toMatch(/flow_example.* is read-only for this command.*not_permitted/);
  });

  it('shows the running daemon in heed status', async () => {
    const { runInSandbox, agent_id } = await createSandboxFixture();
    expect(await runInSandbox(['status'])).toMatchObject({ status: 0, stdout: expect.stringContaining(agent_id) });
  });
});
