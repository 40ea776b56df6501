import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { buildDraft } from '../support/bundles.ts';
import { createInProcessCliFixture, getToolData } from '../support/cli-fixture.ts';
import { writeTestFile } from '../support/files.ts';

async function createMcpFixture() {
  const heed = await createInProcessCliFixture();
  const client = await heed.mcp();
  return { ...heed, callTool: (name, input) => client.callTool({ name, arguments: input }) };
}

describe('an argument of another type than the declared one', () => {
  it('is converted from JSON text to an object, and from a string to a boolean', async () => {
    const { callTool, project } = await createMcpFixture();
    writeTestFile(join(project, 'done'));
    const result = await callTool('watch_create', { template: 'file', params: '{"path": "done"}', wait: 'true' });
    expect(getToolData(result).status).toBe('done');
  });

  it('is converted from "false" to false', async () => {
    const { callTool, run } = await createMcpFixture();
    await run(['watch', 'file', '.', '--wait']);
    expect(getToolData(await callTool('watch_list', { all: 'true' })).flows).toHaveLength(1);
    expect(getToolData(await callTool('watch_list', { all: 'false' })).flows).toEqual([]);
  });

  it('is converted from a string to a number', async () => {
    const { callTool } = await createMcpFixture();
    expect((await callTool('flow_list', { limit: '2' })).structuredContent.flows).toHaveLength(2);
  });

  it.each([
    ['a list', (steps) => JSON.stringify(steps)],
    ["a list's elements", (steps) => steps.map((step) => JSON.stringify(step))],
  ])('is converted from JSON text to %s', async (_target, encodeSteps) => {
    const { callTool } = await createMcpFixture();
    const { flow, steps } = buildDraft();
    const result = await callTool('flow_propose', { flow, steps: encodeSteps(steps), intent: 'x' });
    expect(result.structuredContent.proposal_id).toBeDefined();
  });

  it('is converted from a number to a string', async () => {
    const { callTool } = await createMcpFixture();
    const result = await callTool('watch_create', { template: 'time', params: { at: '20m' }, note: 42 });
    expect(getToolData(result).notes).toEqual(['42']);
  });

  it.each(['not JSON', '[1]'])('is refused with the declared type if it is %j', async (params) => {
    const { callTool } = await createMcpFixture();
    expect(await callTool('watch_create', { template: 'file', params })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringMatching(/params: .*expected object/) }],
    });
  });
});

it('leaves JSON text unchanged in an argument that is declared as a string', async () => {
  const { callTool } = await createMcpFixture();
  const result = await callTool('watch_create', { template: 'time', params: { at: '20m' }, note: '{"a": 1}' });
  expect(getToolData(result).notes).toEqual(['{"a": 1}']);
});
