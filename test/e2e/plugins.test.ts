// The client that plugins share, with a real bridge and daemon. test/harnesses runs the plugins in the real harnesses.
import { execFile } from 'node:child_process';
import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished, vi } from 'vitest';
import { Conversations } from '../../src/client/conversations.ts';
import { Home } from '../../src/client/home.ts';
import { HOUR } from '../../src/core/duration.ts';
import { PluginClient } from '../../src/harnesses/plugin/client.ts';
import { createInitializedCliFixture, createInProcessCliFixture } from '../support/cli-fixture.ts';
import { createDirectory, writeTestFile } from '../support/files.ts';

async function createPluginFixture(createBaseFixture = createInProcessCliFixture) {
  const heed = await createBaseFixture();
  await heed.run(['connect', 'opencode', 'pi', '--yes']);
  // The bridge inherits this process's environment. The fixture stops only the processes that have its HOME.
  for (const name of ['HOME', 'NODE_COMPILE_CACHE']) vi.stubEnv(name, heed.env[name]);
  onTestFinished(() => void vi.unstubAllEnvs());
  const launcher = join(heed.home, 'bin/heed');
  const client = new PluginClient({ launcher, harness: 'opencode' });
  const records = new Conversations(new Home(heed.home), []);
  const post = async (name, body) => (await heed.post(name, body, heed.agent_token)).body;
  const runShell = async (session, ...args) => (await heed.run(args, { env: { OPENCODE_SESSION_ID: session } })).stdout;
  const listUnreadItems = async (session) => (await post('inbox.wait', { session, timeout_ms: 0 })).items;

  /** Resolves once the bridge has recorded the conversation. */
  async function openConversation(session, { acceptsWake = () => true, ...options } = {}) {
    const wakes = [];
    const wake = async (text) => acceptsWake() && wakes.push(text) > 0;
    const conversation = client.openConversation({
      session,
      directory: heed.project,
      isResumed: false,
      wake,
      ...options,
    });
    onTestFinished(() => conversation.close());
    await expect.poll(() => records.findBySession(session)?.canWake).toBe(true);
    return { ...conversation, wakes };
  }

  async function fireWatch(session, name) {
    writeTestFile(join(heed.project, name));
    await expect.poll(async () => JSON.stringify(await listUnreadItems(session))).toContain(`${name} exists`);
  }
  const setWatch = (session, name) => runShell(session, 'watch', 'file', name, '--settle-ms', '0');
  return { heed, launcher, records, runShell, listUnreadItems, openConversation, setWatch, fireWatch };
}

/** Repeats `report` until it has text, because the client declines a reply that is late. */
async function pollForText(report) {
  let text;
  await expect.poll(async () => (text = await report())).toBeDefined();
  return text;
}

const TOOL_CALL = { toolName: 'shell' };

it('delivers to each conversation of one bridge: context, briefing, reminder and wake', async () => {
  const { heed, runShell, listUnreadItems, openConversation, setWatch, fireWatch } = await createPluginFixture();
  const [first, second] = [await openConversation('first'), await openConversation('second')];
  await Promise.all([first.reportPrompt('hello'), second.reportPrompt('hello'), first.reportSubagent('child')]);

  // A subagent's watch belongs to the root conversation, and its notice is not given to the subagent.
  await expect.poll(() => setWatch('child', 'busy')).toContain('You can end your turn');
  await fireWatch('first', 'busy');
  expect(await first.reportToolCall({ ...TOOL_CALL, isSubagent: true })).toBeUndefined();
  expect(await second.reportToolCall(TOOL_CALL)).toBeUndefined();
  expect(await pollForText(() => first.reportToolCall(TOOL_CALL))).toContain('busy exists');

  await setWatch('first', 'idle');
  expect(await pollForText(() => first.reportCompaction())).toContain('Heed is watching');
  first.reportIdle(false);
  writeTestFile(join(heed.project, 'idle'));
  await expect.poll(() => first.wakes).toEqual([expect.stringContaining('idle exists')]);
  await expect.poll(() => listUnreadItems('first')).toEqual([]);

  await runShell('second', 'flow', 'run', 'start', 'flow_cross_repo_change', '--input', 'change=x');
  second.reportIdle(false);
  await expect.poll(() => second.wakes).toEqual([expect.stringContaining('a run is not finished')]);
  expect(first.wakes).toHaveLength(1);
});

it('loses no notice to a declined wake, a suspended daemon, a killed bridge or a reload', async () => {
  const { heed, records, openConversation, setWatch, fireWatch } =
    await createPluginFixture(createInitializedCliFixture);
  let offerCount = 0;
  const conversation = await openConversation('only', { acceptsWake: () => ++offerCount > 1 });
  await conversation.reportPrompt('hello');
  for (const name of ['suspended', 'killed', 'reloaded']) await setWatch('only', name);

  await fireWatch('only', 'suspended');
  process.kill(heed.daemon().pid, 'SIGSTOP');
  const text = await conversation.reportToolCall(TOOL_CALL).finally(() => process.kill(heed.daemon().pid, 'SIGCONT'));
  expect(text).toBeUndefined();
  conversation.reportIdle(false);
  await expect.poll(() => conversation.wakes).toEqual([expect.stringContaining('suspended exists')]);
  expect(offerCount).toBe(2);
  expect(conversation.wakes[0]).not.toContain('repeat');

  await expect.poll(async () => (await heed.json(['inbox'])).items).toEqual([]);
  process.kill(records.findWaiterPid('only'), 'SIGKILL');
  writeTestFile(join(heed.project, 'killed'));
  await expect.poll(() => conversation.wakes.slice(1)).toEqual([expect.stringContaining('killed exists')]);

  await conversation.detach();
  await expect.poll(() => records.findBySession('only').wakeObstacle).toBe('its plugin has been unloaded');
  await fireWatch('only', 'reloaded');
  const reloaded = await openConversation('only', { isResumed: true });
  await expect.poll(() => reloaded.wakes).toEqual([expect.stringContaining('reloaded exists')]);
  reloaded.updateWakeStatus({ pid: process.ppid });
  await expect.poll(() => records.findBySession('only').pid).toBe(process.ppid);
  await expect.poll(() => records.findWaiterPid('only')).toBeDefined();
  await reloaded.close();
  await expect.poll(() => records.findBySession('only')).toBeUndefined();
});

it('declines a wake that has expired, and one that arrives before the previous one is confirmed', async () => {
  const { listUnreadItems, openConversation, setWatch, fireWatch } = await createPluginFixture();
  const { promise: confirmation, resolve: confirmWake } = Promise.withResolvers();
  const wakes = [];
  const wake = async (text) => wakes.push(text) > 0 && confirmation;
  const conversation = await openConversation('only', { isResumed: true, wake });
  await Promise.all([setWatch('only', 'first'), setWatch('only', 'second')]);
  const expectDeclinedOffer = async (name) => {
    await fireWatch('only', name);
    // The stop hook makes its offer before the next event runs.
    conversation.reportIdle(false);
    await conversation.reportCompaction();
    await expect.poll(() => listUnreadItems('only')).toHaveLength(1);
  };

  // The bridge's clock is unaffected, so each offer is an hour old, as for a harness that was suspended.
  vi.setSystemTime(Date.now() + HOUR);
  onTestFinished(() => vi.useRealTimers());
  await expectDeclinedOffer('first');
  expect(wakes).toEqual([]);

  vi.useRealTimers();
  await expect.poll(() => wakes).toHaveLength(1);
  await expectDeclinedOffer('second');
  expect(wakes).toHaveLength(1);

  confirmWake(true);
  const expectedWakes = ['first', 'second'].map((name) => expect.stringContaining(`${name} exists`));
  await expect.poll(() => wakes).toEqual(expectedWakes);
});

it("gives a watch to the inner conversation when the harness was started from another's shell", async () => {
  const { heed, launcher, records, openConversation, fireWatch } = await createPluginFixture();
  vi.stubEnv('PI_SESSION_ID', 'outer');
  await (await openConversation('inner')).reportPrompt('hello');
  const expectInnerToGetWatch = async (name) => {
    const env = { PI_SESSION_ID: 'outer', OPENCODE_SESSION_ID: 'inner' };
    const { stdout } = await heed.run(['watch', 'file', name, '--settle-ms', '0'], { env });
    expect(stdout).toContain('You can end your turn');
    await fireWatch('inner', name);
  };

  // The outer conversation has ended.
  await expectInnerToGetWatch('ended');

  // It is resumed or reloaded, so it has started later than the inner one.
  const options = { session: 'outer', directory: heed.project, isResumed: true, wake: async () => false };
  const outer = new PluginClient({ launcher, harness: 'pi' }).openConversation(options);
  onTestFinished(() => outer.close());
  await expect.poll(() => records.findBySession('outer')?.canWake).toBe(true);
  await expectInnerToGetWatch('resumed');
});

it('loads the plugin only with Heed and in a project that it knows, and doctor reports changed loaders', async () => {
  const { heed, launcher } = await createPluginFixture();
  const loaderPath = writeTestFile(
    join(heed.baseDirectory, 'loader.mjs'),
    readFileSync(join(heed.project, '.pi/extensions/heed.js')),
  );
  const source = `await (await import(process.argv[1])).default({ on: (name) => console.log(name) })`;
  const runLoader = (cwd) => promisify(execFile)(process.execPath, ['-e', source, loaderPath], { cwd, env: heed.env });
  const noOutput = { stdout: '', stderr: '' };
  expect((await runLoader(heed.project)).stdout).toContain('session_start');
  expect(await runLoader(createDirectory(heed.baseDirectory, 'unknown'))).toEqual(noOutput);

  rmSync(join(heed.project, '.opencode/plugins/heed/tui.js'));
  appendFileSync(join(heed.project, '.pi/extensions/heed.js'), 'console.log(1);\n');
  const { stdout } = await heed.run(['doctor']);
  expect(stdout).toMatch(/opencode +\.opencode\/plugins\/heed\/tui\.js is missing here\. Run: heed connect opencode/);
  expect(stdout).toMatch(/pi +pi does not trust .*my project/);
  expect(stdout).toMatch(/pi +.*heed\.js has been edited/);

  rmSync(launcher);
  expect(await runLoader(heed.project)).toEqual(noOutput);
});
