import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { expect, it } from 'vitest';
import { Conversations } from '../../src/client/conversations.ts';
import { Home } from '../../src/client/home.ts';
import { hasLastTurnCompleted } from '../../src/harnesses/adapters/codex/transcript.ts';
import { buildDraft } from '../support/bundles.ts';
import { writeTestFile } from '../support/files.ts';
import { buildVerifiedStep } from '../support/runs.ts';
import { codexDriver } from './support/codex.ts';
import { createHarnessMachine } from './support/machine.ts';

async function createSandboxedMachine(options) {
  const machine = await createHarnessMachine([codexDriver], { isSandboxed: true, ...options });
  const configPath = join(machine.env.HOME, '.codex/config.toml');
  const initialConfig = parse(readFileSync(configPath, 'utf8'));
  return {
    ...machine,
    configureCodex: (toml) => writeTestFile(configPath, stringify({ ...initialConfig, ...parse(toml) })),

    /** Runs `commands` in one `codex exec`, and returns their results. */
    async runShellCommands(...commands) {
      const script = machine.model.addScript(commands.map((shell) => ({ shell })));
      await machine.runNonInteractive(codexDriver, ['exec', script.id]);
      const inputs = machine.model.listInputs(script.sessionId);
      return inputs.filter(({ kind }) => kind === 'tool-result').map(({ text }) => text);
    },
  };
}

/** Returns the TOML that a refusal's message advises. */
function extractAdvisedConfig(message) {
  const [mode, setting, table] = [...message.matchAll(/`([^`]+)`/g)].map(([, text]) => text);
  return [mode, table, setting].join('\n');
}

it('runs watch, wait, exec and verify in the default sandbox, and confines their commands', async () => {
  const { heed, openConversation } = await createSandboxedMachine();
  const steps = [buildVerifiedStep('test_pass', { command: ['node', '-p', '"passed " + 6 * 7'] })];
  const draftPath = writeTestFile(join(heed.baseDirectory, 'flow.json'), JSON.stringify(buildDraft({}, steps)));
  await heed.asOperator(['approve', (await heed.json(['flow', 'propose', draftPath])).proposal_id]);
  const outsidePath = join(heed.baseDirectory, 'outside');
  const backgroundCommand = `heed exec --watch --name build -- sh -c 'until [ -e flag ]; do sleep 0.1; done'`;
  const conversation = await openConversation(codexDriver);

  const [waitOutput, confinedOutput, verifyOutput, execOutput] = await conversation.runTurn(
    { shell: 'heed watch file ready && touch ready && heed wait' },
    { shell: `heed exec --wait -- touch ${outsidePath}` },
    { shell: 'heed flow run start flow_release >/dev/null && heed flow run verify' },
    { tool: 'exec_command', input: { cmd: backgroundCommand, login: false, yield_time_ms: 3000 } },
  );
  expect(waitOutput).toMatch(/exited with code 0.*\[met\]/s);
  expect(confinedOutput).toMatch(/exited with status 1.*Read-only file system/s);
  expect(existsSync(outsidePath)).toBe(false);
  expect(verifyOutput).toMatch(/exited with code 0.*passed 42/s);
  expect(execOutput).toContain('Process running');

  const { transcriptPath } = new Conversations(new Home(heed.home), []).findBySession(conversation.sessionId);
  await expect.poll(() => hasLastTurnCompleted(transcriptPath)).toBe(true);
  writeTestFile(join(heed.project, 'flag'));
  await expect.poll(conversation.readInputs).toContain('[met] build exited with status 0');
});

it('advises settings that work, in a read-only sandbox and with a remote daemon', async () => {
  const { heed, configureCodex, runShellCommands } = await createSandboxedMachine({ trustsHooks: false });
  const remoteUrl = heed.daemon().url.replace('127.0.0.1', 'localhost');
  const remoteCommand = `HEED_URL=${remoteUrl} HEED_TOKEN=$(cat ../token) heed watch list`;
  writeTestFile(join(heed.baseDirectory, 'token'), heed.agent_token);

  configureCodex('sandbox_mode = "read-only"');
  const [writeRefusal] = await runShellCommands('heed watch file ready');
  expect(writeRefusal).toContain('denies both the network and writes to /tmp');
  expect((await heed.json(['watch', 'list'])).flows).toEqual([]);

  configureCodex(extractAdvisedConfig(writeRefusal));
  const [watchOutput, networkRefusal] = await runShellCommands('heed watch file ready', remoteCommand);
  expect(watchOutput).toContain('exited with code 0');
  expect(networkRefusal).toContain('This sandbox denies the network');

  // With the home writable too, only the PID namespace shows that a detached supervisor would be killed.
  configureCodex(`${extractAdvisedConfig(networkRefusal)}\nwritable_roots = ["${heed.home}"]`);
  const [remoteOutput, execOutput] = await runShellCommands(remoteCommand, 'heed exec -- echo logged');
  expect(remoteOutput).toMatch(/exited with code 0.*ready/s);
  expect(execOutput).toMatch(/my project\/\.heed\/logs\/.*The command ended with status 0/s);
});
