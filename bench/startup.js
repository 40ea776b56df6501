// Measures the duration of CLI commands, relative to `node -e 0`.
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { CLI_PATH, withDaemon } from './daemon.js';
import {
  runInterleaved,
  formatLatencies,
  getMedian,
  runSequentially,
  reportResult,
  reportRatio,
  reportWithTarget,
  runConcurrently,
  scaleSize,
  measureMs,
} from './measure.js';
import { importProcedures } from './procedures.js';

const TARGET = { atMost: 2.5 };

/** Returns a function that runs the PostToolUse hook as a harness does. Hooks suppress errors, so it first verifies one. */
async function prepareToolHook({ project, env, heed }) {
  heed('connect', 'claude-code');
  const runHook = (role, hook_event_name) =>
    execFileSync('sh', ['-c', `"$HEED_HOME/bin/heed" hook claude-code ${role}`], {
      cwd: project,
      env: { ...env, CLAUDE_PID: String(process.pid) },
      encoding: 'utf8',
      input: JSON.stringify({ session_id: 'bench', cwd: project, hook_event_name, tool_name: 'Read' }),
    });
  runHook('start', 'SessionStart');
  heed('watch', 'file', 'later', '--session', 'bench');
  writeFileSync(join(project, 'later'), '');
  while (!heed('inbox').includes('[met]'));
  const runToolHook = () => runHook('tool', 'PostToolUse');
  assert.match(runToolHook(), /Heed has news/);
  assert.equal(runToolHook(), '');
  return () => assert.equal(runToolHook(), '');
}

/** Runs commands concurrently while no daemon runs, and returns the number of daemon processes that they spawn. */
async function countSpawnedDaemons({ project, env, heed }, commandCount) {
  const argumentLog = join(project, 'arguments.log');
  const preloadPath = join(project, 'log-arguments.cjs');
  writeFileSync(preloadPath, `require('fs').appendFileSync(${JSON.stringify(argumentLog)}, process.argv[2] + '\\n');`);
  const options = { cwd: project, env: { ...env, NODE_OPTIONS: `--require ${JSON.stringify(preloadPath)}` } };
  heed('stop');
  await runConcurrently(commandCount, commandCount, () =>
    promisify(execFile)(process.execPath, [CLI_PATH, 'inbox'], options),
  );
  return readFileSync(argumentLog, 'utf8').match(/^serve$/gm).length;
}

export function benchmarkStartup() {
  return withDaemon(async (daemon) => {
    const { heed, env, operator } = daemon;
    await importProcedures(operator, 1, 2);
    const commands = [
      ['heed inbox', () => heed('inbox'), TARGET],
      ['heed hook claude-code tool', await prepareToolHook(daemon), { atMost: 0.2 }],
      ['heed flow get', () => assert.match(heed('flow', 'get', 'flow_p1'), /service1 part 5/), TARGET],
      ['heed watch file absent', () => heed('watch', 'file', 'absent')],
    ];
    const tasks = [() => execFileSync(process.execPath, ['-e', '0'], { env }), ...commands.map(([, task]) => task)];
    const [baselineSamples, ...samples] = await runInterleaved(
      scaleSize(30),
      tasks.map((task) => () => measureMs(task)),
    );
    reportResult('node -e 0', formatLatencies(baselineSamples));
    commands.forEach(([name, , target], index) => {
      reportResult(name, formatLatencies(samples[index]));
      reportRatio('  against node -e 0', samples[index], baselineSamples, target);
    });
    const coldStartSamples = await runSequentially(5, () => {
      heed('stop');
      return measureMs(() => heed('inbox'));
    });
    reportResult('heed inbox, starting the daemon', `${getMedian(coldStartSamples).toFixed(0)} ms`);
    reportWithTarget('10 commands at once, with no daemon', await countSpawnedDaemons(daemon, 10), 'daemon started', {
      atMost: 1,
    });
  });
}
