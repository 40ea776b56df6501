// Compares the verdict of `heed doctor` with what the real harness does under the same settings.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { describe, expect, it } from 'vitest';
import { writeTestFile } from '../support/files.ts';
import { writeReleasedFiles } from '../support/released-connection.ts';
import { claudeCodeDriver } from './support/claude-code.ts';
import { codexDriver } from './support/codex.ts';
import { createHarnessMachine } from './support/machine.ts';

const WATCH_STEP = { shell: 'heed watch file done --note from-the-test' };
const NOTICE = 'Your note: from-the-test';

/** Codex's shared background process takes several seconds to start. */
const FAST_START_FLAGS = ['--no-daemon'];

const runDoctor = ({ heed, env }, cwd) => heed.json(['doctor'], { cwd, env });

async function listFaults(machine, cwd) {
  const { checks } = await runDoctor(machine, cwd);
  return checks.filter(({ state }) => state === 'fault').map(({ detail }) => detail);
}

function editFile(path, format, edit) {
  const document = format.parse(readFileSync(path, 'utf8'));
  edit(document);
  writeTestFile(path, format.stringify(document));
}

const editCodexConfig = ({ env }, edit) => editFile(join(env.HOME, '.codex/config.toml'), { parse, stringify }, edit);
const disableAllHooks = (path) => editFile(path, JSON, (settings) => (settings.disableAllHooks = true));

/** A harness that is killed runs its last hooks while the test's directory is being removed. */
async function closeConversation(conversation) {
  await conversation.waitUntilIdle();
  await conversation.quit();
}

async function expectWake(conversation) {
  await conversation.runTurn(WATCH_STEP);
  writeTestFile(join(conversation.cwd, 'done'), 'x');
  await expect.poll(conversation.readInputs).toContain(NOTICE);
  await closeConversation(conversation);
}

/** A hook that runs would have delivered the stored notice by the end of the second turn. */
async function expectNoDelivery({ fireWatch }, conversation) {
  await conversation.runTurn(WATCH_STEP);
  await fireWatch(join(conversation.cwd, 'done'));
  await conversation.runTurn();
  expect(conversation.readInputs()).not.toContain(NOTICE);
}

describe.for([claudeCodeDriver, codexDriver])('$name', (driver) => {
  it('is woken through the files that 0.1.0 wrote', async () => {
    const configure = (options) => {
      writeReleasedFiles(options.env.HEED_HOME, options.checkouts[0]);
      return driver.configure(options);
    };
    const machine = await createHarnessMachine([{ ...driver, configure }]);
    const { checks } = await runDoctor(machine, machine.heed.project);
    const findings = checks.filter(({ name }) => name === driver.name);
    expect(new Set(findings.map(({ state, detail }) => `${state} ${detail.includes('out of date')}`))).toEqual(
      new Set(['note true']),
    );
    await expectWake(await machine.openConversation(driver));
  });
});

describe('claude-code', () => {
  it.for([
    ["the user's settings", ({ env }) => disableAllHooks(join(env.HOME, '.claude/settings.json'))],
    [
      "the main checkout's local settings",
      ({ heed }) => disableAllHooks(join(heed.project, '.claude/settings.local.json')),
    ],
    [
      "the worktree's shared settings",
      ({ worktree }) => writeTestFile(join(worktree, '.claude/settings.json'), '{"disableAllHooks": true}'),
    ],
  ])('gets no notice in a worktree, which is a fault, with disableAllHooks in %s', async ([, editSettings]) => {
    const machine = await createHarnessMachine([claudeCodeDriver]);
    editSettings(machine);
    expect(await listFaults(machine, machine.worktree)).toEqual([expect.stringContaining('sets disableAllHooks')]);
    await expectNoDelivery(machine, await machine.openConversation(claudeCodeDriver, { cwd: machine.worktree }));
  });

  it("is woken in a worktree that has none of Heed's files, which is no fault", async () => {
    const machine = await createHarnessMachine([claudeCodeDriver]);
    for (const name of ['.claude', '.mcp.json']) rmSync(join(machine.worktree, name), { recursive: true });
    expect(await listFaults(machine, machine.worktree)).toEqual([]);
    await expectWake(await machine.openConversation(claudeCodeDriver, { cwd: machine.worktree }));
  });
});

describe('codex', () => {
  function changeHooks({ heed }) {
    const path = join(heed.project, '.codex/hooks.json');
    writeTestFile(path, readFileSync(path, 'utf8').replaceAll('"timeout": 15', '"timeout": 16'));
  }

  /** Opens Codex in the worktree, and answers its question about trust by pressing `key`, which grants none. */
  async function openWithoutTrust(machine, key) {
    const driver = key ? { ...codexDriver, readyPattern: /Hooks need review|Open restricted/ } : codexDriver;
    // In an untrusted project, Codex would ask before each command.
    const flags = [...FAST_START_FLAGS, '--ask-for-approval', 'never'];
    const conversation = await machine.openConversation(driver, { cwd: machine.worktree, flags });
    if (key) conversation.terminal.pressKey(key);
    await conversation.terminal.pollScreen().toMatch(codexDriver.readyPattern);
    return conversation;
  }

  it.for([
    ['are not trusted', (machine) => editCodexConfig(machine, (config) => delete config.hooks), 'Escape'],
    ['have changed since they were trusted', changeHooks, 'Escape'],
    [
      'does not trust',
      (machine) => editCodexConfig(machine, ({ projects }) => (projects[machine.worktree].trust_level = 'untrusted')),
      'Enter',
    ],
    ['second worktree is not connected', ({ worktree }) => rmSync(join(worktree, '.codex'), { recursive: true })],
  ])('gets no notice in a worktree when the fault is "%s"', async ([expectedText, editSettings, key]) => {
    const machine = await createHarnessMachine([codexDriver]);
    editSettings(machine);
    expect((await listFaults(machine, machine.worktree))[0]).toContain(expectedText);
    await expectNoDelivery(machine, await openWithoutTrust(machine, key));
  });
});
