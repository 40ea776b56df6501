// Times every MCP tool, each action of flow_run, and the prompts through `heed mcp`. An entry returns the arguments and the expected pattern of the reply.
import assert from 'node:assert/strict';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { CLI_PATH } from '../daemon.js';
import { buildUniqueProcedure, createWatch, startAdvancedRun, startRun } from './fixtures.js';
import { generateName } from './seed.js';
import { assertCoverage, parseCallName, timeCalls } from './timing.js';

const reason = 'To time it.';

const buildToolCalls = (store) => ({
  watch_templates: () => [{}, /seeded|file/],
  watch_create: () => [{ template: 'file', params: { path: `${store.project}/${generateName()}` } }, /Watching/],
  watch_list: () => [{}, /timed/],
  'watch_list with ended ones': () => [{ all: true }, /seeded/],
  watch_end: async () => [await createWatch(store), /ended/i],
  watch_wait: async () => [{ ...(await createWatch(store)), timeout_seconds: 0 }, /Something happened/],
  flow_list: () => [{}, /flow_long/],
  flow_get: () => [{ flow_id: 'flow_long' }, /Part 2/],
  flow_propose: () => [{ ...buildUniqueProcedure(), intent: 'To time it.' }, /heed approve/],
  flow_project: () => [{ flow_id: 'flow_long', harness: 'cursor_skill' }, /Part 2/],
  'flow_run start': () => [{ action: 'start', flow_id: 'flow_long' }, /Part 1\b/],
  'flow_run next': () => [{ action: 'next', run_id: store.openRunId }, /Part 51/],
  'flow_run list': () => [{ action: 'list' }, /flow_long/],
  'flow_run wait': () => [{ action: 'wait', run_id: store.openRunId }, /Part 51/],
  'flow_run report': () => [{ action: 'report', run_id: store.doneRunId }, /Part 100/],
  'flow_run advance': async () => [{ action: 'advance', ...(await startRun(store)) }, /Part 2\b/],
  'flow_run reopen': async () => [
    { action: 'reopen', ...(await startAdvancedRun(store)), step_id: '1', reason },
    /Part 1\b/,
  ],
  'flow_run block': async () => [{ action: 'block', ...(await startRun(store)), reason }, /blocked/],
  'flow_run skip': async () => [{ action: 'skip', ...(await startRun(store)), reason }, /skip/],
  'flow_run abandon': async () => [{ action: 'abandon', ...(await startRun(store)), reason }, /abandoned/],
  'flow_run migrate': async () => [
    { action: 'migrate', ...(await startRun(store, { flow_id: 'flow_long', flow_version: '1.0.0' })) },
    /1\.0\.19/,
  ],
});

const PROMPT_CALLS = {
  'prompts/list': () => [{}, /"name"/],
  'prompts/get': () => [{ name: 'flow_long' }, /Part 100/],
};

export async function timeTools(store) {
  const { project: cwd, env } = store;
  const client = new Client({ name: 'bench', version: '1' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [CLI_PATH, 'mcp'], cwd, env }));
  try {
    const calls = buildToolCalls(store);
    const { tools } = await client.listTools();
    const runActions = tools.find(({ name }) => name === 'flow_run').inputSchema.properties.action.enum;
    const labels = Object.keys(calls);
    assertCoverage(
      tools.map(({ name }) => name),
      labels.map(parseCallName),
    );
    assertCoverage(
      runActions,
      labels.flatMap((label) => /^flow_run (\w+)/.exec(label)?.[1] ?? []),
    );
    const toolTimings = await timeCalls('MCP ', calls, async (label, [toolArguments, expected]) => {
      const { isError, content } = await client.callTool({ name: parseCallName(label), arguments: toolArguments });
      assert(!isError, content[0].text);
      assert.match(content[0].text, expected);
    });
    const promptTimings = await timeCalls('MCP ', PROMPT_CALLS, async (method, [params, expected]) =>
      assert.match(JSON.stringify(await client.request({ method, params })), expected),
    );
    return [...toolTimings, ...promptTimings];
  } finally {
    await client.close();
  }
}
