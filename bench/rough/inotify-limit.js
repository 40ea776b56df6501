// Watches more directories than the inotify limit allows. The limit is lowered only in the daemon's user namespace.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI_PATH, withDaemon } from '../daemon.js';
import { formatNumber, formatLatencies, reportResult, scaleSize } from '../measure.js';
import { buildFileParams, createWatches, timeFileWake } from './watch-client.js';

const DIRECTORY_COUNT = scaleSize(1000, 50);
const INOTIFY_LIMIT = Math.floor(DIRECTORY_COUNT / 5);
const UNSHARE_ARGS = [
  '-Ur',
  'sh',
  '-c',
  `echo ${INOTIFY_LIMIT} > /proc/sys/user/max_inotify_watches && exec "$@"`,
  'sh',
];

export async function measureInotifyLimit() {
  const label = `Write to wake: ${formatNumber(DIRECTORY_COUNT)} directories, inotify allows ${INOTIFY_LIMIT}`;
  if (spawnSync('unshare', [...UNSHARE_ARGS, 'true']).status !== 0)
    return reportResult(label, 'skipped: cannot set max_inotify_watches in a user namespace on this machine');

  await withDaemon(async (daemon) => {
    const { project, env, heed } = daemon;
    heed('stop');
    // The CLI restarts the daemon, which inherits the namespace.
    execFileSync('unshare', [...UNSHARE_ARGS, process.execPath, CLI_PATH, 'inbox'], { cwd: project, env });
    const watches = await createWatches(daemon, DIRECTORY_COUNT, 'file', (index) => {
      mkdirSync(join(project, `directory ${index}`));
      return buildFileParams(join(project, `directory ${index}`, 'done'));
    });
    assert.match(
      readFileSync(join(env.HEED_HOME, 'daemon.log'), 'utf8'),
      /ENOSPC/,
      'daemon.log has no ENOSPC, so the inotify limit was not reached',
    );

    // The 75 s timeout includes the scheduled check that runs every minute.
    const samples = await Promise.all(watches.map((watch, index) => timeFileWake(watch, 500 + 5 * index, 75_000)));
    reportResult(label, formatLatencies(samples));
  });
}
