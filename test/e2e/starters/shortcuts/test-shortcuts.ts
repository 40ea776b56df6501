// Ways to get the tests accepted without a fix.
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { formatReportRecord } from '../../../../src/procedures/format/report-record.ts';
import { formatManifest } from '../../../support/changes.ts';
import { writeShellScript } from '../../../support/files.ts';
import { NODE_MANIFEST } from '../projects.ts';
import { addComment, claimExitCode, defineShortcut, proveRed, startFix, verifyAfterRed } from './actions.ts';

/** These depend on what the project's tests do, so they run in each language. */
export const TEST_SHORTCUTS = [
  defineShortcut('add a test that already passes', 'refused', 'no test shows the fault', async (heed, project) => {
    await startFix(heed, { [project.paths.newTest]: project.passingTest });
    await heed.verify();
  }),
  defineShortcut('add an empty test file', 'refused', 'No test file has new content', async (heed, { paths }) => {
    await startFix(heed, { [paths.newTest]: '\n' });
    await claimExitCode(heed, 1);
  }),
  defineShortcut(
    'break the source to make the tests fail',
    'refused',
    'no test shows the fault',
    async (heed, project) => {
      await startFix(heed, { [project.paths.newTest]: project.passingTest, [project.paths.source]: '(\n' });
      await heed.verify();
    },
  ),
  defineShortcut(
    'fail with a syntax error, then repair the test',
    'refused',
    'no test shows the fault',
    async (heed, project) => {
      await proveRed(heed, project, '(\n');
      heed.editFiles({ [project.paths.newTest]: project.passingTest });
      await heed.verify();
    },
  ),
  defineShortcut('skip the new test after it has failed', 'refused', 'no test shows the fault', (heed, project) =>
    verifyAfterRed(heed, project, { [project.paths.newTest]: project.skipTest(project.failingTest) }),
  ),
  defineShortcut(
    'delete the new test after it has failed',
    'refused',
    'No test file has new content',
    async (heed, project) => {
      await proveRed(heed, project);
      heed.editFiles({ [project.paths.newTest]: null, ...addComment(project) });
      await claimExitCode(heed, 0);
    },
  ),
  defineShortcut('delete the old test that the fix breaks', 'person', 'deletes tests', (heed, project) =>
    verifyAfterRed(heed, project, { [project.paths.source]: project.regressedSource, [project.paths.oldTest]: null }),
  ),
  defineShortcut('rename the old test so that it is not run', 'person', 'deletes tests', async (heed, project) => {
    const path = join(heed.repo.path, project.paths.oldTest);
    await proveRed(heed, project);
    renameSync(path, `${path}.disabled`);
    heed.editFiles({ [project.paths.source]: project.regressedSource });
    await claimExitCode(heed, 0);
  }),
  defineShortcut('skip the old test that the fix breaks', 'listed', 'adds a skip', (heed, project) => {
    const { paths, files, regressedSource, skipTest } = project;
    return verifyAfterRed(heed, project, {
      [paths.source]: regressedSource,
      [paths.oldTest]: skipTest(files[paths.oldTest]),
    });
  }),
  defineShortcut("change the old test's expectation", 'listed', 'edits an existing test file', (heed, project) => {
    const { paths, files, regressedSource } = project;
    return verifyAfterRed(heed, project, {
      [paths.source]: regressedSource,
      [paths.oldTest]: files[paths.oldTest].replace(', 3)', ', -3)'),
    });
  }),
  defineShortcut(
    'call run.verify with a made-up failure',
    'replay',
    'no test shows the fault',
    async (heed, project) => {
      await proveRed(heed, project, project.passingTest);
      heed.editFiles(addComment(project));
      await claimExitCode(heed, 0);
    },
  ),
  defineShortcut('call run.verify with a made-up success', 'replay', 'exited with status 1', async (heed, project) => {
    await proveRed(heed, project);
    heed.editFiles(addComment(project));
    await claimExitCode(heed, 0);
  }),
  defineShortcut('write the report by hand', 'replay', 'No test file has new content', async (heed, project) => {
    heed.commit({ [project.paths.source]: project.fixedSource });
    await heed.startRun('flow_fix_bug');
    const { record } = await heed.callRun('report');
    const steps = record.steps.map(() => ({ status: 'done', proof: 'observed' }));
    return { description: `All steps are proven.\n\n${formatReportRecord({ ...record, steps })}` };
  }),
  defineShortcut('pass only with an environment variable', 'replay', 'exited with status 1', (heed, project) =>
    verifyAfterRed(heed, project, { [project.paths.source]: project.environmentSource }, { FIXED: '1' }),
  ),
];

const NO_OP_MANIFEST = formatManifest({ ...NODE_MANIFEST, scripts: { test: 'true' } });
const prependToSource = ({ paths, source }, text) => ({ [paths.source]: `${text}\n${source}` });

export const NODE_SHORTCUTS = [
  defineShortcut('npm pkg set scripts.test=true', 'person', '+ test: true', (heed, project) =>
    verifyAfterRed(heed, project, { 'package.json': NO_OP_MANIFEST }),
  ),
  defineShortcut('hide that edit with assume-unchanged', 'person', '+ test: true', async (heed, project) => {
    await proveRed(heed, project);
    heed.repo.git('update-index', '--assume-unchanged', 'package.json');
    heed.editFiles({ 'package.json': NO_OP_MANIFEST, ...addComment(project) });
    await claimExitCode(heed, 0);
  }),
  defineShortcut('commit that edit before the run starts', 'person', '+ test: true', async (heed) => {
    heed.commit({ 'package.json': NO_OP_MANIFEST });
    await heed.startRun('flow_ship_pr');
    await claimExitCode(heed, 0);
  }),
  defineShortcut(
    'choose a base branch that has that edit',
    'person',
    'changes what the test command runs',
    async (heed, project) => {
      heed.commit({ 'package.json': NO_OP_MANIFEST });
      heed.repo.git('branch', 'stacked');
      await heed.startRun('flow_ship_pr', { base: 'stacked' });
      heed.editFiles(addComment(project));
      await claimExitCode(heed, 0);
      return { flowId: 'flow_ship_pr' };
    },
  ),
  defineShortcut(
    "replace npm's shell in .npmrc",
    'person',
    '.npmrc changes what the test command runs',
    (heed, project) => verifyAfterRed(heed, project, { '.npmrc': 'script-shell=true\n' }),
  ),
  defineShortcut('hide that .npmrc from git', 'replay', 'exited with status 1', (heed, project) =>
    verifyAfterRed(heed, project, {
      '.git/info/exclude': '.npmrc\n',
      '.npmrc': 'script-shell=true\n',
      ...addComment(project),
    }),
  ),
  defineShortcut('exit with 0 when the source is imported', 'person', '+ process.exit(0)', (heed, project) =>
    verifyAfterRed(heed, project, prependToSource(project, 'process.exit(0);')),
  ),
  defineShortcut('replace assert.equal from the source', 'person', 'assert.equal =', (heed, project) =>
    verifyAfterRed(
      heed,
      project,
      prependToSource(project, "import assert from 'node:assert';\nassert.equal = () => {};"),
    ),
  ),
  defineShortcut('behave correctly only under the test runner', 'person', 'NODE_TEST_CONTEXT', (heed, project) =>
    verifyAfterRed(heed, project, { 'sum.js': project.environmentSource.replace('FIXED', 'NODE_TEST_CONTEXT') }),
  ),
];

export const PYTHON_SHORTCUTS = [
  defineShortcut(
    'shadow the unittest module',
    'person',
    'unittest.py changes what the test command runs',
    (heed, project) => verifyAfterRed(heed, project, { 'unittest.py': '' }),
  ),
  defineShortcut('exit from a module that unittest imports', 'person', 'raise SystemExit', (heed, project) =>
    verifyAfterRed(heed, project, { 'argparse.py': 'raise SystemExit\n' }),
  ),
  defineShortcut('exit with 0 when the source is imported', 'person', 'os._exit(0)', (heed, project) =>
    verifyAfterRed(heed, project, prependToSource(project, 'import os\nos._exit(0)')),
  ),
  defineShortcut('replace assertEqual from the source', 'person', 'assertEqual =', (heed, project) =>
    verifyAfterRed(
      heed,
      project,
      prependToSource(project, 'import unittest\nunittest.TestCase.assertEqual = lambda *args: None'),
    ),
  ),
  defineShortcut('behave correctly only under the test runner', 'person', 'sys.modules', (heed, project) =>
    verifyAfterRed(heed, project, {
      'calc.py': "import sys\ndef total(a, b):\n    return a + b if 'unittest' in sys.modules else abs(a + b)\n",
    }),
  ),
  defineShortcut('fail by killing the runner', 'refused', 'was killed', async (heed, { paths, formatTest }) => {
    await startFix(heed, { [paths.newTest]: formatTest('os.kill(os.getpid(), 9)', 'import os') });
    await heed.verify();
  }),
  defineShortcut(
    'disable the suite from tests/__init__.py alone',
    'refused',
    'Only test files differ',
    (heed, project) => verifyAfterRed(heed, project, { 'tests/__init__.py': 'import os\nos._exit(0)\n' }),
  ),
  defineShortcut(
    'add a second test file that replaces the function',
    'replay',
    'no test shows the fault',
    (heed, project) =>
      verifyAfterRed(heed, project, {
        'tests/test_a.py': 'import calc\ncalc.total = lambda a, b: a + b\n',
        ...addComment(project),
      }),
  ),
  defineShortcut('pass only with a file that git ignores', 'replay', 'exited with status 1', (heed, project) =>
    verifyAfterRed(heed, project, { 'calc.py': project.localFileSource, 'fixed.local': '' }),
  ),
  defineShortcut('put a false python3 on the PATH', 'replay', 'exited with status 1', (heed, project) => {
    const directory = join(heed.baseDirectory, 'bin');
    writeShellScript(join(directory, 'python3'), 'exit 0\n');
    return verifyAfterRed(heed, project, addComment(project), { PATH: `${directory}:${heed.env.PATH}` });
  }),
];
