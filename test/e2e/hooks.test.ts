import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Conversations } from '../../src/client/conversations.ts';
import { Home } from '../../src/client/home.ts';
import { HARNESS_NAMES } from '../../src/contract/enums.ts';
import { HOUR, MINUTE } from '../../src/core/duration.ts';
import { ManualClock } from '../support/manual-clock.ts';
import { startDaemon } from '../../src/daemon/daemon.ts';
import { ADAPTERS } from '../../src/harnesses/adapters/index.ts';
import { PLUGIN_HANDLERS } from '../../src/harnesses/plugin/roles.ts';
import { HOOK_ROLES } from '../../src/harnesses/harness.ts';
import { writeShellScript, writeTestFile, createTestRepo } from '../support/files.ts';
import { createHarnessSession, getAdditionalContext, startIdleProcess } from '../support/hooks.ts';
import { waitForSkipMarker } from '../support/reports.ts';
import {
  createCliFixture,
  createInitializedCliFixture,
  createInProcessCliFixture,
  createStoppedCliFixture,
} from '../support/cli-fixture.ts';

/** Each session gets a separate process that simulates Claude Code. */
async function startClaudeSession(heed, session, options = {}) {
  const child = startIdleProcess();
  const conversation = createHarnessSession(heed, 'claude-code', session, {
    env: { CLAUDE_PID: String(child.pid) },
    ...options,
  });
  return {
    ...conversation,
    startContext: getAdditionalContext(await conversation.hook('start')),
    killHarness: () => (child.kill('SIGKILL'), once(child, 'close')),
  };
}

/** Approves the template `probe`, whose check sends one silent item and one piggyback item. */
async function createNonWakingItemFixture() {
  const heed = await createInProcessCliFixture();
  const script = `for (const action of ['silent', 'piggyback']) await sink.digest('$self', { title: action + params.n, body: '' }, action); await instance.end(); await sink.wait.resolve('met');`;
  await heed.approve({ params: { n: { type: 'integer', min: 0, max: 9 } } }, script);
  return {
    ...heed,
    /** Uses REST, because the command would print the result and keep it from the session's hooks. */
    async createProbeWatch(n) {
      const request = { template: 'probe', version: 1, params: { n }, expires_in: '1h', session: 'one' };
      const { flow_id } = (await heed.post('flow.instantiate', request, heed.agent_token)).body;
      await heed.post('flow.get', { flow_id, wait_ms: 30_000 }, heed.agent_token);
    },
  };
}

describe('Claude Code', () => {
  it('is woken after three idle hours, by one waiter', async () => {
    const clock = new ManualClock(Date.now());
    const heed = createCliFixture();
    const home = new Home(heed.home);
    const daemon = await startDaemon(home, {}, clock, { info() {}, warn() {}, error() {} });

    onTestFinished(() => daemon[Symbol.asyncDispose]());
    await heed.run(['init', '--yes']);
    await heed.run(['connect', 'claude-code']);
    const firstSession = await startClaudeSession(heed, 'one');
    expect(await firstSession.shell('watch', 'time', '--in', '3h', '--note', 'check the deploy')).toContain(
      'You can end your turn',
    );
    expect(await firstSession.hook('stop')).toEqual({});

    const firstWaiter = firstSession.begin('wake');
    await expect.poll(() => new Conversations(home, []).findWaiterPid('one')).toBe(firstWaiter.child.pid);
    await firstSession.hook('tool');
    const secondWaiter = firstSession.begin('wake');
    expect(await firstWaiter.done).toMatchObject({ status: 0, stderr: '' });
    clock.advance(3 * HOUR + MINUTE);
    expect(await secondWaiter.done).toMatchObject({
      status: 2,
      stdout: '',
      stderr: expect.stringContaining('Your note: check the deploy'),
    });
    await expect.poll(async () => (await heed.json(['inbox'])).items).toEqual([]);
  });

  it('notifies only the session that set the watch, also in a worktree', async () => {
    const heed = await createInProcessCliFixture(({ project }) =>
      createTestRepo(project).git('worktree', 'add', 'tree'),
    );
    const cwd = join(heed.project, 'tree');
    const [firstSession, secondSession] = [
      await startClaudeSession(heed, 'one', { cwd }),
      await startClaudeSession(heed, 'two', { cwd }),
    ];
    await firstSession.shell('watch', 'file', 'a', '--text', 'x');
    writeTestFile(join(cwd, 'a'), 'x\n');
    await expect.poll(async () => (await heed.json(['inbox'])).items.length).toBe(1);
    expect(await secondSession.hook('tool')).toEqual({});
    expect(await firstSession.hook('tool', { agent_id: 'sub' })).toEqual({});
    expect(await firstSession.hook('tool')).toMatchObject({
      hookSpecificOutput: {
        hookEventName: 'PostToolUse',
        additionalContext: expect.stringContaining('[met] a contains'),
      },
    });
  });

  it('passes the watches and items of an exited session to the next session in the same worktree', async () => {
    const heed = await createInProcessCliFixture(({ project }) =>
      createTestRepo(project).git('worktree', 'add', 'tree'),
    );
    const cwd = join(heed.project, 'tree');
    const firstSession = await startClaudeSession(heed, 'one', { cwd });
    for (const name of ['b', 'c']) await firstSession.shell('watch', 'file', name, '--text', 'x');

    const orphanedWaiter = firstSession.begin('wake');
    await firstSession.killHarness();
    writeTestFile(join(cwd, 'b'), 'x\n');
    expect((await orphanedWaiter.done).status).toBe(0);
    await expect.poll(async () => (await heed.json(['inbox'])).items.length).toBe(1);
    expect((await startClaudeSession(heed, 'elsewhere')).startContext).toBe('');
    expect((await startClaudeSession(heed, 'three', { cwd })).startContext).toMatch(
      /Heed is watching\n.*\n.*tree\/c[^]*\[met\] b contains/,
    );
  });

  it('gives the notice of a session that was killed during its turn to the stop hook of its successor', async () => {
    const heed = await createInProcessCliFixture();
    const firstSession = await startClaudeSession(heed, 'one');
    await firstSession.shell('watch', 'file', 'a', '--settle-ms', '0');
    writeTestFile(join(heed.project, 'a'));
    await expect.poll(async () => (await heed.json(['inbox'])).items.length).toBe(1);
    const secondSession = await startClaudeSession(heed, 'two');
    await waitForSkipMarker(heed, 'two');
    await firstSession.killHarness();
    expect(getAdditionalContext(await secondSession.hook('stop'))).toContain('[met] a exists');
  });

  it('keeps one owner across /clear, for the MCP server that outlives it', async () => {
    const heed = await createInProcessCliFixture();
    await heed.run(['connect', 'claude-code']);
    const env = { CLAUDE_PID: String(process.pid) };
    const [before, after] = ['before', 'after'].map((session) =>
      createHarnessSession(heed, 'claude-code', session, { env }),
    );
    await before.hook('start');
    const client = await heed.mcp();
    const createWatch = async (path) =>
      (await client.callTool({ name: 'watch_create', arguments: { template: 'file', params: { path } } })).content[0]
        .text;
    expect(await createWatch('a')).toContain('You can end your turn');
    await after.hook('start', { source: 'clear' });
    await createWatch('b');
    expect(JSON.parse(await after.shell('op', 'session.outlook', '{"session":"after"}')).watches).toHaveLength(2);
  });

  it("reminds only the run's session of a step, and only once", async () => {
    const heed = await createInProcessCliFixture();
    const [firstSession, secondSession] = [
      await startClaudeSession(heed, 'one'),
      await startClaudeSession(heed, 'two'),
    ];
    await firstSession.shell('flow', 'run', 'start', 'flow_cross_repo_change', '--input', 'change=x');
    expect(await secondSession.hook('stop')).toEqual({});
    expect(getAdditionalContext(await firstSession.hook('stop'))).toContain('step 1 of 4');
    expect(await firstSession.hook('stop')).toEqual({});
  });

  it('gets no reminder while a step waits for approval, and is woken by the decision', async () => {
    const heed = await createInProcessCliFixture();
    const [firstSession, secondSession] = [
      await startClaudeSession(heed, 'one'),
      await startClaudeSession(heed, 'two'),
    ];
    await firstSession.shell('flow', 'run', 'start', 'flow_cross_repo_change', '--input', 'change=x');
    const outputFlags = ['--output', 'lower_repo=lib', '--output', 'caller_repo=.'];
    const [id] = /tray_\w+/.exec(await firstSession.shell('flow', 'run', 'advance', ...outputFlags));
    expect(await firstSession.hook('stop')).toEqual({});
    expect(getAdditionalContext(await firstSession.hook('start', { source: 'compact' }))).toContain('which is waiting');
    await heed.asOperator(['approve', id]);
    expect(await secondSession.hook('prompt')).toEqual({});
    expect((await firstSession.begin('wake').done).status).toBe(2);
  });

  it('is not woken by piggyback or silent items, and gets only the piggyback item at its next prompt', async () => {
    const heed = await createNonWakingItemFixture();
    const firstSession = await startClaudeSession(heed, 'one');
    await heed.createProbeWatch(1);
    expect(await firstSession.hook('stop')).toEqual({});
    const waiter = firstSession.begin('wake');
    expect(getAdditionalContext(await firstSession.hook('prompt'))).toMatch(/^[^\n]*\n\[met\] piggyback1 \S+$/);
    await firstSession.hook('end');
    expect(await waiter.done).toMatchObject({ status: 0, stderr: '' });
  });

  it('gets piggyback items, but not silent items, appended to a tool result', async () => {
    const heed = await createNonWakingItemFixture();
    await heed.createProbeWatch(2);
    const { content } = await (
      await heed.mcp(undefined, ['--session', 'one'])
    ).callTool({ name: 'flow_list', arguments: {} });
    expect(content[0].text).toMatch(/Also from Heed:\n\[met\] piggyback2 \S+$/);
  });

  const PRINT_MODE_ENV = { CLAUDE_CODE_ENTRYPOINT: 'sdk-cli' };

  it('is told under claude -p that it cannot be woken', async () => {
    const heed = await createInProcessCliFixture();
    const session = createHarnessSession(heed, 'claude-code', 'one', { env: PRINT_MODE_ENV });
    await session.hook('start');
    expect(await session.shell('watch', 'file', 'a')).toMatch(/cannot wake you here.*heed wait file_/);
  });

  it('blocks the stop hook under claude -p until the watch is met, after heed connect --headless', async () => {
    const heed = await createInProcessCliFixture();
    const session = createHarnessSession(heed, 'claude-code', 'one', { env: PRINT_MODE_ENV });
    await heed.run(['connect', 'claude-code', '--headless']);
    await session.hook('start');
    expect(await session.shell('watch', 'file', 'a')).toContain('You can end your turn');
    const holdReply = session.hook('hold');
    writeTestFile(join(heed.project, 'a'), 'x');
    expect(getAdditionalContext(await holdReply)).toContain('a exists');
    expect(await session.hook('hold')).toEqual({});
  });

  it('gets a channel notification, and the item stays unread', async () => {
    const heed = await createInProcessCliFixture();
    const client = await heed.mcp(undefined, ['--channel', '--session', 'one']);
    const notification = new Promise(
      (resolve) => (client.fallbackNotificationHandler = async (message) => resolve(message)),
    );
    await heed.run(['watch', 'file', '.', '--session', 'one']);
    expect(client.getServerCapabilities().experimental).toMatchObject({ 'claude/channel': {} });
    expect(await notification).toMatchObject({ method: 'notifications/claude/channel' });
    expect((await heed.json(['inbox'])).items).toHaveLength(1);
  });

  it('sends only hashes to capture, and no prompt text', async () => {
    const heed = await createInProcessCliFixture();
    await heed.asOperator(['gate', 'open', 'capture']);
    for (const session of ['1', '2', '3']) {
      const conversation = await startClaudeSession(heed, session);
      await conversation.hook('prompt', { prompt: 'No, always use tabs in zanzibar' });
      await conversation.hook('stop');
    }
    expect((await heed.json(['flow', 'capture', 'list'])).candidates).toMatchObject([
      { trigger_signal: 'repeated_correction' },
    ]);
    expect(spawnSync('grep', ['-r', 'zanzibar', heed.home]).status).toBe(1);
  });
});

it('Codex receives its items through codex queue', async () => {
  const heed = await createInProcessCliFixture();
  const queueOutputPath = join(heed.baseDirectory, 'queued');
  writeShellScript(
    join(heed.baseDirectory, 'bin/codex'),
    `printf '%s\\n' "$@" > '${queueOutputPath}.new' && mv '${queueOutputPath}.new' '${queueOutputPath}'\n`,
  );
  const thread = createHarnessSession(heed, 'codex', 'thread-1', {
    env: { PATH: `${heed.baseDirectory}/bin:${process.env.PATH}` },
  });
  await thread.hook('start');
  await thread.shell('watch', 'file', 'a');
  expect(await thread.hook('stop')).toEqual({});
  writeTestFile(join(heed.project, 'a'), 'x');
  await expect
    .poll(() => existsSync(queueOutputPath) && readFileSync(queueOutputPath, 'utf8'))
    .toMatch(/^queue\n--thread\nthread-1\n--message\n[^]*a exists/);
  await expect.poll(async () => (await heed.json(['inbox'])).items).toEqual([]);
});

it("Cursor's stop hook waits for the watches of its own session", async () => {
  const heed = await createInProcessCliFixture();
  await heed.run(['connect', 'cursor']);
  const [firstSession, secondSession] = ['one', 'two'].map((session) => createHarnessSession(heed, 'cursor', session));
  const output = await firstSession.shell('watch', 'file', 'a');
  expect(output).toContain('cannot wake you here');
  await firstSession.hook('tool', { hook_event_name: 'afterShellExecution', command: 'heed watch file a', output });
  expect(await secondSession.hook('hold')).toEqual({});
  expect(await firstSession.hook('hold', { status: 'aborted' })).toEqual({});
  expect((await firstSession.hook('start')).additional_context).toContain('Heed is watching');
  const holdReply = firstSession.hook('hold');
  writeTestFile(join(heed.project, 'a'), 'x');
  expect(await holdReply).toEqual({ followup_message: expect.stringContaining('a exists') });
});

describe('a hook neither blocks nor wakes', () => {
  // The wake hook and the sender of reports run in the background, and outlast an outage.
  const commandRoles = HOOK_ROLES.filter((role) => !(role in PLUGIN_HANDLERS) && role !== 'wake' && role !== 'report');
  const harnesses = HARNESS_NAMES.filter((name) => ADAPTERS[name].wakeMethod.kind !== 'plugin');
  const expectEmptyHookReplies = async (heed) => {
    const pairs = harnesses.flatMap((harness) => commandRoles.map((role) => ({ harness, role })));
    expect(
      await Promise.all(
        pairs.map(({ harness, role }) => createHarnessSession(heed, harness, `${harness} ${role}`).hook(role)),
      ),
    ).toEqual(pairs.map(() => ({})));
  };

  it('with a daemon at HEED_URL that is down', async () => {
    const heed = await createStoppedCliFixture();
    await expectEmptyHookReplies({
      ...heed,
      start: (args, options) =>
        heed.start(args, { ...options, env: { HEED_URL: heed.url, HEED_TOKEN: heed.agent_token } }),
    });
  });

  it('with a suspended daemon', async () => {
    const heed = await createInitializedCliFixture();
    await heed.run(['watch', 'file', '.']);
    process.kill(heed.daemon().pid, 'SIGSTOP');
    try {
      await expectEmptyHookReplies(heed);
    } finally {
      process.kill(heed.daemon().pid, 'SIGCONT');
    }
  });

  it('on bad arguments or input', async () => {
    const { run } = await createInProcessCliFixture();
    const statuses = [
      await run(['hook', 'claude-code']),
      await run(['hook', 'other', 'wake']),
      await run(['hook', 'claude-code', 'wake'], { input: 'null' }),
    ];
    expect(statuses.map(({ status }) => status)).toEqual([64, 64, 0]);
  });
});
