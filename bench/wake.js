// Measures the latency from appending a line to a log until the waiting client receives the item.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, closeSync, mkdirSync, openSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { CLI_PATH, withDaemon } from './daemon.js';
import { runConcurrently, formatLatencies, runSequentially, reportResult, measureMs } from './measure.js';

/** Allows the client to start waiting, and the check that follows the file subscription to complete. */
const APPEND_DELAY_MS = 120;

const buildParams = (path) => ({ path, until: 'contains', text: 'DONE' });
const createWatch = (agent, path) =>
  agent('flow.instantiate', { template: 'file', version: 1, params: buildParams(path), expires_in: '1h' });

async function appendAndTime(path, wakeResult) {
  await sleep(APPEND_DELAY_MS);
  return measureMs(async () => {
    appendFileSync(path, 'DONE\n');
    assert.match(await wakeResult, /met/);
  });
}

async function timeHttpWake(agent, path) {
  const { flow_id } = await createWatch(agent, path);
  await agent('flow.get', { flow_id, wait_ms: 30_000 });
  return appendAndTime(
    path,
    agent('inbox.wait', { flow_id, timeout_ms: 30_000 }).then(({ items }) => items[0].outcome),
  );
}

async function timeCliWake({ project, env }, path) {
  const child = spawn(
    process.execPath,
    [CLI_PATH, 'watch', 'file', path, '--until', 'contains', '--text', 'DONE', '--wait'],
    { cwd: project, env },
  );
  assert.match(String(await once(child.stderr, 'data')), /^Watching/);
  return appendAndTime(
    path,
    Promise.all([once(child.stdout, 'data'), once(child, 'exit')]).then(([[text]]) => String(text)),
  );
}

async function timeMcpWake(client, path) {
  const { flow_id } = (
    await client.callTool({ name: 'watch_create', arguments: { template: 'file', params: buildParams(path) } })
  )._meta['heed/data'];
  return appendAndTime(
    path,
    client.callTool({ name: 'watch_wait', arguments: { flow_id } }).then(({ content }) => content[0].text),
  );
}

export function benchmarkWakeLatency() {
  return withDaemon(async (daemon) => {
    const { project, env, agent } = daemon;
    let logCount = 0;
    const createLog = (directory = project) => {
      const path = join(directory, `${logCount++}.log`);
      writeFileSync(path, 'compiling\n');
      return path;
    };
    reportResult(
      'Append to wake: `heed watch --wait` has exited',
      formatLatencies(await runSequentially(30, () => timeCliWake(daemon, createLog()))),
    );

    const client = new Client({ name: 'bench', version: '1' });
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [CLI_PATH, 'mcp'], cwd: project, env }),
    );
    reportResult(
      'Append to wake: MCP watch_wait',
      formatLatencies(await runSequentially(30, () => timeMcpWake(client, createLog()))),
    );
    await client.close();

    const largeLogPath = createLog();
    const fd = openSync(largeLogPath, 'a');
    const megabyte = Buffer.alloc(2 ** 20, '12:00:00 INFO compiled one more module of a very large build\n');
    for (let index = 0; index < 1024; index++) writeSync(fd, megabyte);
    closeSync(fd);
    const scanMs = await measureMs(async () =>
      agent('flow.get', { flow_id: (await createWatch(agent, largeLogPath)).flow_id, wait_ms: 30_000 }),
    );
    reportResult(
      'A 1 GiB log: first search, then append to wake',
      `${Math.round(scanMs)} ms, then ${(await timeHttpWake(agent, largeLogPath)).toFixed(1)} ms`,
    );

    const otherAgents = await daemon.addAgents(100);
    await runConcurrently(10_000, 50, (index) => {
      const directory = join(project, `directory ${index % 1000}`);
      mkdirSync(directory, { recursive: true });
      return createWatch(otherAgents[index % 100], createLog(directory));
    });
    await sleep(3000);
    reportResult(
      'Append to wake: HTTP, among 10,000 live file watches',
      formatLatencies(await runSequentially(100, () => timeHttpWake(agent, createLog()))),
    );
  });
}
