import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { getBuiltFilePath } from '../../../src/core/installation.ts';
import { createInitializedCliFixture } from '../../support/cli-fixture.ts';
import { createTestRepo, writeShellScript, writeTestFile } from '../../support/files.ts';
import { assertLoopbackOnly, HARNESS_BIN_DIRECTORY } from './installation.ts';
import { startScriptedModel } from './scripted-model.ts';
import { openTerminal } from './terminal.ts';

/** One interactive conversation of a real harness. */
async function openConversation(driver, model, { cwd, env, flags = [] }) {
  const terminal = openTerminal([driver.program, ...flags, ...driver.interactiveFlags], { cwd, env });
  await terminal.pollScreen().toMatch(driver.readyPattern);

  const conversation = {
    terminal,
    cwd,
    /** Known after the first turn. */
    sessionId: undefined,
    readInputs: () =>
      model
        .listInputs(conversation.sessionId)
        .map(({ text }) => text)
        .join('\n'),
    countInInputs: (text) => conversation.readInputs().split(text).length - 1,

    /** A harness shows `busyPattern` until a turn's stop hooks have finished. */
    waitUntilIdle: () => terminal.pollScreen().not.toMatch(driver.busyPattern),

    async waitForTurnEnd(script) {
      await expect.poll(() => script.isFinished).toBe(true);
      await conversation.waitUntilIdle();
    },

    /**
     * Copilot CLI can leave input in its queue if it arrives as a turn ends. Under load a screen may not show that turn
     * yet, but a screen that shows the pasted text is current.
     */
    submitWhenIdle: (text) => terminal.submit(text, conversation.waitUntilIdle),

    async startTurn(...steps) {
      const script = model.addScript(steps);
      await conversation.submitWhenIdle(script.id);
      await expect.poll(() => script.sessionId).toBeDefined();
      conversation.sessionId = script.sessionId;
      return script;
    },

    /** Has the model make the tool calls in `steps`, and returns their results once it has ended the turn. */
    async runTurn(...steps) {
      const script = await conversation.startTurn(...steps);
      await conversation.waitForTurnEnd(script);
      const results = model.listInputs(script.sessionId).filter(({ kind }) => kind === 'tool-result');
      return results.slice(results.length - steps.length).map(({ text }) => text);
    },

    async quit() {
      await conversation.submitWhenIdle(driver.exitCommand);
      await expect.poll(terminal.hasExited).toBe(true);
    },
  };
  return conversation;
}

export async function createRepoFixture() {
  let repo;
  const heed = await createInitializedCliFixture(({ project }) => (repo = createTestRepo(project)));
  return { ...heed, repo };
}

/** A project with a second worktree, connected to the real harnesses of `drivers`, which use a scripted model. */
export async function createHarnessMachine(drivers, options = {}) {
  const {
    connectedDrivers = drivers,
    connectFlags = [],
    createFixture = createRepoFixture,
    ...driverOptions
  } = options;
  const heed = await createFixture();
  const { repo } = heed;
  const userHome = heed.env.HOME;
  const model = await startScriptedModel();
  for (const { name } of connectedDrivers)
    expect(await heed.run(['connect', name, '--yes', ...connectFlags])).toMatchObject({ status: 0 });
  repo.git('add', '--all');
  repo.commit('connect');
  const worktree = join(userHome, 'second worktree');
  repo.git('worktree', 'add', '-b', 'second', worktree);

  const heedCommand = writeShellScript(join(userHome, 'bin/heed'), `exec node '${getBuiltFilePath('heed.cjs')}' "$@"`);
  const searchPath = [dirname(heedCommand), HARNESS_BIN_DIRECTORY, dirname(process.execPath), '/usr/bin', '/bin'];
  const env = { ...heed.env, PATH: searchPath.join(':'), TERM: 'xterm-256color', LANG: 'C.UTF-8', SHELL: '/bin/bash' };
  const checkouts = [heed.project, worktree];
  for (const driver of drivers)
    Object.assign(env, await driver.configure({ userHome, checkouts, modelUrl: model.url, env, ...driverOptions }));

  return {
    heed,
    repo,
    worktree,
    model,
    env,
    openConversation: (driver, options) => openConversation(driver, model, { cwd: heed.project, env, ...options }),

    /** Creates the file that a watch waits for, and resolves once the daemon has stored the notice. */
    async fireWatch(path) {
      writeTestFile(path);
      const listStates = async () =>
        (await heed.post('flow.list', {}, heed.agent_token)).body.flows.flatMap(({ params, state }) =>
          params.path === path ? state : [],
        );
      await expect.poll(listStates).toEqual(['ended']);
    },

    /** Runs a harness without a terminal, and resolves to its output when it exits. */
    runNonInteractive(driver, args, options) {
      assertLoopbackOnly();
      const execution = promisify(execFile)(driver.program, args, { cwd: heed.project, env, ...options });
      execution.child.stdin.end();
      return execution;
    },
  };
}
