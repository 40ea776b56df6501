// Runs a daemon with a temporary HEED_HOME, accessed only through the CLI and HTTP.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createDispatcher, createJsonClient } from './json-client.js';

export const CLI_PATH = fileURLToPath(new URL('../dist/heed.cjs', import.meta.url));

const createApiClient = (url, token, dispatcher, headers = {}) =>
  createJsonClient(`${url}/api/v1/ops/`, dispatcher, { authorization: `Bearer ${token}`, ...headers });

export async function approvePackage(operator, source) {
  const { package: name, version, code_hash } = await operator('package.register', source);
  await operator('package.approve', { package: name, version, code_hash });
  return { package: name, version };
}

/** If `mock` is set, the daemon's connections to `hosts` are redirected to `mock.address`. */
export async function withDaemon(callback, { mock, hosts = [], config, projectName = 'project' } = {}) {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'heed-bench-')));
  const project = join(directory, projectName);
  // Node reads NODE_EXTRA_CA_CERTS at every start, which would dominate the startup measurements.
  const { NODE_EXTRA_CA_CERTS: _certificates, ...inheritedEnv } = process.env;
  const env = { ...inheritedEnv, HEED_HOME: join(directory, 'home'), HEED_URL: '', HEED_TOKEN: '', HEED_SESSION: '' };
  const heed = (...args) =>
    execFileSync(process.execPath, [CLI_PATH, ...args], { cwd: project, env, encoding: 'utf8' });
  const dispatcher = createDispatcher();
  mkdirSync(project);
  mkdirSync(env.HEED_HOME);
  const connect_to = hosts.map((host) => `${host}=${mock.address}`);
  writeFileSync(join(env.HEED_HOME, 'config.json'), JSON.stringify({ ...config, connect_to }));
  if (mock) {
    env.NODE_EXTRA_CA_CERTS = join(directory, 'ca.pem');
    writeFileSync(env.NODE_EXTRA_CA_CERTS, mock.ca);
  }
  try {
    const { url, operator_token, agent_token } = JSON.parse(heed('init', '--yes', '--json'));
    const operator = createApiClient(url, operator_token, dispatcher);
    const createClient = (token, headers) =>
      createApiClient(url, token, dispatcher, {
        ...headers,
        'x-heed-local-key': readFileSync(join(env.HEED_HOME, 'local.key'), 'utf8').trim(),
      });
    return await callback({
      createClient,
      url,
      project,
      env,
      heed,
      pid: () => JSON.parse(heed('status', '--json')).pid,
      operator,
      operatorToken: operator_token,
      agentToken: agent_token,

      agent: createApiClient(url, agent_token, dispatcher),
      /** An agent is limited to 100 watches per template, so large workloads need many agents. */
      addAgents: (count, overrides) =>
        Promise.all(
          Array.from({ length: count }, async () =>
            createClient(
              (await operator('principal.add', { name: `agent ${crypto.randomUUID()}`, role: 'agent', ...overrides }))
                .token,
            ),
          ),
        ),
    });
  } finally {
    await dispatcher.destroy();
    mock?.close();
    heed('stop');
    rmSync(directory, { recursive: true, force: true });
  }
}
