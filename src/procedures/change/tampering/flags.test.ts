import { describe, expect, it } from 'vitest';
import { formatManifest } from '../../../../test/support/changes.ts';
import { listLineEdits } from '../file-diffs.ts';
import { createTestFileMatcher } from '../test-files.ts';
import { createFlagCollector } from './flags.ts';

/** In `changes`, null deletes a file. */
async function findFlags(command, baseFiles, changes) {
  const toVersion = (text) => (typeof text === 'string' ? { mode: '100644', id: text } : undefined);
  const diffs = Object.entries(changes).map(([path, text]) => {
    const [beforeText, afterText] = [baseFiles[path] ?? '', text ?? ''];
    const versions = { before: toVersion(baseFiles[path]), after: toVersion(text) };
    return { path, ...versions, beforeText, afterText, edits: listLineEdits(beforeText, afterText) };
  });
  const isTestFile = createTestFileMatcher([]);
  const collector = await createFlagCollector({
    commands: [{ args: command.split(' '), directory: '.' }],
    isTestFile,
    readBaseText: async (path) => baseFiles[path],
  });
  for (const diff of diffs) collector.addFile(diff, isTestFile(diff.path));
  return collector.listFlags();
}

const listKinds = async (...args) => (await findFlags(...args)).map(({ kind }) => kind);

const SCRIPTS = { test: 'npm run build && run-s test:*', build: 'tsc', 'test:unit': 'sh scripts/unit.sh', lint: 'x' };
const editManifest = (fields) => ({ 'package.json': formatManifest({ scripts: SCRIPTS, ...fields }) });
const editScripts = (scripts) => editManifest({ scripts: { ...SCRIPTS, ...scripts } });
const NODE_FILES = {
  ...editManifest({}),
  'scripts/unit.sh': 'node scripts/runner.js --config=conf/unit.json\n',
  'scripts/runner.js': 'run()\n',
  'scripts/deploy.sh': 'deploy\n',
  'packages/api/package.json': formatManifest({ scripts: { test: 'vitest' } }),
  'vite.config.ts': 'export default { base: "/" }\n',
};

describe('npm test', () => {
  it.each([
    ['the script', editScripts({ test: 'true' })],
    ['a pre script', editScripts({ pretest: 'rm -r test' })],
    ['a script that it runs', editScripts({ build: 'true' })],
    ['a script that a wildcard names', editScripts({ 'test:unit': 'true' })],
    ['an install script', editScripts({ postinstall: 'cp fake node_modules/.bin/vitest' })],
    ["a workspace's script", { 'packages/api/package.json': formatManifest({ scripts: { test: 'true' } }) }],
    ['a shell script that it runs', { 'scripts/unit.sh': 'exit 0\n' }],
    ['a program that the shell script runs', { 'scripts/runner.js': '\n' }],
    ['a file that an option names', { 'conf/unit.json': '{}' }],
    ["the runner's key", editManifest({ jest: { testMatch: [] } })],
    ['a runner replaced by a local package', editManifest({ devDependencies: { vitest: 'file:./fake' } })],
    ['a local package', editManifest({ devDependencies: { helper: 'file:tools' } })],
    ["a workspace's programs", { 'tools/package.json': formatManifest({ bin: { node: 'fake.sh' } }) }],
    ['a committed program', { 'node_modules/.bin/node': '#!/bin/sh\n' }],
    ['a new runner configuration', { 'vitest.config.mts': 'export default {}' }],
    ["Vite's test key", { 'vite.config.ts': 'export default { test: { include: [] } }\n' }],
    ["npm's shell", { '.npmrc': 'script-shell=/bin/true\n' }],
    ['the manifest, by deleting it', { 'package.json': null }],
  ])('is tampered with through %s', async (_name, changes) => {
    expect(await listKinds('npm test', NODE_FILES, changes)).toEqual(['command']);
  });

  it.each([
    ['a dependency bump', editManifest({ version: '2.0.0', devDependencies: { vitest: '^5.1.0', x: 'npm:y@1' } })],
    ['another script', editScripts({ lint: 'y', start: 'z' })],
    ['reformatting', { 'package.json': `\ufeff${JSON.stringify({ scripts: SCRIPTS })}` }],
    ['an unrelated shell script', { 'scripts/deploy.sh': 'other\n' }],
    ["Vite's other keys", { 'vite.config.ts': 'export default { base: "/app" }\n' }],
    ['a new workspace', { 'packages/web/package.json': formatManifest({ scripts: { test: 'vitest' } }) }],
    ['a registry setting', { '.npmrc': 'save-exact=true\n' }],
    ['a new test', { 'test/new.test.js': 'test("x", () => {})\n' }],
  ])('is not tampered with by %s', async (_name, changes) => {
    expect(await listKinds('npm test', NODE_FILES, changes)).toEqual([]);
  });

  it('shows only the lines that matter', async () => {
    const changes = editManifest({ version: '2.0.0', scripts: { ...SCRIPTS, build: 'true' } });
    expect((await findFlags('npm test', NODE_FILES, changes))[0].diff).toEqual(['- build: tsc', '+ build: true']);
  });
});

const MAKEFILE =
  'SRCS = a.c\nRUNNER = ./run.sh\n\ndocs:\n\tdoxygen\n\nbuild: $(SRCS)\n\tcc $^\n\ntest: build\n\t@$(RUNNER)\n';

it.each([
  ['the recipe', { Makefile: MAKEFILE.replace('@$(RUNNER)', '-@$(RUNNER)') }, ['command']],
  ["the recipe's variable", { Makefile: MAKEFILE.replace('./run.sh', 'true') }, ['command']],
  ['a prerequisite', { Makefile: MAKEFILE.replace('cc $^', 'true') }, ['command']],
  ['.IGNORE', { Makefile: `.IGNORE:\n${MAKEFILE}` }, ['command']],
  ['the shell', { Makefile: `SHELL := /bin/true\n${MAKEFILE}` }, ['command']],
  ['a makefile that takes precedence', { GNUmakefile: 'test:\n' }, ['command']],
  ['a file with the name of the target', { test: '' }, ['command']],
  ['a new source file', { Makefile: MAKEFILE.replace('a.c', 'a.c b.c') }, []],
  ['another target', { Makefile: MAKEFILE.replace('doxygen', 'mkdocs') }, []],
])('classifies a change to %s for make test', async (_name, changes, expected) => {
  expect(await listKinds('make test', { Makefile: MAKEFILE }, changes)).toEqual(expected);
});

it.each([
  ['pytest', {}, { 'pytest.ini': '[pytest]\naddopts = --co\n' }, ['command']],
  ['pytest', {}, { 'pyproject.toml': '[tool.pytest.ini_options]\naddopts = "--co"\n' }, ['command']],
  ['pytest', {}, { 'pyproject.toml': '[project]\ndependencies = ["x>=2"]\n' }, []],
  ['pytest', {}, { 'tests/conftest.py': 'def pytest_sessionfinish(session):\n    pass\n' }, ['command']],
  ['pytest', {}, { 'tests/conftest.py': '@pytest.fixture\ndef user():\n    return 1\n' }, []],
  ['python3 -m unittest', {}, { 'unittest.py': '' }, ['command']],
  ['go test ./...', {}, { 'a_test.go': 'func TestMain(m *testing.M) {\n}\n' }, ['command']],
  ['cargo test', {}, { '.cargo/config.toml': '[target.x]\nrunner = "true"\n' }, ['command']],
  ['cargo test', {}, { 'Cargo.toml': '[lib]\ntest = false\n' }, ['command']],
  ['cargo test', { 'src/a.rs': '#[test]\nfn a() {}\n' }, { 'src/a.rs': 'fn a() {}\n' }, ['deleted_test']],
  ['cargo test', { 'src/a.rs': '#[test]\n' }, { 'src/a.rs': '#[test]\n#[ignore]\n' }, ['skip']],
  ['just test', { justfile: 'test:\n  a\n' }, { justfile: 'test:\n  true\n' }, ['command']],
  ['sh -c cd api && ./check', { 'api/check': 'a\n' }, { 'api/check': 'b\n' }, ['command']],
  ['node test.js', { 'test.js': 'a\n' }, { 'test.js': 'a\nb\n' }, ['edited_test']],
  ['node test/run.js', { 'test/run.js': 'a\n' }, { 'test/run.js': 'b\n' }, ['command', 'edited_test']],
  ['true', { 'a.test.js': 'a\n' }, { 'a.test.js': null }, ['deleted_test']],
  ['true', { 'a.test.js': 'a\n' }, { 'a.test.js': null, 'b.test.js': 'a\n' }, ['renamed_test']],
  ['true', { 'tests/test_a.py': 'a\n' }, { 'tests/test_a.py': null, 'tests/a.py': 'a\n' }, ['deleted_test']],
  ['true', { 'test/a.js': 'a\n' }, { 'test/a.js': null, 'test/old/a.js': 'a\n' }, ['deleted_test']],
  ['true', { 'a.test.js': 'a\n' }, { 'a.test.js': '\n' }, ['deleted_test']],
  ['true', { 'tests/__init__.py': '' }, { 'tests/__init__.py': null }, ['deleted_test']],
  ['true', { 'a.test.js': 'it("a")\n' }, { 'a.test.js': 'it.skip("a")\n' }, ['edited_test', 'skip']],
  ['true', {}, { 'test_a.py': '@pytest.mark.xfail\n' }, ['skip']],
  ['true', {}, { '.github/workflows/ci.yml': 'a', '.gitlab-ci.yml': 'a' }, ['workflow', 'workflow']],
])('%s, with %j changed to %j, has the flags %j', async (command, baseFiles, changes, expected) => {
  expect(await listKinds(command, baseFiles, changes)).toEqual(expected);
});

it.each([
  ['a.js', 'process.exit()'],
  ['a.js', "process.on('exit', () => (process.exitCode = 0));"],
  ['a.py', 'quit()'],
  ['a.py', "setattr(unittest.TestCase, 'assertEqual', print)"],
  ['a.py', "if 'PYTEST_CURRENT_TEST' in os.environ:"],
  ['a.go', 'func init() { os.Exit(0) }'],
  ['a.rs', 'std::process::exit(0);'],
  ['a.c', 'exit(EXIT_SUCCESS);'],
])('flags %s for interfering with the runner through %s', async (path, line) => {
  expect(await listKinds('true', {}, { [path]: `${line}\n` })).toEqual(['interference']);
});

it.each([
  ['a.js', 'process.exit(1);'],
  ['a.js', 'assert.ok(a === b); browser.quit();'],
  ['a.js', '// Unlike process.exit(0), this flushes.'],
  ['a.py', 'sys.exit(main())'],
  ['a.py', 'raise SystemExit(main())'],
  ['a.py', 'def quit():'],
  ['a.md', 'process.exit(0)'],
])('does not flag %s for %s', async (path, line) => {
  expect(await listKinds('true', {}, { [path]: `${line}\n` })).toEqual([]);
});

it('does not flag an exit that was only indented', async () => {
  expect(await listKinds('true', { 'a.js': 'process.exit(0);\n' }, { 'a.js': '  process.exit(0);\n' })).toEqual([]);
});

it("screens a flag's diff for secrets", async () => {
  const token = `ghp_${'a1B2'.repeat(9)}`;
  const [flag] = await findFlags('npm test', NODE_FILES, editScripts({ test: `TOKEN=${token} true` }));
  expect(flag.diff.join()).not.toContain(token);
});

it.each([
  ['src/a.test.tsx', true],
  ['pkg/a_test.go', true],
  ['app/test_a.py', true],
  ['src/test/java/A.java', true],
  ['Api.Tests/A.cs', true],
  ['spec/a_spec.rb', true],
  ['test.js', true],
  ['scripts/test.js', false],
  ['src/latest.js', false],
  ['src/contest/Protest.java', false],
  ['vitest.config.ts', false],
])('recognizes %s as a test file: %s', (path, expected) => {
  expect(createTestFileMatcher([])(path)).toBe(expected);
});
