// Checking a run's proof in large worktrees, beside `git status`, and the latency of other calls during hashing.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLI_PATH, withDaemon } from './daemon.js';
import { runHook, SESSION } from './hooks.js';
import { createDispatcher, createJsonClient } from './json-client.js';
import { getSourcePath, prepareRepository, runGit } from './large-repositories.js';
import {
  formatLatencies,
  formatNumber,
  measureMs,
  reportRatio,
  reportResult,
  runInterleaved,
  runSequentially,
  scaleSize,
} from './measure.js';

const TARGET = { atMost: 2 };
const LARGE_FILE_BYTES = 8 * 1024 ** 3;
/** Git rereads a file that was written in the same second as its index, which would slow `git status`. */
const GIT_RACY_WINDOW_MS = 1100;

export const PROCEDURE = `---
flow_id: flow_bench
scope: project
---

# Bench

## 1. Test

Proof: \`true\` passes

## 2. Review

Proof: a person signs

## 3. Commit

Proof: committed
`;

/** Calls `callback` with a run at its first step, in a repository of `fileCount` files of which five are edited. */
function withRun(fileCount, callback) {
  const project = prepareRepository(fileCount);
  return withDaemon(async ({ env, operator, operatorToken }) => {
    const runCommand = (args, overrides) =>
      execFileSync(process.execPath, [CLI_PATH, ...args], {
        cwd: project,
        env: { ...env, ...overrides },
        input: operatorToken,
        stdio: 'pipe',
        encoding: 'utf8',
      });
    const { agent_token } = JSON.parse(runCommand(['init', '--yes', '--json', '--token-stdin']));
    runCommand(['connect', 'claude-code']);
    writeFileSync(join(project, 'bench.md'), PROCEDURE);
    const { proposal_id } = JSON.parse(runCommand(['flow', 'propose', 'bench.md', '--json']));
    await operator('tray.decide', { id: proposal_id, approve: true });
    for (let index = 0; index < 5; index++) appendFileSync(join(project, getSourcePath(index)), '// changed\n');

    let dispatcher = createDispatcher();
    const agent = (name, input) => {
      const { url } = JSON.parse(readFileSync(join(env.HEED_HOME, 'daemon.json'), 'utf8'));
      return createJsonClient(`${url}/api/v1/ops/`, dispatcher, { authorization: `Bearer ${agent_token}` })(
        name,
        input,
      );
    };
    const { run_id } = (await agent('run.start', { flow_id: 'flow_bench', session: SESSION })).run;
    function restartDaemon(overrides) {
      void dispatcher.destroy();
      dispatcher = createDispatcher();
      runCommand(['stop']);
      // Any command that needs the daemon starts it. This one reads no run.
      runCommand(['inbox'], overrides);
    }
    await callback({ project, env, agent, run_id, runCommand, restartDaemon }).finally(() => dispatcher.destroy());
  });
}

/** Restarts the daemon with a `git` that logs each start, and returns the number of starts during `task`. */
async function countGitProcesses({ env, restartDaemon }, task) {
  const wrapperPath = join(dirname(env.HEED_HOME), 'bin/git');
  const gitPath = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  mkdirSync(dirname(wrapperPath));
  writeFileSync(wrapperPath, `#!/bin/sh\necho >> "$0.log"\nexec '${gitPath}' "$@"\n`, { mode: 0o755 });
  restartDaemon({ PATH: `${dirname(wrapperPath)}:${env.PATH}` });
  writeFileSync(`${wrapperPath}.log`, '');
  await task();
  return readFileSync(`${wrapperPath}.log`).length;
}

function benchmarkFreshness(fileCount) {
  return withRun(fileCount, async (fixture) => {
    const { project, agent, run_id, runCommand, restartDaemon } = fixture;
    const size = `${formatNumber(fileCount)} files`;
    const reportTime = async (label, task) =>
      reportResult(`${label}, ${size}`, `${(await measureMs(task)).toFixed(0)} ms`);
    const assertVerified = async (expected = true) =>
      assert.equal((await agent('run.get', { run_id })).run.step_states[0].verified, expected);
    await sleep(GIT_RACY_WINDOW_MS);
    runGit(project, ['status']);
    await reportTime('the first heed flow run verify', () => runCommand(['flow', 'run', 'verify']));
    await agent('run.advance', { run_id, to_status: 'done' });

    const timeStatus = () => measureMs(() => assert.match(runGit(project, ['status']), /modified/));
    const timeGet = () => measureMs(assertVerified);
    const [statusSamples, getSamples] = await runInterleaved(7, [timeStatus, timeGet]);
    const restartSamples = await runSequentially(3, () => (restartDaemon(), timeGet()));
    reportResult(`git status, ${size}`, formatLatencies(statusSamples, 0.9));
    for (const [label, samples] of [
      [`run.get, ${size}`, getSamples],
      [`run.get after a restart, ${size}`, restartSamples],
    ]) {
      reportResult(label, formatLatencies(samples, 0.9));
      reportRatio('  against git status', samples, statusSamples, TARGET);
    }
    appendFileSync(join(project, getSourcePath(fileCount - 1)), '// changed\n');
    await sleep(100);
    await reportTime('run.get after an edit', () => assertVerified(false));
    runCommand(['flow', 'run', 'verify']);
    reportResult(`git processes for run.get, ${size}`, await countGitProcesses(fixture, assertVerified));
  });
}

/** Times a request and two hooks, with the daemon idle and then during the hashing that `run.verify` starts. */
function benchmarkBlocking(label, fileCount, largeFileBytes) {
  return withRun(fileCount, async (fixture) => {
    const { project, agent, run_id } = fixture;
    const calls = {
      'procedure.list': async () => assert((await agent('procedure.list', {})).flows.length > 0),
      'the start hook': async () => assert.match(await runHook(fixture, 'start'), /The run run_/),
      'the stop hook': () => runHook(fixture, 'stop'),
    };
    const timeCalls = async () => runSequentially(3, async (index) => measureMs(Object.values(calls)[index]));
    await timeCalls();
    assert.equal(await runHook(fixture, 'stop'), '', 'The first stop hook should have used up the reminder.');
    const idleRounds = await runSequentially(5, timeCalls);

    const largePath = join(project, 'large.bin');
    writeFileSync(largePath, '');
    truncateSync(largePath, largeFileBytes);
    const finished = new AbortController();
    async function repeatUntilFinished(task) {
      const results = [];
      while (!finished.signal.aborted) results.push(await task());
      return results;
    }
    const [hashingMs, requestSamples, busyRounds] = await Promise.all([
      measureMs(() => agent('run.verify', { run_id })).finally(() => finished.abort()),
      repeatUntilFinished(() => sleep(20).then(() => measureMs(calls['procedure.list']))),
      repeatUntilFinished(timeCalls),
    ]);
    rmSync(largePath);

    reportResult(`hashing ${label}`, `${hashingMs.toFixed(0)} ms`);
    for (const [index, name] of Object.keys(calls).entries()) {
      const busySamples = index === 0 ? requestSamples : busyRounds.map((round) => round[index]);
      reportResult(
        `  ${name}, before`,
        formatLatencies(
          idleRounds.map((round) => round[index]),
          0.9,
        ),
      );
      reportResult(
        `  ${name}, meanwhile`,
        `${formatLatencies(busySamples, 0.9)}, worst ${Math.max(...busySamples).toFixed(0)} ms`,
      );
    }
  });
}

export async function benchmarkWorktrees() {
  for (const fileCount of [10_000, 100_000, 210_000]) await benchmarkFreshness(scaleSize(fileCount, 100));
}

export async function benchmarkHashing() {
  const fileCount = scaleSize(210_000, 100);
  await benchmarkBlocking(`${formatNumber(fileCount)} files`, fileCount, 0);
  await benchmarkBlocking('one file of 8 GiB', scaleSize(10_000, 100), scaleSize(LARGE_FILE_BYTES));
}
