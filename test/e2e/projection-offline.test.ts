import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { buildDraft } from '../support/bundles.ts';
import { createDirectory, writeTestFile } from '../support/files.ts';
import { createCliFixture } from '../support/cli-fixture.ts';

const SKILL_PATH = '.claude/skills/release/SKILL.md';
const writeBundle = (path, flow) => writeTestFile(path, stringify(buildDraft(flow)));
const encodeUtf16 = (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');

/** A project that has only bundle files, and therefore needs no daemon. */
function createOfflineFixture() {
  const heed = createCliFixture();
  const resolvePath = (path) => join(heed.project, path);
  const writeSourceBundle = (flow) => writeBundle(resolvePath('.heed/flows/release.yaml'), flow);
  const projectAll = (...flags) => heed.json(['flow', 'project', '--all', '--from', '.heed/flows', ...flags]);
  const getUncleanStates = async () =>
    Object.fromEntries(
      (await projectAll('--check')).files
        .filter(({ state }) => state !== 'clean')
        .map(({ path, state }) => [path, state]),
    );
  writeSourceBundle();
  return {
    ...heed,
    resolvePath,
    writeSourceBundle,
    projectAll,
    getUncleanStates,
    readProjectFile: (path, encoding = 'utf8') => readFileSync(resolvePath(path), encoding),
  };
}

describe('projecting from files', () => {
  it('distinguishes missing, clean, stale, edited and leftover files, and writes only what it reported', async () => {
    const { resolvePath, writeSourceBundle, projectAll, getUncleanStates, readProjectFile, daemon, run } =
      createOfflineFixture();
    createDirectory(resolvePath('.cursor'));
    const buildExpectedStates = (state) =>
      Object.fromEntries(
        ['.agents/skills/release/SKILL.md', SKILL_PATH, '.cursor/rules/release.mdc', 'AGENTS.md'].map((path) => [
          path,
          state,
        ]),
      );
    expect(await getUncleanStates()).toEqual(buildExpectedStates('missing'));
    await projectAll();
    expect(await getUncleanStates()).toEqual({});
    writeSourceBundle({ version: '1.0.1', title: 'Other' });
    expect(await getUncleanStates()).toEqual(buildExpectedStates('stale'));
    expect((await run(['flow', 'project', '--check', '--from', '.heed/flows'])).status).toBe(1);

    appendFileSync(resolvePath(SKILL_PATH), 'my note\n');
    rmSync(resolvePath('.heed/flows/release.yaml'));
    writeTestFile(resolvePath('.heed/flows/retired.txt'), 'flow_release\n');
    expect(await getUncleanStates()).toEqual({ ...buildExpectedStates('leftover'), [SKILL_PATH]: 'edited' });
    expect((await projectAll()).ok).toBe(false);
    expect(await getUncleanStates()).toEqual({ [SKILL_PATH]: 'edited' });
    expect(readdirSync(resolvePath('.agents/skills'))).toEqual([]);
    expect(existsSync(resolvePath('AGENTS.md'))).toBe(false);
    expect(daemon()).toBeUndefined();
    expect(readProjectFile(SKILL_PATH)).toContain('my note');
  });

  it("preserves the user's AGENTS.md, skills and edits, and follows no symbolic link out of the project", async () => {
    const { resolvePath, writeSourceBundle, projectAll, readProjectFile, baseDirectory } = createOfflineFixture();
    const userFiles = {
      'AGENTS.md': '# Mine\n\nBe kind.\n',
      '.claude/skills/other/SKILL.md': 'other',
      [SKILL_PATH]: 'my own release skill',
    };
    for (const [path, text] of Object.entries(userFiles)) writeTestFile(resolvePath(path), text);
    symlinkSync(createDirectory(baseDirectory, 'outside'), resolvePath('.agents'));
    expect((await projectAll()).files.map(({ state }) => state)).toEqual(['foreign', 'skipped', 'missing']);
    expect(readProjectFile('AGENTS.md')).toMatch(/^# Mine\n\nBe kind.\n\n<!-- heed:begin/);

    const projected = readProjectFile('AGENTS.md');
    writeTestFile(resolvePath('AGENTS.md'), projected.replace('Put a version out', 'My words'));
    writeSourceBundle({ title: 'Other' });
    await projectAll();
    expect(readProjectFile('AGENTS.md')).toContain('My words');
    writeTestFile(resolvePath('AGENTS.md'), projected);
    rmSync(resolvePath('.heed/flows/release.yaml'));
    writeTestFile(resolvePath('.heed/flows/retired.txt'), 'flow_release\n');
    await projectAll();
    expect(Object.keys(userFiles).map((path) => readProjectFile(path))).toEqual(Object.values(userFiles));
    expect(readdirSync(join(baseDirectory, 'outside'))).toEqual([]);
  });

  it('ignores a BOM and CRLF when comparing, and preserves the line endings and encoding of an updated file', async () => {
    const { resolvePath, writeSourceBundle, projectAll, getUncleanStates, readProjectFile } = createOfflineFixture();
    await projectAll();
    writeTestFile(resolvePath(SKILL_PATH), `\ufeff${readProjectFile(SKILL_PATH).replaceAll('\n', '\r\n')}`);
    writeTestFile(resolvePath('AGENTS.md'), encodeUtf16(`Café\n${String(readProjectFile('AGENTS.md'))}after\n`));
    expect(await getUncleanStates()).toEqual({});
    writeSourceBundle({ title: 'Other' });
    await projectAll();
    expect(readProjectFile(SKILL_PATH)).toMatch(/^---\r\n([^\n]*\r\n)+$/);
    expect(readProjectFile('AGENTS.md', 'utf16le')).toMatch(
      /^\ufeffCafé\r\n<!-- heed:begin[^<]*Other[^<]*\r\n<!-- heed:end -->\r\nafter\r\n$/,
    );
  });

  it("succeeds beside the user's own skill of a procedure's name, unless that target is requested", async () => {
    const { resolvePath, run, readProjectFile } = createOfflineFixture();
    const runProject = (...flags) => run(['flow', 'project', '--from', '.heed/flows', ...flags]);
    writeTestFile(resolvePath(SKILL_PATH), 'my own release skill');

    expect(await runProject('--all')).toMatchObject({
      status: 0,
      stdout: expect.stringContaining(`skipped       ${SKILL_PATH}: `),
    });
    expect((await runProject('--check')).status).toBe(0);
    expect((await runProject('flow_release', '--harness', 'skill', '--target', '.claude/skills')).stdout).toContain(
      "not Heed's",
    );
    expect(readProjectFile(SKILL_PATH)).toBe('my own release skill');
  });

  it('never creates a CLAUDE.md', async () => {
    const { resolvePath, projectAll, json } = createOfflineFixture();
    expect((await projectAll()).warnings).toEqual([]);
    const flags = ['--from', '.heed/flows', '--harness', 'cli_runbook', '--out', 'CLAUDE.md'];
    expect((await json(['flow', 'project', 'flow_release', ...flags])).code).toBe('state_conflict');
    expect(existsSync(resolvePath('CLAUDE.md'))).toBe(false);
  });

  it('warns when a harness will not read the index block', async () => {
    const { resolvePath, projectAll } = createOfflineFixture();
    expect((await projectAll()).warnings).toEqual([]);
    writeTestFile(resolvePath('AGENTS.md'), 'x'.repeat(32_500));
    writeTestFile(resolvePath('CLAUDE.md'), 'mine');
    expect((await projectAll()).warnings).toEqual([
      expect.stringContaining('32 KiB'),
      expect.stringContaining('@AGENTS.md'),
    ]);
    writeTestFile(resolvePath('CLAUDE.md'), 'mine\n@AGENTS.md\n');
    expect((await projectAll()).warnings).toHaveLength(1);
  });

  it.each([
    ['UTF-16 YAML', (draft) => encodeUtf16(stringify(draft))],
    [
      'JSON with a BOM, tabs and CRLF',
      (draft) => `\ufeff${JSON.stringify(draft, null, '\t').replaceAll('\n', '\r\n')}`,
    ],
  ])('reads %s like a clean file', async (_form, encode) => {
    const { resolvePath, writeSourceBundle, projectAll, getUncleanStates } = createOfflineFixture();
    const flow = { summary: 'Café\nand 日本' };
    writeSourceBundle(flow);
    await projectAll();
    writeTestFile(resolvePath('.heed/flows/release.yaml'), encode(buildDraft(flow)));
    expect(await getUncleanStates()).toEqual({});
  });

  it.each([
    [Buffer.from('flow:\n  title: Caf\xe9\n', 'latin1'), 'not UTF-8 text (line 2)'],
    ['flow:\n  title: a\n  title: b\n', 'unique (line 3)'],
    ['flow:\n  title: See issue #12\n', 'comment on line 2'],
    [stringify(buildDraft({ version: 1 })), 'my draft.yaml:4: flow.version'],
  ])('reports the cause and line number of an error (%#)', async (content, expectedMessage) => {
    const { resolvePath, run } = createOfflineFixture();
    writeTestFile(resolvePath('my draft.yaml'), content);
    expect(await run(['flow', 'validate', 'my draft.yaml'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(expectedMessage),
    });
  });
});

describe('the directory of --from', () => {
  it.each([
    ['is empty', (directory) => createDirectory(directory), 'has no bundle'],
    ['is a file', (directory) => writeTestFile(directory), 'has no bundle'],
    ['does not exist', () => {}, 'does not exist'],
    [
      'has only a personal procedure',
      (directory) => writeBundle(join(directory, 'a.yaml'), { scope: 'personal' }),
      'has no bundle',
    ],
    [
      'retires only other procedures',
      (directory) => writeTestFile(join(directory, 'retired.txt'), 'flow_x\n'),
      'has no bundle',
    ],
    [
      "has another project's procedures",
      (directory) => writeBundle(join(directory, 'a.yaml'), { flow_id: 'flow_other' }),
      "has none of this project's procedures",
    ],
    [
      'has only some of the shared procedures',
      (directory) => writeBundle(join(directory, 'a.yaml'), {}),
      'lacks flow_second',
    ],
  ])('is refused if it %s, and no file changes', async (_title, prepare, expectedMessage) => {
    const { resolvePath, projectAll, getUncleanStates, run } = createOfflineFixture();
    writeBundle(resolvePath('.heed/flows/second.yaml'), { flow_id: 'flow_second' });
    await projectAll();
    prepare(resolvePath('source'));

    const result = await run(['flow', 'project', '--all', '--from', 'source']);

    expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining(expectedMessage) });
    expect(await getUncleanStates()).toEqual({});
  });

  it('is refused if it is wrong for a project that has only an index', async () => {
    const { resolvePath, projectAll, readProjectFile, json } = createOfflineFixture();
    await projectAll('--target', 'AGENTS.md');
    writeBundle(resolvePath('source/a.yaml'), { flow_id: 'flow_other' });

    const reply = await json(['flow', 'project', '--from', 'source', '--target', 'AGENTS.md']);

    expect(reply.code).toBe('invalid_params');
    expect(readProjectFile('AGENTS.md')).toContain('flow_release');
  });

  it('may be any directory, from which removing one of several bundles removes its files', async () => {
    const { project, run } = createCliFixture();
    writeBundle(join(project, 'source/a.yaml'), { flow_id: 'flow_other' });
    const removedBundle = writeBundle(join(project, 'source/b.yaml'), {});
    await run(['flow', 'project', '--from', 'source']);
    rmSync(removedBundle);

    await run(['flow', 'project', '--from', 'source']);

    expect(readdirSync(join(project, '.claude/skills'))).toEqual(['other']);
  });
});
