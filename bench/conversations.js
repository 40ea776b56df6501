// Compares the memory of idle Claude Code conversations with that of waiting wait-on processes. It runs
// in a network namespace that has only loopback.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { withDaemon } from './daemon.js';
import { reportWithTarget, runSequentially } from './measure.js';
import { listChildPids, readMemoryMiB } from './processes.js';
import { IDLE_MS } from './w1-footprint.js';

const CONVERSATION_COUNT = 10;
const WAIT_ON_PATH = join(import.meta.dirname, 'peers/node_modules/wait-on/bin/wait-on');
const WAKE_EXIT_CODE = 2;

const getFileName = (index) => `done-${index}`;

/** Starts the processes that Claude Code keeps for a conversation that has set a watch and ended its turn. */
async function startConversation({ project, env: homeEnv }, index) {
  const session_id = `conversation-${index}`;
  // Each conversation needs a live process of its own, which stands in for the harness and is not measured.
  const harness = spawn('cat');
  const env = {
    ...homeEnv,
    CLAUDE_PID: String(harness.pid),
    CLAUDE_CODE_SESSION_ID: session_id,
    CLAUDE_CODE_ENTRYPOINT: 'cli',
  };
  const launcher = join(env.HEED_HOME, 'bin/heed');
  const formatInput = (hook_event_name) => JSON.stringify({ session_id, cwd: project, hook_event_name });
  execFileSync(launcher, ['hook', 'claude-code', 'start'], { cwd: project, env, input: formatInput('SessionStart') });

  const transport = new StdioClientTransport({ command: launcher, args: ['mcp'], cwd: project, env });
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(transport);
  await Promise.all([client.listTools(), client.listPrompts()]);
  const { content } = await client.callTool({
    name: 'watch_create',
    arguments: { template: 'file', params: { path: getFileName(index) } },
  });
  assert.match(content[0].text, /Watching as/);

  const hook = spawn(launcher, ['hook', 'claude-code', 'wake'], { cwd: project, env });
  hook.stdin.end(formatInput('Stop'));
  const wake = Promise.all([once(hook, 'exit'), text(hook.stderr)]);
  return {
    serverPid: transport.pid,
    hookPid: hook.pid,
    async assertWakes() {
      writeFileSync(join(project, getFileName(index)), 'done');
      const [[status], notice] = await wake;
      assert.equal(status, WAKE_EXIT_CODE);
      assert(notice.includes(getFileName(index)), notice);
      await client.close();
      harness.stdin.end();
    },
  };
}

async function measureHeed(daemon) {
  daemon.heed('connect', 'claude-code');
  const daemonPid = daemon.pid();
  const conversations = await runSequentially(CONVERSATION_COUNT, (index) => startConversation(daemon, index));
  await sleep(IDLE_MS);
  const partsMiB = {
    'the daemon': readMemoryMiB([daemonPid]),
    'the MCP servers': readMemoryMiB(conversations.map(({ serverPid }) => serverPid)),
    'the waiting hooks': readMemoryMiB(conversations.flatMap(({ hookPid }) => [hookPid, ...listChildPids(hookPid)])),
  };
  await Promise.all(conversations.map((conversation) => conversation.assertWakes()));
  const totalMiB = Object.values(partsMiB).reduce((sum, partMiB) => sum + partMiB);
  reportWithTarget(`Heed: memory of ${CONVERSATION_COUNT} idle conversations`, totalMiB, 'MiB');
  for (const [name, partMiB] of Object.entries(partsMiB)) reportWithTarget(`  ${name}`, partMiB, 'MiB');
  return totalMiB;
}

async function measureWaitOn({ project, heed }) {
  heed('stop');
  const paths = Array.from({ length: CONVERSATION_COUNT }, (_, index) => join(project, `peer-${index}`));
  const children = paths.map((path) => spawn(process.execPath, [WAIT_ON_PATH, path], { env: {} }));
  const exits = children.map((child) => once(child, 'exit'));
  await sleep(IDLE_MS);
  const totalMiB = readMemoryMiB(children.map(({ pid }) => pid));
  for (const path of paths) writeFileSync(path, 'done');
  for (const [status] of await Promise.all(exits)) assert.equal(status, 0);
  reportWithTarget(`wait-on: memory of ${CONVERSATION_COUNT} waiting processes`, totalMiB, 'MiB');
  return totalMiB;
}

await withDaemon(async (daemon) => {
  const heedMiB = await measureHeed(daemon);
  reportWithTarget('Heed against wait-on: memory', heedMiB / (await measureWaitOn(daemon)), 'times', { atMost: 1 });
});
