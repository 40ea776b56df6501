import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createDirectory, writeTestFile, createTestRepo } from '../support/files.ts';
import { createInProcessCliFixture, createCliFixture } from '../support/cli-fixture.ts';

describe('heed init', () => {
  it('requires --yes without a terminal', async () => {
    const { run } = createCliFixture();
    expect(await run(['init'])).toMatchObject({ status: 1, stderr: expect.stringContaining('--yes') });
  });

  it('prints the same agent when repeated, and the operator token only the first time', async () => {
    const { json } = createCliFixture();
    const { operator_token, ...agentFields } = await json(['init', '--yes']);
    expect(Object.keys(agentFields)).toEqual(['url', 'agent_id', 'agent_token']);
    expect(agentFields.agent_id).toMatch(/^agent_[0-9a-f]{16}$/);
    expect(operator_token).toMatch(/^heed_operator_/);
    expect(await json(['init', '--yes'])).toEqual(agentFields);
  });

  it('writes only to the home, which has mode 0700', async () => {
    const { project, home } = await createInProcessCliFixture();
    expect(readdirSync(project)).toEqual([]);
    expect(statSync(home).mode & 0o777).toBe(0o700);
  });

  it('is suggested by a command in an uninitialized directory', async () => {
    const { run, baseDirectory } = await createInProcessCliFixture();
    const cwd = createDirectory(baseDirectory, 'second');
    expect((await run(['watch', 'list'], { cwd })).stderr).toContain('heed init');
  });

  it('requires the operator for a second project', async () => {
    const { json, baseDirectory } = await createInProcessCliFixture();
    const cwd = createDirectory(baseDirectory, 'second');
    expect((await json(['init', '--yes'], { cwd })).code).toBe('not_permitted');
  });

  it('creates a separate agent for a second project', async () => {
    const { json, baseDirectory, agent_id, operator_token } = await createInProcessCliFixture();
    const cwd = createDirectory(baseDirectory, 'second');
    expect((await json(['init', '--token-stdin'], { cwd, input: `${operator_token}\r\n` })).agent_id).not.toBe(
      agent_id,
    );
    expect((await json(['watch', 'file', 'x'], { cwd })).state).toBe('enabled');
  });

  it("uses the project's agent in a worktree's subdirectory, and defaults to that worktree", async () => {
    const { json, project, baseDirectory } = createCliFixture();
    const worktree = join(baseDirectory, 'elsewhere');
    createTestRepo(project).git('worktree', 'add', worktree);
    const { agent_id } = await json(['init', '--yes']);
    expect(await json(['watch', 'git'], { cwd: createDirectory(worktree, 'src') })).toMatchObject({
      agent_id,
      params: { repo: worktree },
      last_run: { state: 'succeeded' },
    });
  });
});

it('refuses an unsupported Node version before creating the home, and names both versions', async () => {
  const { run, baseDirectory } = createCliFixture();
  const preloadPath = writeTestFile(
    join(baseDirectory, 'older.cjs'),
    `Object.defineProperty(process.versions, 'node', { value: '24.16.0' });`,
  );
  const { status, stderr } = await run(['init', '--yes'], { env: { NODE_OPTIONS: `--require "${preloadPath}"` } });
  expect(status).toBe(1);
  expect(stderr).toMatch(/needs Node 26 or newer.*24\.16\.0/);
  expect(readdirSync(baseDirectory)).not.toContain('home');
});
