// The commands that compare .heed/flows with the store, with a few shared procedures and with thousands.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI_PATH, withDaemon } from './daemon.js';
import { runHook } from './hooks.js';
import { runGit } from './large-repositories.js';
import {
  formatLatencies,
  formatNumber,
  measureMs,
  reportRatio,
  reportResult,
  runInterleaved,
  scaleSize,
} from './measure.js';
import { buildProcedure } from './procedures.js';

const SMALL_COUNT = 6;
const TARGET = { atMost: 2 };

const COMMANDS = {
  'heed flow list': ({ heed }) => assert.match(heed('flow', 'list'), /flow_p0/),
  'heed tray': ({ heedAsOperator }) => assert.match(heedAsOperator('tray'), /Nothing is waiting/),
  'heed flow run start': ({ heed }) => assert.match(heed('flow', 'run', 'start', 'flow_p0'), /run_/),
  'the start hook': async (daemon) => assert.match(await runHook(daemon, 'start'), /The run run_/),
};

/** Calls `callback` with a daemon whose project has `count` approved procedures, as hand-written files. */
const withSharedProcedures = (count, callback) =>
  withDaemon(async (daemon) => {
    const { project, env, heed, operator, operatorToken } = daemon;
    const directory = join(project, '.heed/flows');
    runGit(project, ['init']);
    heed('connect', 'claude-code');
    heed('flow', 'project', '--all');
    for (
      let index = 0, fileCount = readdirSync(directory).length;
      index === 0 || fileCount < count;
      index++, fileCount++
    )
      writeFileSync(join(directory, `flow_p${index}.json`), JSON.stringify(buildProcedure(index)));
    const { proposal_id } = JSON.parse(heed('flow', 'sync', '--json'));
    await operator('tray.decide', { id: proposal_id, approve: true });
    const heedAsOperator = (...args) =>
      execFileSync(process.execPath, [CLI_PATH, ...args, '--token-stdin'], {
        cwd: project,
        env,
        input: operatorToken,
        encoding: 'utf8',
      });
    return callback({ ...daemon, heedAsOperator, fileCount: readdirSync(directory).length });
  });

async function reportFirstList(daemon, fileKind) {
  const elapsedMs = await measureMs(() => COMMANDS['heed flow list'](daemon));
  reportResult(
    `heed flow list after a change, ${formatNumber(daemon.fileCount)} ${fileKind}`,
    `${elapsedMs.toFixed(0)} ms`,
  );
}

export const benchmarkSharedProcedures = () =>
  withSharedProcedures(SMALL_COUNT, (small) =>
    withSharedProcedures(scaleSize(2000, SMALL_COUNT), async (large) => {
      const daemons = [small, large];
      await reportFirstList(large, 'hand-written');
      for (const [name, runCommand] of Object.entries(COMMANDS)) {
        const samples = await runInterleaved(
          9,
          daemons.map((daemon) => () => measureMs(() => runCommand(daemon))),
        );
        for (const [index, { fileCount }] of daemons.entries())
          reportResult(`${name}, ${formatNumber(fileCount)} shared`, formatLatencies(samples[index], 0.9));
        reportRatio('  the second against the first', samples[1], samples[0], TARGET);
      }
      rmSync(join(large.project, '.heed/flows'), { recursive: true });
      large.heed('flow', 'project', '--all');
      await reportFirstList(large, 'exported');
    }),
  );
