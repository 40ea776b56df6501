import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { buildDraft, buildStep } from '../support/bundles.ts';
import { writeTestFile } from '../support/files.ts';
import { createCliFixture, createInProcessCliFixture, getToolData } from '../support/cli-fixture.ts';
import { callTool, connectOverHttp, REVISION_2026 } from '../support/mcp-clients.ts';

const LINE_WATCH_INPUT = {
  template: 'file',
  params: { path: 'build.log', until: 'contains', text: 'DONE' },
  note: 'deploy',
};

const takeUnreadItems = async (client) =>
  getToolData(await callTool(client, 'watch_wait', { timeout_seconds: 0 })).items;

/** Starts `heed mcp`, and exchanges newline-delimited JSON-RPC messages with it directly. */
function startRawMcpServer(heed) {
  const server = heed.start(['mcp'], { input: null });
  const sendMessage = (message) => server.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  const readMessages = () =>
    server.output.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const sendToolCall = (id, name, input) =>
    sendMessage({ id, method: 'tools/call', params: { name, arguments: input } });
  const waitForResult = async (id) => {
    await expect.poll(() => readMessages().map((message) => message.id)).toContain(id);
    return readMessages().find((message) => message.id === id).result;
  };
  sendMessage({
    id: 0,
    method: 'initialize',
    params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } },
  });
  sendMessage({ method: 'notifications/initialized' });
  return { ...server, sendMessage, sendToolCall, readMessages, waitForResult };
}

describe.each([
  ['stdio', (heed, options) => heed.mcp(options)],
  ['Streamable HTTP', connectOverHttp],
])('the official client over %s', (_transport, connect) => {
  it.each([
    ['2025', undefined],
    ['2026', REVISION_2026],
  ])('is woken by a line, once, on the %s protocol', async (_protocolYear, options) => {
    const heed = await createInProcessCliFixture();
    const client = await connect(heed, options);
    const path = join(heed.project, 'build.log');
    const created = await callTool(client, 'watch_create', {
      ...LINE_WATCH_INPUT,
      params: { ...LINE_WATCH_INPUT.params, path },
    });
    expect(created.content[0].text).toContain('build.log does not exist');
    const { flow_id } = getToolData(created);
    expect((await callTool(client, 'watch_wait', { flow_id, timeout_seconds: 0.05 })).content[0].text).toContain(
      'Still waiting',
    );

    const pendingWait = callTool(client, 'watch_wait', { flow_id });
    expect((await callTool(client, 'watch_list')).content[0].text).toContain(flow_id);
    appendFileSync(path, 'DONE\n');
    expect((await pendingWait).content[0].text).toBe(
      `[met] build.log contains "DONE" (${flow_id})\n  > DONE\n  Your note: deploy`,
    );
    expect(await takeUnreadItems(client)).toEqual([]);
  });

  it('gets the same refusal as REST', async () => {
    const heed = await createInProcessCliFixture();
    const client = await connect(heed);
    const params = { path: '/etc/hosts' };
    const restResponse = await heed.post(
      'flow.instantiate',
      { template: 'file', version: 1, params, expires_in: '1d' },
      heed.agent_token,
    );
    expect(await callTool(client, 'watch_create', { template: 'file', params })).toMatchObject({
      isError: true,
      _meta: { 'heed/data': restResponse.body },
    });
  });

  it('ends a watch', async () => {
    const heed = await createInProcessCliFixture();
    const client = await connect(heed);
    const { flow_id } = getToolData(
      await callTool(client, 'watch_create', { template: 'time', params: { at: '20m' } }),
    );
    expect(getToolData(await callTool(client, 'watch_end', { flow_id })).ended).toBe(true);
  });
});

describe('heed mcp', () => {
  it('lists the expected tools, none of which decides a proposal', async () => {
    const { tools } = await (await (await createInProcessCliFixture()).mcp()).listTools();
    expect(tools.map((tool) => tool.name)).toEqual([
      'watch_templates',
      'watch_create',
      'watch_list',
      'watch_end',
      'watch_wait',
      'flow_list',
      'flow_get',
      'flow_propose',
      'flow_project',
      'flow_run',
    ]);
  });

  it('lists flat input schemas', async () => {
    const { tools } = await (await (await createInProcessCliFixture()).mcp()).listTools();
    for (const { inputSchema } of tools) {
      expect(inputSchema.type).toBe('object');
      expect(JSON.stringify(inputSchema)).not.toMatch(/"(oneOf|anyOf|allOf|not|const|\$ref|\$defs|nullable)":/);
      for (const property of Object.values(inputSchema.properties))
        expect(property.type).toMatch(/^(string|number|integer|boolean|object|array)$/);
    }
  });

  it('starts before heed init, reports that it is required, and works afterwards', async () => {
    const heed = createCliFixture();
    const client = await heed.mcp();
    expect(await callTool(client, 'watch_create', LINE_WATCH_INPUT)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('heed init') }],
    });
    await heed.run(['init', '--yes']);
    expect(getToolData(await callTool(client, 'watch_create', LINE_WATCH_INPUT)).params.path).toBe(
      join(heed.project, 'build.log'),
    );
  });

  it('writes only protocol messages to stdout, despite a cold start and a script that logs', async () => {
    const heed = await createInProcessCliFixture();
    await heed.approve({}, `console.log('noise');`);
    await heed.stopInProcessDaemon();
    const server = startRawMcpServer(heed);
    server.sendToolCall(1, 'watch_create', { template: 'probe' });
    expect(getToolData(await server.waitForResult(1)).last_run.state).toBe('succeeded');
    expect(server.readMessages().map(({ jsonrpc, id }) => [jsonrpc, id])).toEqual([
      ['2.0', 0],
      ['2.0', 1],
    ]);
    expect(server.output.stdout).toMatch(/\n$/);
  });

  it('consumes no item when a cancellation races with the result, and stays responsive', async () => {
    const heed = await createInProcessCliFixture();
    const server = startRawMcpServer(heed);
    server.sendToolCall(1, 'watch_create', LINE_WATCH_INPUT);
    await server.waitForResult(1);
    server.sendToolCall(2, 'watch_wait', {});
    server.child.stdout.once('data', () =>
      server.sendMessage({ method: 'notifications/cancelled', params: { requestId: 2 } }),
    );
    writeTestFile(join(heed.project, 'build.log'), 'DONE\n');
    const discarded = await server.waitForResult(2);
    server.sendMessage({ id: 3, method: 'tools/list' });
    expect((await server.waitForResult(3)).tools).not.toHaveLength(0);
    server.sendToolCall(4, 'watch_wait', { timeout_seconds: 0 });
    expect(await server.waitForResult(4)).toEqual(discarded);
  });

  it('exits at the end of stdin with a wait open, and the next session gets the item', async () => {
    const heed = await createInProcessCliFixture();
    const server = startRawMcpServer(heed);
    server.sendToolCall(1, 'watch_create', LINE_WATCH_INPUT);
    await server.waitForResult(1);
    server.sendToolCall(2, 'watch_wait', {});
    server.child.stdin.end();
    expect((await server.done).status).toBe(0);
    writeTestFile(join(heed.project, 'build.log'), 'DONE\n');
    expect(getToolData(await callTool(await heed.mcp(), 'watch_wait')).items).toMatchObject([
      { outcome: 'met', note: 'deploy' },
    ]);
  });

  it('exits when its output is closed', async () => {
    const server = startRawMcpServer(await createInProcessCliFixture());
    await server.waitForResult(0);
    server.child.stdout.destroy();
    server.sendMessage({ id: 1, method: 'tools/list' });
    expect((await server.done).status).toBe(0);
  });
});

describe('a result over HTTP', () => {
  /** Receives a notice in the result of a `watch_wait` call, which the client has not cancelled yet. */
  async function createReceivedNoticeFixture() {
    const heed = await createInProcessCliFixture();
    const postMessage = async (message) => {
      const response = await fetch(`${heed.url}/mcp`, {
        method: 'POST',
        headers: {
          authorization: `Bearer ${heed.agent_token}`,
          'content-type': 'application/json',
          accept: 'application/json, text/event-stream',
        },
        body: JSON.stringify({ jsonrpc: '2.0', ...message }),
      });
      return response.text();
    };
    const path = writeTestFile(join(heed.project, 'build.log'), 'DONE\n');
    const { agent_id } = await heed.json(['watch', 'file', path, '--text', 'DONE']);
    const client = await connectOverHttp(heed);
    const requestId = 'first-wait';
    const params = { name: 'watch_wait', arguments: {} };
    expect(await postMessage({ id: requestId, method: 'tools/call', params })).toContain('[met]');
    return {
      client,
      cancelCall: () => postMessage({ method: 'notifications/cancelled', params: { requestId } }),
      isUnread: async () => (await heed.post('inbox.list', { agent_id }, heed.operator_token)).body.items[0].unread,
    };
  }

  it('is returned again, and not as a repeat, if the client cancels 0.8 s after it', async () => {
    const { client, cancelCall } = await createReceivedNoticeFixture();
    // The delay is the input under test.
    await sleep(800);
    await cancelCall();
    const { items } = getToolData(await callTool(client, 'watch_wait', { timeout_seconds: 5 }));
    expect(items).toMatchObject([{ outcome: 'met' }]);
    expect(items[0].repeat).toBeUndefined();
  });

  it('is given to no other call, and is acknowledged, if the client does not cancel', async () => {
    const { client, isUnread } = await createReceivedNoticeFixture();
    expect(await takeUnreadItems(client)).toEqual([]);
    await expect.poll(isUnread).toBe(false);
  });
});

it('paginates a backlog that exceeds one result over several waits, returning each item once', async () => {
  const heed = await createInProcessCliFixture();
  await heed.approve(
    {},
    `for (let n = 0; n < 12; n++) await sink.digest(self.agent_id, { title: 'n' + n, body: 'word '.repeat(780) });`,
  );
  const client = await heed.mcp();
  await callTool(client, 'watch_create', { template: 'probe' });
  const pages = [];
  for (let items = await takeUnreadItems(client); items.length > 0; items = await takeUnreadItems(client))
    pages.push(items.map(({ title }) => title));
  expect(pages.length).toBeGreaterThan(1);
  expect(pages.flat()).toEqual(Array.from({ length: 12 }, (_, n) => `n${n}`));
});

it('sets destructiveHint on the destructive tools', async () => {
  const client = await (await createInProcessCliFixture()).mcp();
  const destructiveTools = (await client.listTools()).tools.filter(({ annotations }) => annotations.destructiveHint);
  expect(destructiveTools.map(({ name }) => name)).toEqual(['watch_end', 'flow_run']);
});

it('keeps all tool descriptions under 2,500 tokens', async () => {
  const heed = await createInProcessCliFixture();
  await heed.asOperator(['allow', 'example.org']);
  const client = await heed.mcp();
  const { tools } = await client.listTools();
  // JSON takes about a token for every four characters.
  expect(
    JSON.stringify(tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }))).length,
  ).toBeLessThan(2500 * 3.5);
});

it('truncates a long result', async () => {
  const heed = await createInProcessCliFixture();
  const client = await heed.mcp();
  const steps = Array.from({ length: 10 }, (_, index) =>
    buildStep(`Job ${index}`, { instruction: 'word '.repeat(3000) }),
  );
  await heed.asOperator([
    'approve',
    (await heed.route('/flows', { ...buildDraft({}, steps), intent: 'x' })).body.proposal_id,
  ]);
  const result = await client.callTool({ name: 'flow_get', arguments: { flow_id: 'flow_release' } });
  expect(JSON.stringify(result).length).toBeLessThan(70_000);
  expect(result.structuredContent.text).toContain('gives all of it');
});
