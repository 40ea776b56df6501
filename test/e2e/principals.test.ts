import { once } from 'node:events';
import { request } from 'node:http';
import { describe, expect, it } from 'vitest';
import { createDirectory } from '../support/files.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';

const PASSPHRASE = 'a long passphrase';

/** A daemon with an editor who has a token, a passphrase, a recovery code, a sign-in and an agent. */
async function createEditorFixture() {
  const heed = await createInProcessCliFixture();
  const callAsOperator = async (operation, input = {}) => {
    const { stdout, stderr } = await heed.asOperator(['op', operation, JSON.stringify(input)]);
    expect(stderr).toBe('');
    return JSON.parse(stdout);
  };
  const editor = await callAsOperator('principal.add', { name: 'reviewer', role: 'editor' });
  const editorAgent = await callAsOperator('principal.add', { name: 'bot', role: 'agent', owner: editor.id });
  const { recovery_code } = (await heed.post('passphrase.change', { passphrase: PASSPHRASE }, editor.token)).body;
  const signInToken = (await heed.post('hub.sign_in', { name: 'reviewer', secret: PASSPHRASE })).body.token;
  const getStatus = async (...args) => (await heed.post(...args)).status;
  const getCredentialStatuses = async () => ({
    token: await getStatus('whoami', {}, editor.token),
    signIn: await getStatus('whoami', {}, signInToken),
    passphrase: await getStatus('passphrase.login', { name: 'reviewer', passphrase: PASSPHRASE }),
    recoveryCode: await getStatus('passphrase.reset', { recovery_code, passphrase: PASSPHRASE }),
    agentToken: await getStatus('whoami', {}, editorAgent.token),
  });
  return { ...heed, callAsOperator, editor, signInToken, getCredentialStatuses };
}

const ALL_REFUSED = { token: 401, signIn: 401, passphrase: 401, recoveryCode: 401, agentToken: 401 };

it("invalidates all of an editor's credentials when the operator revokes the editor's token", async () => {
  const { callAsOperator, editor, getCredentialStatuses } = await createEditorFixture();
  const { principals } = await callAsOperator('principal.list');
  const [{ token_id }] = principals.find(({ id }) => id === editor.id).tokens;

  await callAsOperator('token.revoke', { principal_id: editor.id, token_id });

  expect(await getCredentialStatuses()).toEqual(ALL_REFUSED);
});

it("invalidates all of a removed editor's credentials", async () => {
  const { callAsOperator, editor, getCredentialStatuses } = await createEditorFixture();

  await callAsOperator('principal.remove', { principal_id: editor.id });

  expect(await getCredentialStatuses()).toEqual(ALL_REFUSED);
});

it("issues a person an audited token that replaces their credentials but not their agents'", async () => {
  const { callAsOperator, editor, post, getCredentialStatuses } = await createEditorFixture();

  const { token } = await callAsOperator('token.issue', { principal_id: editor.id });

  expect((await post('whoami', {}, token)).body.id).toBe(editor.id);
  expect(await getCredentialStatuses()).toEqual({ ...ALL_REFUSED, agentToken: 200 });
  expect((await callAsOperator('audit.list')).entries[0]).toMatchObject({
    actor: 'operator',
    action: 'token.issue',
    subject: editor.id,
  });
});

it('refuses a request whose body arrives after its token was revoked', async () => {
  const { callAsOperator, editor, url } = await createEditorFixture();
  const headers = {
    authorization: `Bearer ${editor.token}`,
    'content-type': 'application/json',
    expect: '100-continue',
  };
  const upload = request(`${url}/api/v1/ops/procedure.list`, { method: 'POST', headers });
  const responseEvent = once(upload, 'response');
  await once(upload, 'continue');

  await callAsOperator('token.revoke', { principal_id: editor.id });
  upload.end('{}');

  const [response] = await responseEvent;
  expect(response.resume().statusCode).toBe(401);
});

describe.each(['token.revoke', 'principal.remove'])("%s of a project's agent", (operation) => {
  it('fails an open `heed watch --wait`', async () => {
    const { start, json, asOperator, agent_id } = await createInProcessCliFixture();
    const waitProcess = start(['watch', 'file', 'build.log', '--wait']);
    await expect.poll(async () => (await json(['watch', 'list'])).flows).toHaveLength(1);

    await asOperator(['op', operation, JSON.stringify({ principal_id: agent_id })]);

    const { status, stderr } = await waitProcess.done;
    expect(stderr).toContain('does not know that token');
    expect(status).not.toBe(0);
  });

  it('lets `heed init` register the project again, with no live watch', async () => {
    const { run, json, asOperator, agent_id } = await createInProcessCliFixture();
    await run(['watch', 'file', 'build.log']);
    await asOperator(['op', operation, JSON.stringify({ principal_id: agent_id })]);

    await asOperator(['init']);

    expect((await json(['watch', 'list'])).flows).toEqual([]);
    expect((await run(['watch', 'file', 'build.log'])).status).toBe(0);
  });
});

it('serves MCP over HTTP with a rotated token', async () => {
  const { post, url, agent_id, agent_token, operator_token } = await createInProcessCliFixture();
  const listTools = async (token) => {
    const response = await fetch(`${url}/mcp`, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${token}`,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
      },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' }),
    });
    return response.text();
  };
  await listTools(agent_token);

  const { token } = (await post('token.rotate', { principal_id: agent_id }, operator_token)).body;

  expect(await listTools(token)).toContain('"tools":[');
});

it('initializes two projects that have the same directory name', async () => {
  const { asOperator, post, baseDirectory, operator_token } = await createInProcessCliFixture();

  for (const parent of ['first', 'second'])
    await asOperator(['init'], { cwd: createDirectory(baseDirectory, `${parent}/api`) });

  const { principals } = (await post('principal.list', {}, operator_token)).body;
  expect(principals.map(({ name }) => name).toSorted()).toEqual(['api', 'api (2)', 'my project', 'operator']);
});
