// Measures the memory of a daemon with one live file watch, and the memory and fsync count with W1's 1,000 watches.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { withDaemon } from './daemon.js';
import { reportResult, reportWithTarget } from './measure.js';
import { IS_LINUX, readMemoryMiB } from './processes.js';
import { IDLE_MS } from './w1-footprint.js';
import { LOAD_LABELS } from './w1-speed.js';
import { withHeed } from './w1.js';

const TARGETS = { idleMiB: 70, loadedMiB: 160, serial: 2, batched: 0.05, unbatched: 0.05 };

export function reportFootprint(systemName, { idleMs, idleMiB, loadedMiB, fsyncs }, targets = {}) {
  const reportMetric = (label, value, unit, atMost) =>
    reportWithTarget(`${systemName}: ${label}`, value, unit, atMost && { atMost });
  reportMetric(`memory after ${idleMs / 1000} s idle`, idleMiB, 'MiB', targets.idleMiB);
  reportMetric('memory after W1', loadedMiB, 'MiB', targets.loadedMiB);
  for (const [name, { perRun, skipped }] of Object.entries(fsyncs)) {
    const label = `fsyncs for W1 ${LOAD_LABELS[name] ?? 'one at a time'}`;
    if (skipped) reportResult(`${systemName}: ${label}`, `skipped: ${skipped}`);
    else reportMetric(label, perRun, 'a run', targets[name]);
  }
}

/** A file watch keeps a sandbox worker running, which W1's idle event watches do not. */
async function measureLiveWatchMemory({ heed, pid, project }) {
  const daemonPid = pid();
  const { flow_id } = JSON.parse(heed('watch', 'file', 'done', '--json'));
  await sleep(IDLE_MS);
  const memoryMiB = readMemoryMiB([daemonPid]);
  writeFileSync(join(project, 'done'), '');
  assert.match(heed('wait', flow_id, '--timeout', '10s'), /\[met\]/);
  return memoryMiB;
}

export async function benchmarkFootprint() {
  if (!IS_LINUX) return reportResult('Memory and fsyncs', 'skipped: needs Linux');
  const liveWatchMiB = await withDaemon(measureLiveWatchMemory);
  reportWithTarget('Heed: memory, idle with one live file watch', liveWatchMiB, 'MiB', { atMost: TARGETS.idleMiB });
  reportFootprint('Heed', await withHeed((probe) => probe.measureFootprint()), TARGETS);
}
