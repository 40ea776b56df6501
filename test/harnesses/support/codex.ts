import { spawn, spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { stringify } from 'smol-toml';
import { inject, onTestFinished } from 'vitest';
import { createDirectory, writeTestFile } from '../../support/files.ts';
import { assertLoopbackOnly } from './installation.ts';

/** Asks Codex for the hooks that it finds in `checkouts`, with the hashes by which a person trusts them. */
async function listHooks(checkouts, env) {
  assertLoopbackOnly();
  const server = spawn('codex', ['app-server'], { env, cwd: checkouts[0], stdio: ['pipe', 'pipe', 'ignore'] });
  const send = (message) => server.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: 1, method: 'initialize', params: { clientInfo: { name: 'test', version: '1' } } });
  for await (const line of createInterface(server.stdout)) {
    const { id, result } = JSON.parse(line);
    if (id === 1) send({ id: 2, method: 'hooks/list', params: { cwds: checkouts } });
    if (id !== 2) continue;
    server.stdin.end();
    return result.data.flatMap(({ hooks }) => hooks);
  }
  throw new Error('codex app-server exited without listing its hooks.');
}

export const codexDriver = {
  name: 'codex',
  program: 'codex',
  interactiveFlags: ['--no-alt-screen'],
  readyPattern: /›[^]*scripted/,
  busyPattern: /esc to interrupt/i,
  exitCommand: '/quit',
  buildNonInteractiveArgs: (prompt) => ['exec', prompt],
  buildResumeFlags: (sessionId) => ['resume', sessionId],

  /** Without `isSandboxed`, commands run with full access. */
  async configure({ userHome, checkouts, modelUrl, env, isSandboxed = false, trustsHooks = true }) {
    const config = {
      model: 'scripted',
      model_provider: 'scripted',
      check_for_update_on_startup: false,
      ...(!isSandboxed && { sandbox_mode: 'danger-full-access' }),
      model_providers: { scripted: { name: 'scripted', base_url: `${modelUrl}/v1`, wire_api: 'responses' } },
      projects: Object.fromEntries(checkouts.map((path) => [path, { trust_level: 'trusted' }])),
    };
    const path = writeTestFile(join(userHome, '.codex/config.toml'), stringify(config));
    // Codex would copy its installation, which is over 400 MiB, into each test's home.
    symlinkSync(createDirectory(inject('cacheDirectory'), 'codex'), join(userHome, '.codex/packages'));
    if (trustsHooks) {
      const hooks = await listHooks(checkouts, env);
      const state = Object.fromEntries(hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]));
      writeTestFile(path, stringify({ ...config, hooks: { state } }));
    }
    onTestFinished(() => void spawnSync('codex', ['app-server', 'daemon', 'stop'], { env }));
    return {};
  },
};
