import { once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';
import { writeTestFile } from '../support/files.ts';

// The fixture fails the test if the daemon logs an error.
it('keeps an item for a client that disconnected while waiting, and tolerates an incomplete request', async () => {
  const { url, agent_token, post, project } = await createInProcessCliFixture();
  const callAsAgent = async (name, body) => (await post(name, body, agent_token)).body;
  const waitBody = JSON.stringify({ timeout_ms: 30_000 });
  const headers = { authorization: `Bearer ${agent_token}`, 'content-type': 'application/json' };
  const requestPromises = [waitBody, waitBody.slice(0, 5)].map(async (sentBody) => {
    const options = { method: 'POST', agent: false, headers: { ...headers, 'content-length': waitBody.length } };
    const client = request(`${url}/api/v1/ops/inbox.wait`, options);
    await new Promise((resolve) => client.write(sentBody, resolve));
    return client;
  });
  const openRequests = await Promise.all(requestPromises);
  const params = { path: join(project, 'flag') };
  const { flow_id } = await callAsAgent('flow.instantiate', { template: 'file', version: 1, params, expires_in: '1h' });
  await Promise.all(openRequests.map((client) => once(client.destroy(), 'error')));

  writeTestFile(params.path, 'x');
  expect((await callAsAgent('inbox.wait', waitBody)).items).toMatchObject([{ flow_id, outcome: 'met' }]);
});
