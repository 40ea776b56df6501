import { spawnSync } from 'node:child_process';
import { chmodSync, lstatSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { Home } from '../../src/client/home.ts';
import { Enrolments } from '../../src/client/project.ts';
import { Conversations } from '../../src/client/conversations.ts';
import { getLauncherPath, writeLauncher } from '../../src/harnesses/launcher.ts';
import { createCliFixture, createInProcessCliFixture } from '../support/cli-fixture.ts';
import {
  createDirectory,
  createTempDirectory,
  createTestRepo,
  readDirectoryTree,
  writeTestFile,
} from '../support/files.ts';
import { createHarnessSession } from '../support/hooks.ts';

describe('the launcher', () => {
  /** A launcher that prints `node` in place of starting Node. */
  function createLauncherFixture() {
    const baseDirectory = createTempDirectory();
    const home = new Home(join(baseDirectory, 'home'));
    writeLauncher(home);
    const launcher = getLauncherPath(home);
    writeFileSync(launcher, readFileSync(launcher, 'utf8').replace(/^node=[^]*/m, 'printf node'));
    const runLauncher = (args, options) =>
      spawnSync(launcher, args, { encoding: 'utf8', env: { PATH: process.env.PATH }, ...options });
    return {
      baseDirectory,
      home,
      runLauncher,
      enrolProject(...names) {
        const project = createDirectory(baseDirectory, ...names);
        new Enrolments(home, undefined).save({ project, agent_id: 'agent', agent_token: 'token' });
        return project;
      },
      isNodeStarted(fields, options) {
        const input = JSON.stringify({ session_id: 'one', ...fields });
        const { status, stdout, stderr } = runLauncher(['hook', 'codex', 'start', '--user'], { input, ...options });
        expect([status, stderr, stdout.replace('node', '')]).toEqual([0, '', '']);
        return stdout === 'node';
      },
    };
  }

  it('starts no Node process and writes nothing outside the projects', () => {
    const { baseDirectory, enrolProject, isNodeStarted, runLauncher } = createLauncherFixture();
    const cwd = createDirectory(baseDirectory, 'app-two');
    expect(isNodeStarted({ cwd })).toBe(false);
    const project = enrolProject('app');
    const repo = createTestRepo(cwd);
    repo.commit('first');
    repo.git('worktree', 'add', join(baseDirectory, 'linked'));
    const before = readDirectoryTree(baseDirectory);

    for (const directory of [cwd, baseDirectory, join(baseDirectory, 'linked'), '/'])
      expect(isNodeStarted({ cwd: directory }, { cwd: project })).toBe(false);
    expect(isNodeStarted({ cwd: project, session_root_dir: cwd })).toBe(false);
    expect(isNodeStarted({ cwd, prompt: 'x'.repeat(300_000) })).toBe(false);
    expect(runLauncher(['hook', 'pi', 'locate'], { cwd }).stdout).toBe('');
    expect(readDirectoryTree(baseDirectory)).toEqual(before);
  });

  it.each(['my project', "it's $(x) *[a]", 'quote"and\\backslash', 'line\nbreak', 'é-日本'])(
    'starts Node in the project %j, its subdirectories and its worktrees',
    (name) => {
      const { baseDirectory, enrolProject, isNodeStarted, runLauncher } = createLauncherFixture();
      const project = enrolProject(name);
      const [worktree, link] = [join(baseDirectory, 'worktree'), join(baseDirectory, 'link')];
      const repo = createTestRepo(project);
      repo.commit('first');
      repo.git('worktree', 'add', worktree);
      symlinkSync(project, link);

      for (const cwd of [project, createDirectory(project, 'src/deep'), createDirectory(worktree, 'src'), link])
        expect(isNodeStarted({ cwd })).toBe(true);
      expect(isNodeStarted({ cwd: baseDirectory, session_root_dir: project })).toBe(true);
      expect(isNodeStarted({ cwd: baseDirectory, workspace_roots: [project] })).toBe(true);
      expect(runLauncher(['hook', 'pi', 'locate'], { cwd: link }).stdout).toBe('node');
    },
  );

  it('starts Node for a registered conversation, a deleted directory and HEED_TOKEN', () => {
    const { baseDirectory: cwd, home, isNodeStarted } = createLauncherFixture();
    expect(isNodeStarted({ cwd: join(cwd, 'deleted') })).toBe(true);
    expect(isNodeStarted({ cwd }, { env: { PATH: process.env.PATH, HEED_TOKEN: 'token' } })).toBe(true);
    new Conversations(home, []).save({ session: 'one', canWake: true });
    expect(isNodeStarted({ cwd })).toBe(true);
    expect(isNodeStarted({ cwd, session_id: 'two' })).toBe(false);
  });
});

it("keeps the user's settings, symlinks and modes, and restores the files", async () => {
  const { run, baseDirectory, daemon } = createCliFixture();
  const userHome = createDirectory(baseDirectory, 'user');
  const env = {
    HOME: userHome,
    CLAUDE_CONFIG_DIR: join(userHome, 'claude'),
    CODEX_HOME: createDirectory(userHome, 'codex'),
  };
  const settings = writeTestFile(
    join(userHome, 'dotfiles/settings.json'),
    '{\r\n  "apiKeyHelper": "secret-value"\r\n}\r\n',
  );
  chmodSync(settings, 0o640);
  const link = join(createDirectory(userHome, 'claude'), 'settings.json');
  symlinkSync(settings, link);
  const before = readDirectoryTree(userHome);

  // Without names, it finds the harnesses through their variables.
  const { stdout } = await run(['connect', '--user'], { env });
  await run(['connect', '--user', 'cursor'], { env });
  const connected = readDirectoryTree(userHome);
  expect(stdout).not.toContain('secret-value');
  expect(
    Object.keys(connected)
      .filter((name) => !(name in before))
      .toSorted(),
  ).toEqual([
    '.cursor',
    '.cursor/hooks.json',
    '.cursor/mcp.json',
    'claude/.claude.json',
    'codex/config.toml',
    'codex/hooks.json',
  ]);
  expect(connected['dotfiles/settings.json']).toMatch(/secret-value[^]* hook claude-code start --user/);
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect(statSync(settings).mode & 0o777).toBe(0o640);
  expect(statSync(join(userHome, 'claude/.claude.json')).mode & 0o777).toBe(0o600);
  expect(daemon()).toBeUndefined();

  // Cursor is the last of the three harnesses.
  const invalidPath = writeTestFile(join(userHome, '.cursor/mcp.json'), '{"mcpServers": ');
  expect((await run(['disconnect', '--user'], { env })).stderr).toContain('Nothing was written');
  writeTestFile(invalidPath, connected['.cursor/mcp.json']);
  expect(readDirectoryTree(userHome)).toEqual(connected);

  await run(['disconnect', '--user'], { env });
  expect(readDirectoryTree(userHome)).toEqual(before);
});

it('offers no tools and no instructions outside the projects', async () => {
  const { mcp, daemon } = createCliFixture();
  const client = await mcp({}, ['--user']);
  expect((await client.listTools()).tools).toEqual([]);
  expect(client.getInstructions()).toBeUndefined();
  expect(daemon()).toBeUndefined();
});

it("yields to a project's hooks, and takes over when they are removed", async () => {
  const heed = await createInProcessCliFixture();
  const { buildInput, env, hook, shell } = createHarnessSession(heed, 'claude-code', 'one');
  const runUserHook = async (role) =>
    (await heed.run(['hook', 'claude-code', role, '--user'], { env, input: buildInput(role) })).stdout;
  const checkHarness = async () => (await heed.json(['doctor'])).checks.filter(({ name }) => name === 'claude-code');
  await heed.run(['connect', 'claude-code', '--user']);
  await heed.run(['connect', 'claude-code']);
  await hook('start');
  await shell('watch', 'file', 'later', '--note', 'my-note');
  writeTestFile(join(heed.project, 'later'));
  await expect.poll(() => shell('inbox')).toContain('my-note');

  expect([await runUserHook('start'), await runUserHook('prompt')]).toEqual(['', '']);
  await heed.run(['disconnect', 'claude-code']);
  expect(await runUserHook('prompt')).toContain('my-note');
  expect(await checkHarness()).toMatchObject([{ state: 'ok', detail: 'connected, in your user settings' }]);

  rmSync(join(heed.baseDirectory, '.claude.json'));
  expect(await checkHarness()).toMatchObject([
    { state: 'fault', detail: expect.stringContaining('heed connect claude-code --user') },
  ]);
});

it('writes nothing when it disconnects a worktree, and names the main checkout that is still connected', async () => {
  const { run, baseDirectory, project } = await createInProcessCliFixture();
  const { git } = createTestRepo(project);
  const cwd = join(baseDirectory, 'worktree');
  git('commit', '--allow-empty', '-m', 'first');
  git('worktree', 'add', cwd);
  await run(['connect', 'pi', 'opencode']);
  const before = readDirectoryTree(cwd);
  expect((await run(['disconnect'], { cwd })).stdout).toContain(`${project} is still connected`);
  expect(readDirectoryTree(cwd)).toEqual(before);
});
