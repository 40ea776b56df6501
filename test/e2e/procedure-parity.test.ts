import { join } from 'node:path';
import { expect, it } from 'vitest';
import { PROJECTION_FORMATS } from '../../src/contract/enums.ts';
import { buildDraft } from '../support/bundles.ts';
import { writeTestFile } from '../support/files.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';

const toCliFlags = (fields) => Object.entries(fields).flatMap(([name, value]) => [`--${name}`, value]);

async function createInterfaceFixture() {
  const heed = await createInProcessCliFixture();
  const client = await heed.mcp();
  const callMcpTool = async (name, input) => (await client.callTool({ name, arguments: input })).structuredContent;
  const callRest = async (path, query, body) =>
    (await heed.route(`/flows${path}?${new URLSearchParams(query)}`, body)).body;
  const writeDraftFile = (draft) => writeTestFile(join(heed.project, 'draft.json'), JSON.stringify(draft));
  const requestsByVerb = {
    list: (filter) => [
      heed.json(['flow', 'list', ...toCliFlags(filter)]),
      callMcpTool('flow_list', filter),
      callRest('', filter),
    ],
    get: (flow_id, options = {}) => [
      heed.json(['flow', 'get', flow_id, ...toCliFlags(options)]),
      callMcpTool('flow_get', { flow_id, ...options }),
      callRest(`/${flow_id}`, options),
    ],
    project: (flow_id, harness) => [
      heed.json(['flow', 'project', flow_id, '--harness', harness]),
      callMcpTool('flow_project', { flow_id, harness }),
      callRest(`/${flow_id}/projection`, { harness }),
    ],
    propose: (draft) => [
      heed.json(['flow', 'propose', writeDraftFile(draft)]),
      callMcpTool('flow_propose', draft),
      callRest('', {}, draft),
    ],
  };
  /** Asserts that the CLI, MCP and REST return the same reply, and returns it. */
  const getCommonReply = async (verb, ...args) => {
    const [first, ...others] = await Promise.all(requestsByVerb[verb](...args));
    expect(others).toEqual([first, first]);
    return first;
  };
  return { ...heed, client, getCommonReply };
}

const DRAFT = { ...buildDraft({ tags: ['mine'] }), intent: 'x' };

/** Proposes `DRAFT` through every interface, and approves the single resulting proposal. */
async function createApprovedProcedureFixture() {
  const heed = await createInterfaceFixture();
  const { proposal_id } = await heed.getCommonReply('propose', DRAFT);
  const { body } = await heed.route(`/proposals/${proposal_id}/approve`, {}, heed.operator_token);
  expect(body.status).toBe('approved');
  return heed;
}

it("refuses an agent's approval over REST", async () => {
  const { getCommonReply, route } = await createInterfaceFixture();
  const { proposal_id } = await getCommonReply('propose', DRAFT);
  expect((await route(`/proposals/${proposal_id}/approve`, {})).status).toBe(403);
});

it('lists the same procedures through the CLI, MCP and REST', async () => {
  const { getCommonReply } = await createApprovedProcedureFixture();
  expect((await getCommonReply('list', {})).flows).toHaveLength(7);
  expect((await getCommonReply('list', { tag: 'mine', scope: 'project' })).flows).toHaveLength(1);
  expect((await getCommonReply('list', { scope: 'personal' })).flows).toEqual([]);
});

it('renders the same projections through the CLI, MCP and REST', async () => {
  const { getCommonReply } = await createApprovedProcedureFixture();
  for (const format of PROJECTION_FORMATS)
    expect((await getCommonReply('project', 'flow_release', format)).projection.harness).toBe(format);
});

it('returns the same refusals through the CLI, MCP and REST', async () => {
  const { getCommonReply } = await createApprovedProcedureFixture();
  const getCommonCode = async (...args) => (await getCommonReply(...args)).code;
  const { state_id } = await getCommonReply('get', 'flow_release', { version: '1.0.0' });
  expect(await getCommonCode('get', 'flow_none')).toBe('not_found');
  expect(await getCommonCode('get', 'flow_release', { version: '9.0.0' })).toBe('not_found');
  expect(await getCommonCode('project', 'flow_none', 'cursor_rule')).toBe('not_found');
  expect(await getCommonCode('propose', DRAFT)).toBe('state_conflict');
  expect(await getCommonCode('propose', { ...DRAFT, steps: [{ owned_job: 'only' }] })).toBe('flow_invalid');
  expect(await getCommonCode('propose', { ...DRAFT, steps: DRAFT.steps.slice(1), base_state_id: state_id })).toBe(
    'flow_invalid',
  );
});

it('exports the same text through the CLI and REST', async () => {
  const { route, run } = await createApprovedProcedureFixture();
  const { stdout } = await run(['flow', 'export', 'flow_release']);
  expect((await route('/flows/flow_release/export')).text).toBe(stdout);
});

it('requires X-Vault-Id over REST', async () => {
  const { route } = await createInProcessCliFixture();
  expect((await route('/flows', undefined, undefined, '')).body.message).toContain('X-Vault-Id');
});

it("serves a step's JSON schema over REST", async () => {
  const { route } = await createInProcessCliFixture();
  expect((await route('/schemas/flow_step')).body.title).toBe('knowtation.flow_step/v0');
});

it('serves a procedure as an MCP prompt', async () => {
  const { client } = await createApprovedProcedureFixture();
  expect((await client.listPrompts()).prompts.map(({ name }) => name)).toContain('flow_release');
  expect((await client.getPrompt({ name: 'flow_release' })).messages[0].content.text).toContain('## 2. Deliver');
});
