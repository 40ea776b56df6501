import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { getJsonValue } from '../../src/harnesses/config-files/edit-json.ts';
import { readDirectoryTree, writeTestFile, createTestRepo } from '../support/files.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';
import { writeOriginalFiles, writeReleasedFiles } from '../support/released-connection.ts';

const USER_FILES = {
  '.claude/settings.local.json':
    '\ufeff{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}, "permissions": {"allow": ["Read"]}}',
  '.cursor/mcp.json': '{\r\n\t// mine\r\n\t"mcpServers": { "other": { "command": "x" } }\r\n}\r\n',
  '.codex/config.toml': 'model = "mine"',
};

const createFixtureWithUserFiles = () =>
  createInProcessCliFixture(({ project }) => [
    createTestRepo(project),
    Object.entries(USER_FILES).map(([name, text]) => writeTestFile(join(project, name), text)),
  ]);

it('prints a diff and writes nothing with --dry-run', async () => {
  const { run, project } = await createFixtureWithUserFiles();
  const before = readDirectoryTree(project);
  expect((await run(['connect', '--dry-run'])).stdout).toContain('+[mcp_servers.heed]');
  expect(readDirectoryTree(project)).toEqual(before);
});

it('changes nothing when repeated', async () => {
  const { run, json, project } = await createFixtureWithUserFiles();
  await run(['connect']);
  const connected = readDirectoryTree(project);
  expect((await json(['connect'])).harnesses.map(({ changed }) => changed)).toEqual([false, false, false]);
  expect(readDirectoryTree(project)).toEqual(connected);
});

it("merges its entries with the user's, and writes no token", async () => {
  const { run, project, agent_token } = await createFixtureWithUserFiles();
  await run(['connect']);
  const connected = readDirectoryTree(project);

  const settings = JSON.parse(connected['.claude/settings.local.json'].slice(1));
  expect(settings.hooks.Stop.map(({ hooks }) => hooks[0])).toMatchObject([
    { command: 'mine' },
    {},
    { asyncRewake: true },
  ]);
  expect(
    settings.permissions.allow.filter((rule) => !/^(mcp__heed__\w+|Bash\(heed (watch|wait):\*\))$/.test(rule)),
  ).toEqual(['Read']);
  expect(connected['.cursor/mcp.json']).toContain('// mine');
  expect(JSON.stringify(connected)).not.toContain(agent_token);
});

it('is reverted byte for byte by heed disconnect', async () => {
  const { run, project } = await createFixtureWithUserFiles();
  const before = readDirectoryTree(project);
  await run(['connect']);
  await run(['disconnect']);
  expect(readDirectoryTree(project)).toEqual(before);
});

it('preserves entries that the user added after connecting', async () => {
  const { run, project } = await createInProcessCliFixture();
  const path = join(project, '.codex/hooks.json');
  await run(['connect', 'codex']);
  const { hooks } = JSON.parse(readFileSync(path, 'utf8'));
  hooks.Stop[0].hooks.push({ command: 'mine' });
  writeTestFile(path, JSON.stringify({ hooks }));
  await run(['disconnect', 'codex']);
  expect(JSON.parse(readFileSync(path, 'utf8'))).toEqual({ hooks: { Stop: [{ hooks: [{ command: 'mine' }] }] } });
});

it('refuses invalid JSON with its line number, and writes no other file', async () => {
  const { run, project } = await createInProcessCliFixture();
  const path = join(project, '.codex/hooks.json');
  writeTestFile(path, '{\n"hooks": ');
  expect((await run(['connect', 'codex'])).stderr).toContain('line 2');
  expect(readdirSync(join(project, '.codex'))).toEqual(['hooks.json']);
});

it('writes hooks that still run when the recorded Node executable no longer exists', async () => {
  const { run, project, home, env } = await createInProcessCliFixture();
  await run(['connect', 'cursor']);
  const launcherPath = join(home, 'bin/heed');
  writeTestFile(launcherPath, readFileSync(launcherPath, 'utf8').replace(/^node=.*/m, 'node=/gone'));
  const [{ command }] = JSON.parse(readFileSync(join(project, '.cursor/hooks.json'), 'utf8')).hooks.stop;
  expect(
    execFileSync('sh', ['-c', command], {
      cwd: project,
      env: { ...env, HEED_HOME: undefined },
      input: '{"conversation_id":"c"}',
      encoding: 'utf8',
    }),
  ).toBe('{}\n');
});

async function listDoctorFaults({ json }, options) {
  const { checks } = await json(['doctor'], options);
  return checks.filter(({ state }) => state === 'fault').map(({ detail }) => detail);
}

it('heed doctor prints the repair command for a missing harness file', async () => {
  const heed = await createInProcessCliFixture();
  await heed.run(['connect', 'claude-code']);
  expect(await listDoctorFaults(heed)).toEqual([]);
  rmSync(join(heed.project, '.mcp.json'));
  expect(await listDoctorFaults(heed)).toEqual([expect.stringContaining('Run: heed connect claude-code')]);
});

it('heed doctor reports a home that is not writable', async () => {
  const heed = await createInProcessCliFixture();
  const regularFile = writeTestFile(join(heed.baseDirectory, 'file'));
  const [firstFault] = await listDoctorFaults(heed, { env: { HEED_HOME: join(regularFile, 'home') } });
  expect(firstFault).toMatch(/home cannot be written.*MCP tools/);
});

it("preserves the user's fields in Heed's entry", async () => {
  const { run, project } = await createInProcessCliFixture();
  const mcpConfigPath = writeTestFile(
    join(project, '.mcp.json'),
    '{"mcpServers": {"heed": {"command": "x", "env": {"A": "b"}}}}',
  );
  await run(['connect', 'claude-code', '--yes']);
  expect(JSON.parse(readFileSync(mcpConfigPath, 'utf8')).mcpServers.heed.env).toEqual({ A: 'b' });
});

it('refuses TOML that an edit would corrupt', async () => {
  const { run, project } = await createInProcessCliFixture();
  for (const text of ['[mcp_servers]\nheed = { command = "x" }\n', '# heed:begin\n[mcp_servers.mine]\n# heed:end\n']) {
    const tomlPath = writeTestFile(join(project, '.codex/config.toml'), text);
    expect((await run(['connect', 'codex', '--yes'])).status).toBe(1);
    expect(readFileSync(tomlPath, 'utf8')).toEqual(text);
  }
});

describe('the files that 0.1.0 wrote', () => {
  async function createReleasedFixture() {
    const heed = await createInProcessCliFixture(({ project }) => createTestRepo(project));
    writeOriginalFiles(heed.project);
    const originalTree = readDirectoryTree(heed.project);
    writeReleasedFiles(heed.home, heed.project);
    return { ...heed, originalTree };
  }

  it('are updated to what this version writes', async () => {
    const { run, project } = await createReleasedFixture();
    const readParsedTree = () =>
      Object.entries(readDirectoryTree(project)).map(([name, text]) => [
        name,
        name.endsWith('.json') ? getJsonValue(text, []) : text,
      ]);
    const releasedTree = readParsedTree();
    await run(['connect']);
    const updatedTree = readParsedTree();
    await run(['disconnect']);
    await run(['connect']);
    expect(updatedTree).toEqual(readParsedTree());
    expect(updatedTree).not.toEqual(releasedTree);
  });

  it("retain the bytes of Codex's hook file, so that its hooks stay trusted", async () => {
    const { json } = await createReleasedFixture();
    expect((await json(['connect', 'codex'])).harnesses[0].files).toEqual([
      '.codex/config.toml',
      '.agents/skills/heed/SKILL.md',
    ]);
  });

  it.for([[], ['connect']].map((commands) => ({ commands })))(
    'are reverted byte for byte by heed disconnect, after $commands',
    async ({ commands }) => {
      const { run, project, originalTree } = await createReleasedFixture();
      for (const command of commands) await run([command]);
      await run(['disconnect']);
      expect(readDirectoryTree(project)).toEqual(originalTree);
    },
  );

  it("retain only the user's entries after an update and a disconnect with no undo records", async () => {
    const { run, project, home, originalTree } = await createReleasedFixture();
    rmSync(join(home, 'connected'), { recursive: true });
    await run(['connect']);
    await run(['disconnect']);
    const tree = readDirectoryTree(project);
    for (const name of ['.claude/settings.local.json', '.codex/hooks.json', '.cursor/hooks.json', '.cursor/mcp.json'])
      expect(getJsonValue(tree[name], [])).toEqual(getJsonValue(originalTree[name], []));
    expect(tree['.codex/config.toml'] + tree['.mcp.json']).not.toContain('heed');
  });

  it('are reported by heed doctor as out of date until they are updated', async () => {
    const { run, json } = await createReleasedFixture();
    const listOutdated = async () =>
      (await json(['doctor'])).checks.flatMap(({ name, state, detail }) =>
        detail.includes('out of date') ? `${state} ${name}` : [],
      );
    expect(await listOutdated()).toEqual([
      'note claude-code',
      'note claude-code',
      'note codex',
      'note cursor',
      'note launcher',
    ]);
    await run(['connect']);
    expect(await listOutdated()).toEqual([]);
  });
});
