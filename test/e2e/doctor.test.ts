import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Conversations } from '../../src/client/conversations.ts';
import { Home } from '../../src/client/home.ts';
import { sendSignal } from '../../src/core/processes.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';
import { createDirectory, createTestRepo, writeShellScript, writeTestFile } from '../support/files.ts';
import { createHarnessSession } from '../support/hooks.ts';

const LINKS = ['watch', 'write', 'check', 'store', 'reserve', 'acknowledge'];

/** A project that is connected to `harness`, with a linked worktree that has none of Heed's files. */
async function createConnectedFixture(harness = 'claude-code') {
  let repo;
  const heed = await createInProcessCliFixture(({ project }) => (repo = createTestRepo(project)));
  const worktree = join(heed.baseDirectory, 'worktree');
  repo.git('worktree', 'add', worktree);
  await heed.run(['connect', harness]);
  const conversations = new Conversations(new Home(heed.home), []);

  return {
    ...heed,
    worktree,
    conversations,

    async listChecks(name, options) {
      const { checks } = await heed.json(['doctor'], options);
      return checks.filter((check) => check.name === name);
    },

    async runWakeTest(options) {
      const { status, stdout } = await heed.run(['doctor', '--wake', '--json'], options);
      return { status, links: JSON.parse(stdout).checks.filter(({ name }) => name === 'wake') };
    },

    /** Lists the test's files, live watches and unread items. */
    async listLeftovers() {
      const callAsAgent = async (name, body) => (await heed.post(name, body, heed.agent_token)).body;
      return [
        ...readdirSync(heed.project).filter((name) => name.includes('doctor')),
        ...(await callAsAgent('flow.list', { live: true })).flows,
        ...(await callAsAgent('inbox.wait', { timeout_ms: 0 })).items,
      ];
    },

    async startConversation(id, options) {
      const session = createHarnessSession(heed, harness, id, options);
      await session.hook('start');
      return session;
    },

    async startWaiter(session, id) {
      await session.hook('stop');
      const waiter = session.begin('wake');
      await expect.poll(() => conversations.findWaiterPid(id)).toBe(waiter.child.pid);
      return waiter;
    },
  };
}

const buildCheck = (state, text) => ({ state, detail: expect.stringContaining(text) });

it('reports a watch whose first check has failed, as the Hub does', async () => {
  const { run, json, approve } = await createInProcessCliFixture();
  await approve({ id: 'broken' }, 'throw new Error("no reading")');
  const { flow_id } = await json(['watch', 'broken']);
  const { status, stdout } = await run(['doctor']);
  expect(stdout).toContain(`1 failing. See: heed watch show ${flow_id}`);
  expect(status).toBe(1);
});

describe('settings', () => {
  it("notes a worktree that has the main checkout's hooks but no MCP server", async () => {
    const { listChecks, worktree } = await createConnectedFixture();
    expect(await listChecks('claude-code', { cwd: worktree })).toMatchObject([buildCheck('note', 'MCP server')]);
  });

  it('reports a hook file without the wake hook as a fault', async () => {
    const { listChecks, project } = await createConnectedFixture();
    const path = join(project, '.claude/settings.local.json');
    const settings = JSON.parse(readFileSync(path, 'utf8'));
    settings.hooks.Stop.pop();
    writeTestFile(path, JSON.stringify(settings));
    expect(await listChecks('claude-code')).toMatchObject([buildCheck('fault', 'hooks for Stop')]);
  });

  it('retains --headless in the repair command', async () => {
    const { listChecks, run, project } = await createConnectedFixture();
    await run(['connect', 'claude-code', '--headless']);
    writeTestFile(join(project, '.mcp.json'), '{}');
    expect(await listChecks('claude-code')).toMatchObject([buildCheck('fault', 'claude-code --headless')]);
  });

  it("reports Cursor's trust as unknown, which does not fail the command", async () => {
    const { run } = await createConnectedFixture('cursor');
    expect(await run(['doctor'])).toMatchObject({ status: 0, stdout: expect.stringMatching(/^unknown +cursor/m) });
  });

  it('names the main checkout when Codex is connected only in a worktree', async () => {
    const { listChecks, run, project, worktree } = await createConnectedFixture();
    const { stdout } = await run(['connect', 'codex'], { cwd: worktree });
    expect(stdout).toContain(`Codex loads hooks from ${project}`);
    expect(await listChecks('codex', { cwd: worktree })).toMatchObject([
      buildCheck('fault', `cd '${project}' && heed connect codex`),
    ]);
  });

  it('finds codex on the PATH without starting it', async () => {
    const { listChecks, baseDirectory, env } = await createConnectedFixture('codex');
    const path = writeShellScript(join(baseDirectory, 'bin/codex'), 'touch "$0.started"');
    const checks = await listChecks('codex queue', { env: { PATH: `${baseDirectory}/bin:${env.PATH}` } });
    expect(checks).toMatchObject([{ state: 'ok', detail: path }]);
    expect(existsSync(`${path}.started`)).toBe(false);
  });
});

describe('conversations', () => {
  it("lists the project's live conversations in every worktree, and marks the current one", async () => {
    const heed = await createConnectedFixture();
    const { env } = await heed.startConversation('first', { env: { CLAUDE_PID: String(process.pid) } });
    await heed.startConversation('second', { cwd: heed.worktree, env: { CLAUDE_PID: String(process.ppid) } });
    const record = heed.conversations.findBySession('first');
    heed.conversations.save({ ...record, session: 'exited', pid: 2 ** 30 });
    heed.conversations.save({ ...record, session: 'other', worktree: createDirectory(heed.baseDirectory, 'other') });

    expect(await heed.listChecks('conversation', { env })).toMatchObject([
      { state: 'ok', conversation: { session: 'first', worktree: heed.project, current: true, can_wake: true } },
      { state: 'ok', conversation: { session: 'second', worktree: heed.worktree, current: false } },
    ]);
  });

  it('gives the reason why a conversation is not promised a wake', async () => {
    const { startConversation, listChecks } = await createConnectedFixture();
    await startConversation('one', { env: { CLAUDE_CODE_ENTRYPOINT: 'sdk-cli' } });
    expect(await listChecks('conversation')).toMatchObject([buildCheck('note', 'it is not interactive')]);
  });

  it('reports a shell whose conversation has run no hook as a fault', async () => {
    const { listChecks } = await createConnectedFixture();
    const checks = await listChecks('conversation', { env: { CODEX_SESSION_ID: 'one' } });
    expect(checks).toMatchObject([buildCheck('fault', 'No hook has run in this Codex conversation')]);
  });

  it('reports a record that 0.1.0 wrote as unknown', async () => {
    const { conversations, listChecks } = await createConnectedFixture();
    conversations.save({ session: 'one', pid: process.pid, canWake: true });
    const checks = await listChecks('conversation', { env: { CLAUDE_CODE_SESSION_ID: 'one' } });
    expect(checks).toMatchObject([{ state: 'unknown', conversation: { can_wake: false } }]);
  });

  it('reports a conversation as unknown if hooks were disabled after it started', async () => {
    const { startConversation, listChecks, baseDirectory, run } = await createConnectedFixture();
    await startConversation('one');
    writeTestFile(join(baseDirectory, '.claude/settings.json'), '{"disableAllHooks": true}');
    expect(await listChecks('conversation')).toMatchObject([buildCheck('unknown', 'disableAllHooks')]);
    expect((await run(['connect', 'claude-code'])).stdout).toMatch(/does not work yet.*sets disableAllHooks/);
  });

  it('reports an idle conversation whose waiter was killed as a fault', async () => {
    const { startConversation, startWaiter, listChecks } = await createConnectedFixture();
    const waiter = await startWaiter(await startConversation('one'), 'one');
    expect(await listChecks('conversation')).toMatchObject([buildCheck('ok', `process ${waiter.child.pid}`)]);
    waiter.child.kill('SIGKILL');
    await waiter.done;
    expect(await listChecks('conversation')).toMatchObject([buildCheck('fault', 'waiter is not running')]);
  });
});

describe('--wake', () => {
  it('times each link to a waiter, whose notice asks for no action', async () => {
    const { startConversation, startWaiter, runWakeTest, listLeftovers } = await createConnectedFixture();
    const waiter = await startWaiter(await startConversation('one'), 'one');

    const { status, links } = await runWakeTest();

    expect(status).toBe(0);
    expect(links).toMatchObject(LINKS.map((link) => ({ link, state: 'ok', session: 'one' })));
    expect(links.slice(1).map(({ elapsed_ms }) => typeof elapsed_ms)).toEqual(Array(5).fill('number'));
    expect(await waiter.done).toMatchObject({ status: 2, stderr: expect.stringContaining('It needs no action') });
    expect(await listLeftovers()).toEqual([]);
  });

  it('fails at the reservation if the waiter is not running, and leaves nothing', async () => {
    const { startConversation, runWakeTest, listLeftovers } = await createConnectedFixture();
    const session = await startConversation('one');
    await session.hook('stop');

    const { status, links } = await runWakeTest();

    expect(status).toBe(1);
    expect(links.at(-1)).toMatchObject({ link: 'reserve', ...buildCheck('fault', 'Send it a prompt') });
    expect(await listLeftovers()).toEqual([]);
    expect(await session.hook('prompt')).toEqual({});
  });

  it('fails at the acknowledgement if codex queue fails', async () => {
    const heed = await createConnectedFixture('codex');
    // A slow failure, so that the reservation lasts long enough to be observed.
    writeShellScript(join(heed.baseDirectory, 'bin/codex'), 'sleep 2; exit 1');
    const session = await heed.startConversation('one', {
      env: { PATH: `${heed.baseDirectory}/bin:${heed.env.PATH}` },
    });
    const waiterPid = heed.conversations.findWaiterPid('one');
    onTestFinished(() => sendSignal(waiterPid, 'SIGKILL'));
    await session.hook('stop');

    const { links } = await heed.runWakeTest();

    expect(links.at(-1)).toMatchObject({ link: 'acknowledge', ...buildCheck('fault', 'codex did not accept') });
    expect(await heed.listLeftovers()).toEqual([]);
  });

  it("reports the reservation as unknown in the conversation's own turn, and tests no other conversation", async () => {
    const { startConversation, runWakeTest, listLeftovers } = await createConnectedFixture();
    await startConversation('other', { env: { CLAUDE_PID: String(process.ppid) } });
    const { env } = await startConversation('one');

    const { status, links } = await runWakeTest({ env });

    expect(status).toBe(0);
    expect(links).toMatchObject(LINKS.slice(0, 5).map((link) => ({ link, session: 'one' })));
    expect(links.at(-1)).toMatchObject(buildCheck('unknown', 'in another terminal'));
    expect(await listLeftovers()).toEqual([]);
  });

  it('fails if no conversation works in this worktree', async () => {
    const { startConversation, runWakeTest, worktree } = await createConnectedFixture();
    await startConversation('one', { cwd: worktree });
    expect(await runWakeTest()).toMatchObject({ status: 1, links: [buildCheck('fault', 'No conversation')] });
  });

  it('leaves nothing when it is interrupted', async () => {
    const { startConversation, startWaiter, start, listLeftovers } = await createConnectedFixture();
    const waiter = await startWaiter(await startConversation('one'), 'one');
    waiter.child.kill('SIGSTOP');
    const doctor = start(['doctor', '--wake']);
    await expect.poll(listLeftovers).toContainEqual(expect.objectContaining({ outcome: 'met' }));

    doctor.child.kill('SIGINT');

    expect(await doctor.done).toMatchObject({ status: 1, stdout: expect.stringContaining('was interrupted') });
    expect(await listLeftovers()).toEqual([]);
  });
});
