import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Conversations } from '../../src/client/conversations.ts';
import { Home } from '../../src/client/home.ts';
import { getBuiltFilePath } from '../../src/core/installation.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';
import { writeShellScript, writeTestFile } from '../support/files.ts';
import { createHarnessSession } from '../support/hooks.ts';

/** Starts a process whose parent never reaps it, as tmux sometimes fails to. */
async function startUnreapedProcess() {
  const parent = spawn('sh', ['-c', 'sleep 600 & echo $!; exec sleep 600'], { detached: true });
  onTestFinished(() => void process.kill(-Number(parent.pid), 'SIGKILL'));
  const pid = Number(String(await once(parent.stdout, 'data')));
  const readState = () => execFileSync('ps', ['-o', 'state=', '-p', String(pid)], { encoding: 'utf8' });
  return {
    pid,
    async kill() {
      process.kill(pid, 'SIGKILL');
      await expect.poll(readState).toMatch(/^Z/);
    },
  };
}

/** A started Codex thread, with a `codex` program that only records that it ran. */
async function createCodexFixture() {
  const heed = await createInProcessCliFixture();
  const queuedPath = join(heed.baseDirectory, 'queued');
  writeShellScript(join(heed.baseDirectory, 'bin/codex'), `touch '${queuedPath}'`);
  const env = { PATH: `${heed.baseDirectory}/bin:${process.env.PATH}` };
  const thread = createHarnessSession(heed, 'codex', 'one', { env });
  await thread.hook('start');
  return { heed, thread, queuedPath, conversations: new Conversations(new Home(heed.home), []) };
}

describe.runIf(process.platform === 'linux')('a zombie process', () => {
  it('ends its conversation, so the next one inherits at its start', async () => {
    const heed = await createInProcessCliFixture();
    const harness = await startUnreapedProcess();
    const first = createHarnessSession(heed, 'claude-code', 'one', { env: { CLAUDE_PID: String(harness.pid) } });
    await first.hook('start');
    await first.shell('watch', 'file', 'a', '--note', 'first-note');
    await harness.kill();
    writeTestFile(join(heed.project, 'a'));
    await expect.poll(async () => (await heed.json(['inbox'])).items).toHaveLength(1);

    const reply = await createHarnessSession(heed, 'claude-code', 'two').hook('start');

    expect(reply.hookSpecificOutput?.additionalContext).toContain('Its note: first-note');
  });

  it("is not taken for a Codex thread's terminal, so an open conversation inherits", async () => {
    const { heed, thread, queuedPath, conversations } = await createCodexFixture();
    const terminal = await startUnreapedProcess();
    conversations.save({ ...conversations.findBySession('one'), pid: terminal.pid });
    await thread.shell('watch', 'file', 'a');
    await thread.hook('stop');
    await createHarnessSession(heed, 'claude-code', 'two').hook('start');
    await terminal.kill();

    writeTestFile(join(heed.project, 'a'));

    const { body } = await heed.post('inbox.wait', { session: 'two', timeout_ms: 20_000 }, heed.agent_token);
    expect(body.items).toMatchObject([{ title: 'a exists', inherited: true }]);
    expect(existsSync(queuedPath)).toBe(false);
  });

  it('is not taken for a running waiter', async () => {
    const { thread, conversations } = await createCodexFixture();
    const waiter = await startUnreapedProcess();
    conversations.saveWaiterPid('one', waiter.pid);
    await waiter.kill();

    await thread.hook('stop');

    expect(conversations.findWaiterPid('one')).not.toBe(waiter.pid);
  });
});

it('keeps a change that one hook makes while another is between reading and saving the record', async () => {
  const heed = await createInProcessCliFixture();
  const session = createHarnessSession(heed, 'claude-code', 'one');
  await session.hook('start');
  // The start hook runs `ps` after it has read the record.
  const interruptCommand = `'${process.execPath}' '${getBuiltFilePath('heed.cjs')}' hook claude-code interrupt`;
  writeShellScript(
    join(heed.baseDirectory, 'bin/ps'),
    `echo '${session.buildInput('interrupt')}' | ${interruptCommand}`,
  );
  const env = { PATH: `${heed.baseDirectory}/bin:${process.env.PATH}` };

  await createHarnessSession(heed, 'claude-code', 'one', { env }).hook('start', { source: 'compact' });

  expect(new Conversations(new Home(heed.home), []).findBySession('one')).toMatchObject({ isInterrupted: true });
});
