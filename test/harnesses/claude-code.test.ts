import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createGithubCliFixture } from '../support/cli-fixture.ts';
import { createDirectory, createTestRepo, writeTestFile } from '../support/files.ts';
import { claudeCodeDriver as driver } from './support/claude-code.ts';
import { createHarnessMachine } from './support/machine.ts';

it('shows the result of `heed watch --wait` once when the condition already holds', async () => {
  const { heed, openConversation } = await createHarnessMachine([driver]);
  const conversation = await openConversation(driver);
  // The first turn's end arms the wake hook.
  await conversation.runTurn({ shell: 'heed watch file never' });
  for (const name of ['a', 'b', 'c']) writeTestFile(join(heed.project, name));
  await conversation.runTurn(
    { shell: 'heed watch file a --wait' },
    { shell: 'heed watch file b' },
    { mcp: 'watch_create', input: { template: 'file', params: { path: 'c' }, wait: true } },
  );
  await expect.poll(async () => (await heed.json(['inbox'])).items).toEqual([]);
  await conversation.runTurn({ shell: 'true' });
  for (const name of ['a', 'b', 'c']) expect(conversation.countInInputs(`[met] ${name} exists`), name).toBe(1);
});

it('resolves HEAD and relative paths in the worktree that the conversation has entered', async () => {
  const { heed, repo, openConversation } = await createHarnessMachine([driver], {
    createFixture: createGithubCliFixture,
  });
  heed.push();
  heed.github.addCheckRun('test', 'success');
  const conversation = await openConversation(driver);
  await conversation.runTurn({ tool: 'EnterWorktree', input: { name: 'feature' } });

  const worktree = join(heed.project, '.claude/worktrees/feature');
  repo.git('-C', worktree, 'commit', '--allow-empty', '-m', 'red');
  const redCommit = repo.git('-C', worktree, 'rev-parse', 'HEAD');
  repo.git('update-ref', 'refs/remotes/origin/worktree-feature', redCommit);
  heed.github.addCheckRun('test', 'failure', { head_sha: redCommit, suite: 2 });
  writeTestFile(join(heed.project, 'only-in-main'));

  const [ciReply, fileReply] = await conversation.runTurn(
    { mcp: 'watch_create', input: { template: 'github-ci' } },
    { mcp: 'watch_create', input: { template: 'file', params: { path: 'only-in-main' } } },
  );
  expect(ciReply).toContain('[failed]');
  expect(ciReply).toContain(redCommit.slice(0, 7));
  expect(fileReply).toContain(join(worktree, 'only-in-main'));
  expect(fileReply).not.toContain('[met]');
});

it("resolves an isolated subagent's relative path in its own worktree, and wakes its root conversation", async () => {
  const { heed, model, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const conversation = await openConversation(driver);
  const subagent = model.addScript([
    // A changed worktree is kept when the subagent ends.
    { shell: 'touch changed' },
    { mcp: 'watch_create', input: { template: 'file', params: { path: 'done' }, note: 'from-subagent' } },
  ]);
  const input = { description: 'task', prompt: subagent.id, subagent_type: 'general-purpose', isolation: 'worktree' };
  await conversation.startTurn({ tool: 'Agent', input });
  await expect.poll(() => subagent.isFinished).toBe(true);

  const [{ params }] = (await heed.json(['watch', 'list'])).flows;
  expect(params.path).toContain('/.claude/worktrees/');
  await fireWatch(params.path);
  await expect.poll(conversation.readInputs).toContain('Your note: from-subagent');
});

it('is woken when its shell was left in a directory outside the project', async () => {
  const { heed, openConversation, fireWatch } = await createHarnessMachine([driver], { trustedDirectories: ['other'] });
  const { path: otherDirectory } = createTestRepo(createDirectory(heed.baseDirectory, 'other'));
  const conversation = await openConversation(driver, { flags: ['--add-dir', otherDirectory] });
  const [, directory] = await conversation.runTurn(
    { shell: `heed watch file done; cd '${otherDirectory}'` },
    { shell: 'pwd' },
  );
  expect(directory).toContain(otherDirectory);
  await fireWatch(join(heed.project, 'done'));
  await expect.poll(conversation.readInputs).toContain('[met] done exists');
});

it('is woken after Esc ends a turn, also one that a wake started', async () => {
  const { heed, model, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const conversation = await openConversation(driver);
  const blockTurn = (marker) => ({ shell: `touch ${marker}; tail -f /dev/null` });
  const interruptTurn = async (marker) => {
    await expect.poll(() => existsSync(join(heed.project, marker))).toBe(true);
    conversation.terminal.pressKey('Escape');
    await conversation.waitUntilIdle();
  };
  const wakeScript = model.addScript([{ shell: 'heed watch file two' }, blockTurn('second-turn')]);
  await conversation.startTurn({ shell: `heed watch file one --note ${wakeScript.id}` }, blockTurn('first-turn'));
  await interruptTurn('first-turn');
  await fireWatch(join(heed.project, 'one'));
  await interruptTurn('second-turn');
  await fireWatch(join(heed.project, 'two'));
  await expect.poll(conversation.readInputs).toContain('[met] two exists');
});

const FILE_NAMES = Array.from({ length: 10 }, (_, index) => `file${index}`);
const SET_WATCHES = { shell: FILE_NAMES.map((name) => `heed watch file ${name}`).join(' && ') };

it('sees or leaves unread each of ten notices under --headless, with no tool call between them', async () => {
  const { heed, model, runNonInteractive, fireWatch } = await createHarnessMachine([driver], {
    connectFlags: ['--headless'],
  });
  const endTurnAfterFiring = (name) => async () => (await fireWatch(join(heed.project, name)), undefined);
  const script = model.addScript([SET_WATCHES, ...FILE_NAMES.map(endTurnAfterFiring)]);
  await runNonInteractive(driver, driver.buildNonInteractiveArgs(script.id));

  const inputs = model.listInputs(script.sessionId).map(({ text }) => text);
  expect(inputs.join().match(/(?<=\[met\] )file\d/g)).toEqual(FILE_NAMES.slice(0, 8));
  await expect.poll(async () => (await heed.json(['inbox'])).items.map(({ title }) => title)).toEqual(['file8 exists']);
});

it('sees each of ten notices that arrive as each turn ends', async () => {
  const { heed, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const conversation = await openConversation(driver);
  const endTurnAfterFiring = (name) => async () => (await fireWatch(join(heed.project, name)), undefined);
  await conversation.startTurn(SET_WATCHES, ...FILE_NAMES.map(endTurnAfterFiring));
  // Each turn gets its own timeout, because ten of them can outlast one on a busy machine.
  for (const name of FILE_NAMES) await expect.poll(conversation.readInputs).toContain(`[met] ${name} exists`);
  for (const name of FILE_NAMES) expect(conversation.countInInputs(`[met] ${name} exists`), name).toBe(1);
});

it('sees each of ten notices that wake it in quick succession', async () => {
  const { heed, openConversation, fireWatch } = await createHarnessMachine([driver]);
  const conversation = await openConversation(driver);
  await conversation.runTurn(SET_WATCHES);
  for (const name of FILE_NAMES) {
    await fireWatch(join(heed.project, name));
    await expect.poll(conversation.readInputs).toContain(`[met] ${name} exists`);
    await conversation.waitUntilIdle();
  }
});
