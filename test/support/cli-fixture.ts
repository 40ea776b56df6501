import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, inject, onTestFinished } from 'vitest';
import { Home } from '../../src/client/home.ts';
import { systemClock } from '../../src/core/clock.ts';
import { getBuiltFilePath } from '../../src/core/installation.ts';
import { startDaemon } from '../../src/daemon/daemon.ts';
import { writePreparedSqlite } from './database.ts';
import { createErrorLog } from './error-log.ts';
import { createDirectory, writeTestFile, createTestRepo, createTempDirectory } from './files.ts';
import { REPO, startGithubMock } from './github-mock.js';
import { stopFixtureProcesses } from './stop-processes.ts';
import { approveTemplate } from './templates.ts';
import './warm-quickjs.ts';
import { FAKE_GITHUB_TOKEN } from './web-fixtures.ts';

const CLI_PATH = getBuiltFilePath('heed.cjs');

export async function isServing(url) {
  return fetch(`${url}/healthz`).then(
    () => true,
    () => false,
  );
}

/** A temporary home and project directory, used through the built CLI. */
export function createCliFixture() {
  const baseDirectory = createTempDirectory();
  const project = createDirectory(baseDirectory, 'my project');
  const home = join(baseDirectory, 'home');
  const compileCacheDirectory = join(inject('cacheDirectory'), 'node');
  const env = {
    PATH: process.env.PATH,
    HOME: baseDirectory,
    HEED_HOME: home,
    NODE_COMPILE_CACHE: compileCacheDirectory,
  };
  const children = [];

  const start = (args, { input, command = CLI_PATH, ...options } = {}) => {
    const child = spawn(process.execPath, [command, ...args], {
      cwd: project,
      ...options,
      env: { ...env, ...options.env },
    });
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr']) child[stream].on('data', (chunk) => (output[stream] += chunk));
    if (input !== null) child.stdin.end(input);
    children.push(child);
    return { child, output, done: once(child, 'close').then(([status]) => ({ status, ...output })) };
  };
  const run = (args, options) => start(args, options).done;
  const daemon = () =>
    existsSync(join(home, 'daemon.json')) ? JSON.parse(readFileSync(join(home, 'daemon.json'), 'utf8')) : undefined;

  onTestFinished(async () => {
    for (const child of children) child.kill('SIGKILL');
    await stopFixtureProcesses({ HOME: baseDirectory, HEED_HOME: home });
  });

  return {
    baseDirectory,
    project,
    home,
    env,
    start,
    run,
    daemon,
    json: async (args, options) => JSON.parse((await run([...args, '--json'], options)).stdout),

    async crash() {
      const { pid, url } = daemon();
      process.kill(pid, 'SIGKILL');
      await expect.poll(() => isServing(url)).toBe(false);
    },

    async post(name, body, token, headers = {}) {
      const response = await fetch(`${daemon().url}/api/v1/ops/${name}`, {
        method: 'POST',
        headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
        body: typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body),
      });
      return { status: response.status, body: await response.json() };
    },

    /** The official client, on a real `heed mcp` process. */
    async mcp(clientOptions, flags = []) {
      const client = new Client({ name: 'test', version: '1' }, clientOptions);
      await client.connect(
        new StdioClientTransport({ command: process.execPath, args: [CLI_PATH, 'mcp', ...flags], cwd: project, env }),
      );
      onTestFinished(() => client.close());
      return client;
    },
  };
}

/** Installs a copy of the build in `directory`, and returns its command. `builtAt` makes it a different build. */
export function installCopy(directory, { version, builtAt } = {}) {
  const updateJson = (name, changes) => {
    const path = join(directory, name);
    writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), ...changes }));
  };
  cpSync(getBuiltFilePath(), join(directory, 'dist'), { recursive: true });
  cpSync(getBuiltFilePath('../package.json'), join(directory, 'package.json'));
  symlinkSync(getBuiltFilePath('../node_modules'), join(directory, 'node_modules'));
  if (version) updateJson('package.json', { version });
  if (builtAt) updateJson('dist/build.json', { id: `build-${builtAt}`, built_at: builtAt });
  return join(directory, 'dist/heed.cjs');
}

/** Returns the data that a tool result carries for programs. */
export const getToolData = (result) => result._meta['heed/data'];

/** An initialized CLI fixture whose project is a pushed branch of a repository on the GitHub mock. */
export async function createGithubCliFixture(initFlags = []) {
  const github = await startGithubMock();
  onTestFinished(() => github.close());
  let repo;
  const heed = await createInitializedCliFixture(({ project, home, baseDirectory, env }) => {
    repo = createTestRepo(project);
    repo.git('remote', 'add', 'origin', `git@github.com:${REPO}.git`);
    env.NODE_EXTRA_CA_CERTS = writeTestFile(join(baseDirectory, 'ca.pem'), github.ca);
    writeTestFile(join(home, 'config.json'), JSON.stringify({ connect_to: [`api.github.com=${github.address}`] }));
  }, initFlags);
  repo.git('checkout', '-b', 'topic');
  /** Simulates a push by updating the remote-tracking ref and the mock's pull request. */
  const push = () => {
    repo.git('update-ref', 'refs/remotes/origin/topic', 'HEAD');
    github.pull.head.sha = repo.git('rev-parse', 'HEAD');
  };
  const setSecret = (name, secret) =>
    heed.run(['credential', 'set', name, '--token-stdin'], { input: `${heed.operator_token}\n${secret}\n` });
  await setSecret('github', FAKE_GITHUB_TOKEN);
  push();
  return { ...heed, github, repo, push, setSecret };
}

/** A CLI fixture in which `heed init` has run, on a prepared store unless `prepare` has created the home. */
export async function createInitializedCliFixture(prepare = (_fixture) => {}, initFlags = []) {
  return initializeFixture(await createPreparedFixture(prepare), initFlags);
}

/**
 * Like `createInitializedCliFixture`, but the daemon runs in the test's process, which saves a second of CPU time. Not
 * for a test that signals the daemon, depends on the daemon's environment, or runs a command synchronously. `heed stop`
 * signals it, so call `stopInProcessDaemon` instead. The next command then starts a daemon process.
 */
export async function createInProcessCliFixture(prepare = (_fixture) => {}, initFlags = []) {
  const heed = await createPreparedFixture(prepare);
  const loggedErrors = [];
  const log = createErrorLog(loggedErrors);
  const daemon = await startDaemon(new Home(heed.home), {}, systemClock, log);
  const stopInProcessDaemon = () => daemon[Symbol.asyncDispose]();
  onTestFinished(async () => {
    await stopInProcessDaemon();
    expect(loggedErrors).toEqual([]);
  });
  return { ...(await initializeFixture(heed, initFlags)), stopInProcessDaemon };
}

/** A CLI fixture in which `heed init` has run, and whose daemon has stopped. */
export async function createStoppedCliFixture(prepare = (_fixture) => {}) {
  const heed = await createInProcessCliFixture(prepare);
  await heed.stopInProcessDaemon();
  return heed;
}

async function createPreparedFixture(prepare) {
  const heed = createCliFixture();
  prepare(heed);
  if (!existsSync(heed.home) && heed.env.HEED_HOME === heed.home) {
    mkdirSync(heed.home, { mode: 0o700 });
    await writePreparedSqlite(join(heed.home, 'heed.db'));
  }
  return heed;
}

async function initializeFixture(heed, initFlags) {
  const secrets = await heed.json(['init', '--yes', ...initFlags]);
  return {
    ...heed,
    ...secrets,
    asOperator: (args, options) => heed.run([...args, '--token-stdin'], { input: secrets.operator_token, ...options }),
    approve: (fields, script) =>
      approveTemplate(async (name, body) => (await heed.post(name, body, secrets.operator_token)).body, fields, script),

    /** Calls a REST route of the procedure contract, with POST if `body` is given and GET otherwise. */
    async route(path, body, token = secrets.agent_token, vault = 'default') {
      const headers = { authorization: `Bearer ${token}`, 'x-vault-id': vault };
      const response = await fetch(`${heed.daemon().url}/api/v1${path}`, {
        headers,
        ...(body && { method: 'POST', body: JSON.stringify(body) }),
      });
      const text = await response.text();
      return { status: response.status, text, body: JSON.parse(text) };
    },
  };
}
