import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Conversations } from '../../src/client/conversations.ts';
import { Home } from '../../src/client/home.ts';
import { hasStartFailedRecently } from '../../src/client/start-failure.ts';
import { isProcessRunning } from '../../src/core/processes.ts';
import { createInitializedCliFixture, createInProcessCliFixture } from '../support/cli-fixture.ts';
import { createDirectory, createTestRepo, writeTestFile } from '../support/files.ts';
import { createHarnessSession, getAdditionalContext, startIdleProcess } from '../support/hooks.ts';
import { waitForSkipMarker } from '../support/reports.ts';
import { connectSqlite } from '../support/sqlite-client.ts';

const WAKE_PROMISE = 'You can end your turn';

/** A project that is connected to `harness`, with a second worktree and one started session. */
async function createFixture(harness = 'claude-code', createBaseFixture = createInProcessCliFixture) {
  const heed = await createBaseFixture(({ project, baseDirectory }) =>
    createTestRepo(project).git('worktree', 'add', join(baseDirectory, 'tree')),
  );
  await heed.run(['connect', harness]);
  const hostEnv = {};
  async function startSession(name, options = {}) {
    // Each session needs a process of its own, since a second session in one process ends the first.
    hostEnv[name] ??= { CLAUDE_PID: String(startIdleProcess().pid) };
    const session = createHarnessSession(heed, harness, name, {
      ...options,
      env: { ...hostEnv[name], ...options.env },
    });
    return { ...session, startReply: await session.hook('start') };
  }
  const listUnreadTitles = async (session) =>
    (await heed.post('inbox.wait', { session, timeout_ms: 0 }, heed.agent_token)).body.items.map(({ title }) => title);
  return {
    ...heed,
    worktree: join(heed.baseDirectory, 'tree'),
    startSession,
    session: await startSession('one'),
    listUnreadTitles,
    async fireWatch(name, session = 'one') {
      writeTestFile(join(heed.project, name));
      await expect.poll(() => listUnreadTitles(session)).toContain(`${name} exists`);
    },
  };
}

describe('an item stays unread', () => {
  it("when a hook's stdout is closed", async () => {
    const { session, fireWatch } = await createFixture();
    await session.shell('watch', 'file', 'a');
    await fireWatch('a');
    const { child, done } = session.begin('tool');
    child.stdout.destroy();
    await done;
    expect(getAdditionalContext(await session.hook('tool'))).toMatch(/\[met\] a exists \S+$/);
  });

  it("when a commit outlasts a hook's timeout", async () => {
    const { session, home, fireWatch, listUnreadTitles } = await createFixture(
      'claude-code',
      createInitializedCliFixture,
    );
    await session.shell('watch', 'file', 'a');
    await fireWatch('a');
    const database = connectSqlite(join(home, 'heed.db'));
    database.exec('begin immediate');
    expect(await session.hook('tool')).toEqual({});
    database.close();
    await expect.poll(() => listUnreadTitles('one')).toEqual(['a exists']);
  });

  it('when a session quits before its first turn has read the start hook', async () => {
    const { session, startSession, fireWatch, listUnreadTitles } = await createFixture();
    await session.shell('watch', 'file', 'a');
    await session.hook('end');
    await fireWatch('a');
    const second = await startSession('two');
    expect(getAdditionalContext(second.startReply)).toContain('[met] a exists');
    await second.hook('end');
    await expect.poll(() => listUnreadTitles('one')).toEqual(['a exists']);
  });
});

it("gives the start hook's items once, if a turn follows", async () => {
  const { session, startSession, fireWatch, listUnreadTitles } = await createFixture();
  await session.shell('watch', 'file', 'a');
  await session.hook('end');
  await fireWatch('a');
  expect(await (await startSession('two')).hook('prompt')).toEqual({});
  expect(await listUnreadTitles(undefined)).toEqual([]);
});

it('gives an older session one line about the notice of a session that ended, without its note', async () => {
  const { session: older, startSession, fireWatch } = await createFixture();
  const ended = await startSession('two');
  await ended.shell('watch', 'file', 'a', '--note', 'private instruction');
  await ended.hook('end');
  await fireWatch('a', 'two');
  expect(await older.hook('stop')).toEqual({});
  const context = getAdditionalContext(await older.hook('prompt'));
  expect(context).toMatch(/^Heed: a conversation that has ended .* "a exists"[^\n]*$/);
  expect(context).not.toContain('private instruction');
  expect(await older.hook('prompt')).toEqual({});
});

it('gives a conversation the watch that it set before any of its hooks had succeeded', async () => {
  const heed = await createFixture();
  const session = createHarnessSession(heed, 'claude-code', 'late', { env: { CLAUDE_PID: String(process.pid) } });
  expect(await session.shell('watch', 'file', 'a', '--note', 'mine')).toContain('cannot wake you here');
  await heed.fireWatch('a', 'late');
  expect(getAdditionalContext(await session.hook('prompt'))).toContain('Your note: mine');
});

it("gives a person's decision to the session that HEED_SESSION names", async () => {
  const { run, asOperator, baseDirectory } = await createFixture();
  const env = { HEED_SESSION: 'named' };
  const { stdout } = await run(['allow', createDirectory(baseDirectory, 'other')], { env });
  await asOperator(['approve', /tray_\w+/.exec(stdout)[0]]);
  expect(await run(['wait', '--timeout', '20s'], { env })).toMatchObject({ status: 0 });
});

it('gives a decision to each session that made the same request', async () => {
  const { session, startSession, asOperator, listUnreadTitles } = await createFixture();
  await session.shell('allow', 'example.test');
  const output = await (await startSession('two')).shell('allow', 'example.test');
  await asOperator(['approve', /tray_\w+/.exec(output)[0]]);
  for (const name of ['one', 'two'])
    expect(await listUnreadTitles(name), name).toEqual([expect.stringMatching(/^Approved/)]);
});

it('delivers and acknowledges a notice after the worktree of its conversation is deleted', async () => {
  const heed = await createFixture();
  const session = await heed.startSession('two', { cwd: heed.worktree });
  await session.shell('watch', 'file', join(heed.project, 'a'));
  rmSync(heed.worktree, { recursive: true });
  writeTestFile(join(heed.project, 'a'));
  await expect.poll(() => heed.listUnreadTitles('two')).toHaveLength(1);
  const hookOptions = { env: session.env, input: session.buildInput('prompt') };
  expect((await heed.run(['hook', 'claude-code', 'prompt'], hookOptions)).stdout).toContain('[met]');
  await expect.poll(() => heed.listUnreadTitles(undefined)).toEqual([]);
});

it("leaves the notice of another worktree's shell out of heed inbox", async () => {
  const { run, json, project, worktree, fireWatch, listUnreadTitles } = await createFixture();
  await run(['watch', 'file', 'a']);
  await run(['watch', 'file', 'b', '--session', 'one']);
  await fireWatch('b');
  writeTestFile(join(project, 'a'));
  await expect.poll(() => listUnreadTitles(undefined)).toContain('a exists');
  const listTitles = async (flag) => (await json(['inbox', flag], { cwd: worktree })).items.map(({ title }) => title);

  expect(await listTitles('--ack')).toEqual(['b exists']);
  expect(await listTitles('--all')).toEqual(['a exists']);
  expect(await listUnreadTitles('one')).toEqual(['b exists']);
  expect((await run(['wait', '--timeout', '0'])).stdout).toContain('[met] a exists');
});

describe('the promise to wake', () => {
  it('is not made to a Claude Code entry point that is not interactive', async () => {
    const { startSession } = await createFixture();

    for (const entryPoint of ['sdk-ts', 'sdk-py', 'claude-code-github-action', 'not-yet-invented']) {
      const session = await startSession(entryPoint, { env: { CLAUDE_CODE_ENTRYPOINT: entryPoint } });
      expect(await session.shell('watch', 'file', entryPoint), entryPoint).toMatch(
        /cannot wake you here.*heed wait file_/,
      );
    }
  });

  it("is not made for another session's watch", async () => {
    const { session } = await createFixture();
    expect(await session.shell('watch', 'file', 'a')).toContain(WAKE_PROMISE);
    expect(await session.shell('watch', 'file', 'b', '--session', 'other')).toMatch(/heed wait \S+ --session other/);
  });

  it('is not made to an unregistered harness that was started from a registered one', async () => {
    const { run } = await createFixture();
    const env = { CLAUDE_CODE_SESSION_ID: 'one', CODEX_SESSION_ID: 'inner' };
    expect((await run(['watch', 'file', 'a'], { env })).stdout).toContain('cannot wake you here');
  });

  it('is made to Cursor only after its stop hook has run', async () => {
    const { session, run } = await createFixture('cursor');
    const setWatch = async () => (await run(['watch', 'file', 'a'], { env: { CURSOR_CONVERSATION_ID: 'one' } })).stdout;
    await session.hook('hold', { status: 'aborted' });
    expect(await setWatch()).toContain(WAKE_PROMISE);
    await session.hook('end');
    await session.hook('start');
    expect(await setWatch()).toContain('cannot wake you here');
  });
});

it.each([
  ['sets COPILOT_PROJECT_DIR', { COPILOT_PROJECT_DIR: '/' }],
  ["does not set Claude Code's variables", { CLAUDE_CODE_SESSION_ID: undefined, CLAUDE_CODE_ENTRYPOINT: undefined }],
])('does not block in the wake hook a harness that %s', async (_description, env) => {
  const heed = await createFixture();
  await heed.session.shell('watch', 'file', 'a');
  expect(await createHarnessSession(heed, 'claude-code', 'one', { env }).hook('wake')).toEqual({});
});

describe('runs', () => {
  const START_RUN = ['flow', 'run', 'start', 'flow_cross_repo_change', '--input', 'change=x'];
  const ADVANCE = ['advance', '--output', 'lower_repo=lib', '--output', 'caller_repo=.'];
  const findRunId = (output) => /run_\w+/.exec(output)[0];

  it("reminds a session of its run while another session's request is pending", async () => {
    const { session, startSession } = await createFixture();
    const requester = await startSession('two');
    for (const runner of [session, requester]) await runner.shell(...START_RUN);
    expect(await requester.shell('flow', 'run', ...ADVANCE)).toContain('tray_');
    expect(await requester.hook('stop')).toEqual({});
    expect(getAdditionalContext(await session.hook('stop'))).toContain('a run is not finished');
  });

  it('gives each of two sessions in one worktree its own run by default', async () => {
    const { session, startSession } = await createFixture();
    const sessions = [session, await startSession('two')];
    const runIds = [];
    for (const runner of sessions) runIds.push(findRunId(await runner.shell(...START_RUN)));
    expect(runIds[0]).not.toBe(runIds[1]);
    for (const [index, runner] of sessions.entries())
      expect(findRunId(await runner.shell('flow', 'run', 'next'))).toBe(runIds[index]);
    expect(await session.shell('flow', 'run', 'list')).toMatch(/steps finished, in \//);
  });

  it.each([
    [['abandon', '--reason', 'no'], 'another caller has abandoned it'],
    [['block', '--reason', 'no'], 'step 1 is blocked'],
    [ADVANCE, 'another conversation has taken it over'],
  ])('notifies the runner when another session runs %j on its run', async (args, title) => {
    const { session, startSession, listUnreadTitles } = await createFixture();
    const runId = findRunId(await session.shell(...START_RUN));
    await (await startSession('two')).shell('flow', 'run', ...args, runId);
    expect(await listUnreadTitles('one')).toEqual([expect.stringContaining(title)]);
    expect(await listUnreadTitles('two')).toEqual([]);
  });

  it('does not notify a session of its own changes', async () => {
    const { session, listUnreadTitles } = await createFixture();
    await session.shell(...START_RUN);
    await session.shell('flow', 'run', 'block', '--reason', 'no');
    await session.shell('flow', 'run', 'abandon', '--reason', 'no');
    expect(await listUnreadTitles('one')).toEqual([]);
  });

  it('does not promise under --headless to wake a session that waits for a person', async () => {
    const { run, startSession } = await createFixture();
    await run(['connect', 'claude-code', '--headless']);
    const session = await startSession('two', { env: { CLAUDE_CODE_ENTRYPOINT: 'sdk-cli' } });
    await session.shell(...START_RUN);
    expect(await session.shell('flow', 'run', ...ADVANCE)).toMatch(/cannot wake you here.*heed flow run wait/);
  });

  it.each([['abandon'], ['block']])('fails `heed wait` when a person uses %s on the run', async (verb) => {
    const { run, start, asOperator } = await createFixture();
    const runId = findRunId((await run(START_RUN)).stdout);
    const wait = start(['wait']);
    expect(await asOperator(['flow', 'run', verb, runId, '--reason', 'no'])).toMatchObject({ status: 0 });
    expect((await wait.done).status).toBe(1);
  });
});

it("serves only Cursor's workspace from an MCP server that starts in the home directory", async () => {
  const { project, baseDirectory, env, worktree, run, listUnreadTitles } = await createFixture('cursor');
  const configText = readFileSync(join(project, '.cursor/mcp.json'), 'utf8').replace('${workspaceFolder}', project);
  const server = JSON.parse(configText).mcpServers.heed;
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ ...server, cwd: baseDirectory, env: { ...env, ...server.env } }));
  onTestFinished(() => client.close());
  writeTestFile(join(project, 'a'));
  const input = { template: 'file', params: { path: 'a' }, wait: true };
  expect((await client.callTool({ name: 'watch_create', arguments: input })).content[0].text).toContain(
    '[met] a exists',
  );

  await run(['watch', 'file', 'b'], { cwd: worktree });
  writeTestFile(join(worktree, 'b'));
  await expect.poll(() => listUnreadTitles(undefined)).toContain('b exists');
  const waitResult = await client.callTool({ name: 'watch_wait', arguments: { timeout_seconds: 0 } });
  expect(waitResult.content[0].text).toMatch(/^Still waiting/);
});

/** Runs the hook with its stdin left open, and reports whether the launcher started Node. */
async function createLauncherFixture(harness, createBaseFixture) {
  const heed = await createFixture(harness, createBaseFixture);
  const launcherPath = join(heed.home, 'bin/heed');
  const tracePath = join(heed.baseDirectory, 'trace');
  writeFileSync(
    launcherPath,
    readFileSync(launcherPath, 'utf8').replace(/^node=/m, `echo node > '${tracePath}'\nnode=`),
  );
  async function runToolHook(overrides) {
    writeFileSync(tracePath, '');
    const child = spawn(launcherPath, ['hook', harness, 'tool'], { env: { ...heed.env, ...heed.session.env } });
    child.stdin.write(heed.session.buildInput('tool', overrides));
    const [stdout] = await Promise.all([text(child.stdout), once(child, 'exit')]);
    child.stdin.destroy();
    return { stdout, startedNode: readFileSync(tracePath, 'utf8') !== '' };
  }
  await runToolHook();
  await waitForSkipMarker(heed, 'one');
  return { ...heed, runToolHook };
}

describe.for(['claude-code', 'cursor'])("%s's tool hook through the launcher", (harness) => {
  it("starts no Node process when there is nothing to report, whatever other sessions' watches report", async () => {
    const { run, runToolHook, fireWatch } = await createLauncherFixture(harness);
    await run(['watch', 'file', 'a', '--session', 'other']);
    await fireWatch('a', 'other');
    expect((await runToolHook()).startedNode).toBe(false);
  });

  it('starts Node only once while a crashed daemon cannot start', async () => {
    const { crash, daemon, home, runToolHook } = await createLauncherFixture(harness, createInitializedCliFixture);
    const { pid } = daemon();
    writeTestFile(join(home, 'config.json'), '{');
    await crash();
    await expect.poll(() => isProcessRunning(pid)).toBe(false);
    expect((await runToolHook()).startedNode).toBe(true);
    expect((await runToolHook()).startedNode).toBe(false);
    await expect.poll(() => hasStartFailedRecently(new Home(home))).toBe(true);
  });
});

describe('the launcher', () => {
  it("runs Cursor's tool hook for a tool that announces a watch", async () => {
    const { session, runToolHook, fireWatch } = await createLauncherFixture('cursor');
    await runToolHook({ output: await session.shell('watch', 'file', 'a') });
    await fireWatch('a');
    expect((await session.hook('hold')).followup_message).toContain('a exists');
  });

  it('delivers a notice, also with a large input', async () => {
    const { session, runToolHook, fireWatch } = await createLauncherFixture('claude-code');
    await session.shell('watch', 'file', 'a');
    await runToolHook();
    await fireWatch('a');
    expect((await runToolHook({ tool_response: 'é}'.repeat(100_000) })).stdout).toContain('[met] a exists');
  });

  it('records a move to another worktree', async () => {
    const { home, worktree, runToolHook } = await createLauncherFixture('claude-code');
    await runToolHook({ cwd: worktree, session_root_dir: worktree });
    expect(new Conversations(new Home(home), []).findBySession('one').worktree).toBe(worktree);
  });
});
