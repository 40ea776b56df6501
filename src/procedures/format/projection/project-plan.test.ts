import { existsSync, globSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import * as fc from 'fast-check';
import { format } from 'prettier';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
// Two bundles, and the files that 0.1.0 projected from them.
import releasedFiles from '../../../../test/homes/0.1.0-projected.json' with { type: 'json' };
import { buildBundle, buildStep } from '../../../../test/support/bundles.ts';
import { createTempDirectory, writeTestFile } from '../../../../test/support/files.ts';
import { readBundleSources } from '../shared-directory.ts';
import { validateBundle } from '../validate.ts';
import { createContentComparer } from './generated-text.ts';
import { applyFilePlan } from './plan.ts';
import { planProject } from './project-plan.ts';
import { renderProjection, toSkillName } from './render.ts';

const SKILL_DIRECTORY = '.claude/skills/release';
const PRETTIER_OPTIONS = [
  { singleQuote: true, proseWrap: 'always', printWidth: 40 },
  { useTabs: true, tabWidth: 4, proseWrap: 'never', semi: false },
];

const RUNBOOK = `Setup
=====

Read *all* of the __notes__ in the [wiki][w], which say why 2 * 3 and snake_case matter
to the release. 日本語の文章はとても長いので、フォーマッターは途中で改行することがあります。

* Run \`make  all\`
    1) one
    1) two

|a|b|
|-|-|
|1|2|

\`\`\`js
const config = {"name": 'a', ratio: .50, run: x => x + 1}
\`\`\`

\`\`\`yaml
jobs:
    test: {run: 'make'}   # comment
    lint: null
\`\`\`

\`\`\`sh
rm -r "a b"
\`\`\`

[w]: https://example.org/wiki`;

const buildRunbook = (flow = {}) =>
  buildBundle({ summary: 'Put a "version" out, with a summary that is longer than a line.', ...flow }, [
    buildStep('Prepare', { instruction: RUNBOOK, boundaries: ['Never push'] }),
    buildStep('Deliver', { instruction: "Run `awk '{print $1}'`." }),
  ]);

function createProjectFixture() {
  const root = createTempDirectory();
  const planFiles = (bundles) =>
    planProject({
      root,
      bundles,
      targets: ['.claude/skills', '.cursor/rules', 'AGENTS.md'],
      shouldSkipProcedure: () => false,
      shouldSkipUserFiles: true,
    });
  const getStates = (bundles) =>
    Object.fromEntries(planFiles(bundles).map(({ path, state }) => [relative(root, path), state]));
  return {
    root,
    planFiles,
    getStates,
    listStates: (bundles) => [...new Set(Object.values(getStates(bundles)))],
    projectBundles: (bundles) => planFiles(bundles).forEach(applyFilePlan),
    editFile: (file, from, to) =>
      writeTestFile(join(root, file), readFileSync(join(root, file), 'utf8').replace(from, to)),
    async formatFiles(options) {
      for (const file of globSync(['*.md', '.claude/**/*.md', '.cursor/**/*.mdc'], { cwd: root })) {
        const path = join(root, file);
        writeTestFile(path, await format(readFileSync(path, 'utf8'), { parser: 'markdown', ...options }));
      }
    },
  };
}

describe.for(PRETTIER_OPTIONS)('after Prettier with %j', (options) => {
  it('files are clean, and a later version replaces or removes them', async () => {
    const { projectBundles, formatFiles, listStates } = createProjectFixture();
    projectBundles([buildRunbook()]);
    await formatFiles(options);
    expect(listStates([buildRunbook()])).toEqual(['clean']);
    expect(listStates([buildRunbook({ version: '1.0.1', title: 'Other' })])).toEqual(['stale']);
    expect(listStates([])).toEqual(['leftover']);
  });

  it('an agent bundle is unedited', async () => {
    const text = await format(renderProjection(buildRunbook(), 'agent_bundle').text, { parser: 'json', ...options });
    expect(createContentComparer().isUnedited(text)).toBe(true);
    expect(createContentComparer().isUnedited(text.replace('Never', 'Always'))).toBe(false);
  });

  it('the files of 0.1.0 are stale, unless they were edited', async () => {
    const { root, formatFiles, listStates, getStates, editFile } = createProjectFixture();
    for (const [file, text] of Object.entries(releasedFiles)) writeTestFile(join(root, file), text);
    const bundles = readBundleSources(join(root, '.heed/flows')).map(({ text }) => validateBundle(parse(text), 0));
    const expectedStates = getStates(bundles);
    expect(listStates(bundles)).toEqual(['stale', 'missing']);
    await formatFiles(options);
    expect(getStates(bundles)).toEqual(expectedStates);
    expect(getStates([])).toMatchObject({ '.claude/skills/tidy/SKILL.md': 'leftover', 'AGENTS.md': 'leftover' });
    const editedFiles = ['.claude/skills/deploy/SKILL.md', 'AGENTS.md'];
    for (const file of editedFiles) editFile(file, 'production', 'staging');
    expect(editedFiles.map((file) => getStates(bundles)[file])).toEqual(['edited', 'edited']);
  });
});

it.each([
  ['a word', 'notes', 'docs'],
  ['emphasis', '*all*', 'all'],
  ['a link', 'example.org', 'example.com'],
  ['the description', 'description: "Release', 'description: "Ship'],
  ['a heading level', '## 2.', '### 2.'],
  ['the quoting of a command', '"a b"', 'a b'],
  ['an operator in JavaScript', 'x + 1', 'x - 1'],
  ['the indentation of YAML', '    lint', 'lint'],
  ['a comment in YAML', '# comment', '# note'],
  ['an added comment', /$/, '<!-- mine -->\n'],
])('detects an edit of %s', (_subject, from, to) => {
  const { text } = renderProjection(buildRunbook(), 'cursor_skill');
  expect(createContentComparer().isUnedited(text.replace(from, to))).toBe(false);
});

describe("a skill's companion file", () => {
  const companionFile = `${SKILL_DIRECTORY}/step-2.md`;

  it('is checked, and removed when it is no longer needed', () => {
    const { root, projectBundles, getStates } = createProjectFixture();
    projectBundles([buildRunbook()]);
    rmSync(join(root, companionFile));
    expect(getStates([buildRunbook()])[companionFile]).toBe('missing');
    projectBundles([buildRunbook()]);
    expect(getStates([buildBundle()])[companionFile]).toBe('leftover');
    projectBundles([]);
    expect(existsSync(join(root, SKILL_DIRECTORY))).toBe(false);
  });

  it.each(['SKILL.md', 'step-2.md'])('is retained if %s was edited', (name) => {
    const { root, projectBundles, editFile } = createProjectFixture();
    projectBundles([buildRunbook()]);
    editFile(`${SKILL_DIRECTORY}/${name}`, /$/, 'mine');
    projectBundles([buildBundle()]);
    projectBundles([]);
    expect(readFileSync(join(root, companionFile), 'utf8')).toContain('awk');
  });

  it("is not written beside a user's skill", () => {
    const { root, projectBundles } = createProjectFixture();
    writeTestFile(join(root, SKILL_DIRECTORY, 'SKILL.md'), 'mine');
    projectBundles([buildRunbook()]);
    expect(readdirSync(join(root, SKILL_DIRECTORY))).toEqual(['SKILL.md']);
  });
});

it('lists the fields that the index drops', () => {
  const { dropped_fields } = createProjectFixture().planFiles([buildRunbook()]).at(-1).fidelity;
  expect(dropped_fields).toEqual(expect.arrayContaining(['flow.version', 'instruction', 'boundaries', 'verification']));
  expect(dropped_fields).not.toContain('flow.summary');
});

it('rejects two ids that map to the same skill name', () => {
  const bundles = ['flow_a__b', `flow_${toSkillName('flow_a__b').replaceAll('-', '_')}`].map((flow_id) =>
    buildBundle({ flow_id }),
  );
  expect(() => createProjectFixture().planFiles(bundles)).toThrow('would both be written');
});

describe('simple Markdown', () => {
  const buildSimpleBundle = (instruction) =>
    buildBundle({}, [buildStep('Prepare', { instruction, boundaries: ['Never push', 'Run `make -j 2` (once)'] })]);
  const INSTRUCTION = 'Read the "change_log" first, and then run `git log --format=%s *.md` in the top directory.';

  it.for(PRETTIER_OPTIONS)('has no content hash, and is recognized after Prettier with %j', async (options) => {
    const { root, projectBundles, formatFiles, listStates, getStates, editFile } = createProjectFixture();
    const skillFile = `${SKILL_DIRECTORY}/SKILL.md`;
    projectBundles([buildSimpleBundle(INSTRUCTION)]);
    expect(readFileSync(join(root, skillFile), 'utf8')).not.toContain(' content:');
    await formatFiles(options);
    expect(listStates([buildSimpleBundle(INSTRUCTION)])).toEqual(['clean']);
    expect(listStates([])).toEqual(['leftover']);
    editFile(skillFile, 'first', '_first_');
    expect(getStates([])[skillFile]).toBe('edited');
  });

  it('is recognized in any style, whatever its text', async () => {
    const fragments = ['a', 'B c', ' ', '\n', '\n\n', '- ', '  - ', '1. ', '### ', '`', '`d e`', '_', '**', ':', '-'];
    const restyle = (text) =>
      text
        .replace(/^( *)- \*\*(.*?)\*\*/gm, '\n$1- __$2__')
        .replace(/^# (.*)/m, '$1\n===')
        .replace('"1.0.0"', '1.0.0');
    let simpleCount = 0;
    const assertRecognized = (parts) => {
      const { text } = renderProjection(buildSimpleBundle(`A${parts.join('')}z`), 'cursor_skill');
      if (text.includes(' content:')) return;
      simpleCount++;
      expect(createContentComparer().isUnedited(restyle(text))).toBe(true);
      expect(createContentComparer().isUnedited(restyle(text).replace('Never', 'Always'))).toBe(false);
    };
    const partsArbitrary = fc.array(fc.constantFrom(...fragments), { maxLength: 5 });
    await fc.assert(fc.property(partsArbitrary, assertRecognized), { seed: 7, numRuns: 150 });
    expect(simpleCount).toBeGreaterThan(30);
  });
});
