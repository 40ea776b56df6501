// One commit in a repository with many refs and many git watches.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { withDaemon } from '../daemon.js';
import { formatNumber, formatLatencies, runSequentially, reportResult, scaleSize } from '../measure.js';
import { createWatches, waitForWake } from './watch-client.js';

const COMMIT_COUNT = 15;
const REF_COUNT = scaleSize(10_000, COMMIT_COUNT);
const WATCH_COUNT = scaleSize(1000, COMMIT_COUNT);

export function measureManyRefs() {
  return withDaemon(async (daemon) => {
    const { project: repo, operator } = daemon;
    const identityArgs = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.test', '-c', 'commit.gpgsign=false'];
    const runGit = (args, input) =>
      execFileSync('git', [...identityArgs, ...args], { cwd: repo, input, encoding: 'utf8' }).trim();
    runGit(['init', '--quiet']);
    runGit(['commit', '--quiet', '--allow-empty', '-m', 'First']);
    const firstCommit = runGit(['rev-parse', 'HEAD']);
    const getBranchName = (index) => `team${index % 50}/topic${index}`;
    const createRefCommands = Array.from(
      { length: REF_COUNT },
      (_, index) => `create refs/heads/${getBranchName(index)} ${firstCommit}\n`,
    );
    runGit(['update-ref', '--stdin'], createRefCommands.join(''));
    runGit(['pack-refs', '--all']);
    const watches = await createWatches(daemon, WATCH_COUNT, 'git', (index) => ({ repo, ref: getBranchName(index) }));

    const samples = await runSequentially(COMMIT_COUNT, async (index) => {
      // Watches are notified in creation order, so sampling only the first watches would understate the latency.
      const watch = watches[Math.floor(((index + 0.5) * WATCH_COUNT) / COMMIT_COUNT)];
      runGit(['symbolic-ref', 'HEAD', `refs/heads/${watch.params.ref}`]);
      do await sleep(200);
      while ((await operator('daemon.statistics', {})).running_checks > 0);
      const start = performance.now();
      runGit(['commit', '--quiet', '--allow-empty', '-m', `Change ${index}`]);
      const { receivedAt, data } = await waitForWake(watch);
      assert.equal(data.to, runGit(['rev-parse', 'HEAD']));
      return receivedAt - start;
    });
    assert.equal((await operator('daemon.statistics', {})).live_watches, WATCH_COUNT - COMMIT_COUNT);
    reportResult(
      `Commit to wake: ${formatNumber(REF_COUNT)} refs, ${formatNumber(WATCH_COUNT)} git watches`,
      formatLatencies(samples),
    );
  });
}
