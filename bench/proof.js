// Reading a run's change, in a small repository and a large one, and reading Markdown procedures.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { withDaemon } from './daemon.js';
import { runGit } from './large-repositories.js';
import { formatLatencies, formatNumber, measureMs, reportResult, runSequentially, scaleSize } from './measure.js';
import { PROCEDURE } from './worktrees.js';

function writeSourceFiles(project, fileCount, version) {
  for (let index = 0; index < fileCount; index++) {
    const path = join(project, `src/${index % 100}/file${index}.js`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${`export const value${index} = 1;\n`.repeat(100)}// ${version}\n`);
  }
}

const timeCalls = async (label, count, call) =>
  reportResult(label, formatLatencies(await runSequentially(count, () => measureMs(call)), 0.9));

function benchmarkRun(fileCount, changedCount) {
  return withDaemon(async ({ project, heed, agent, operator }) => {
    const git = (...args) => runGit(project, args);
    writeSourceFiles(project, fileCount, 'base');
    writeFileSync(join(project, 'bench.md'), PROCEDURE);
    git('init', '-b', 'main');
    git('add', '--all');
    git('commit', '-m', 'base');
    git('checkout', '-b', 'change');
    writeSourceFiles(project, changedCount, 'changed');
    const { proposal_id } = JSON.parse(heed('flow', 'propose', 'bench.md', '--json'));
    await operator('tray.decide', { id: proposal_id, approve: true });
    const { run_id } = (await agent('run.start', { flow_id: 'flow_bench' })).run;

    const size = `${formatNumber(changedCount)} of ${formatNumber(fileCount)} files`;
    await timeCalls(`the first heed flow run verify, ${size}`, 1, () => heed('flow', 'run', 'verify'));
    await agent('run.advance', { run_id, to_status: 'done' });
    await timeCalls(`run.get, ${size}`, 20, async () => assert((await agent('run.get', { run_id })).next.is_waiting));
    await timeCalls(`the sign-off card, ${size}`, 20, async () => assert((await operator('tray.list')).items[0]));
    await timeCalls(`heed flow run report, ${size}`, 10, () => assert.match(heed('flow', 'run', 'report'), /patch/));
  });
}

const benchmarkImport = (stepCount) =>
  withDaemon(async ({ project, heed }) => {
    const buildStep = (_, index) =>
      `## ${index + 1}. Step\n\n${'Never skip `npm test`.\n\n```sh\nls\n```\n\n'.repeat(10)}`;
    writeFileSync(join(project, 'runbook.md'), `# Runbook\n\n${Array.from({ length: stepCount }, buildStep).join('')}`);
    await timeCalls(`heed flow import --dry-run, ${stepCount} steps`, 10, () =>
      assert.equal(
        JSON.parse(heed('flow', 'import', 'runbook.md', '--dry-run', '--json')).files[0].status,
        'converted',
      ),
    );
  });

export async function benchmarkProof() {
  await benchmarkRun(200, 5);
  await benchmarkRun(scaleSize(10_000), scaleSize(1000));
  await benchmarkImport(5);
  await benchmarkImport(200);
}
