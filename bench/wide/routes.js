// Times the HTTP routes other than /api/v1/ops. An entry's label is the method and the path. Its function performs
// untimed setup, and returns the expected pattern of the response, the path's parameters and the request's options.
import assert from 'node:assert/strict';
import { buildWebhookHeaders } from '../../test/support/github-mock.js';
import { buildUniqueProcedure, createProposal, startRun } from './fixtures.js';
import { generateName, WEBHOOK_SECRET } from './seed.js';
import { assertCoverage, timeCalls } from './timing.js';

const FLOW_PATH = '/api/v1/flows/{flow_id}';
const RUN_PATH = `${FLOW_PATH}/runs/{run_id}`;
const flow_id = 'flow_long';

function buildDocumentedCalls(store) {
  const startRunRef = async (procedureRef = { flow_id }) => ({
    ...procedureRef,
    ...(await startRun(store, procedureRef)),
  });
  const asAgent = { token: store.agentToken };
  return {
    'GET /api/v1/flows': () => [/flow_/],
    'POST /api/v1/flows': () => [/proposal_id/, {}, { body: { ...buildUniqueProcedure(), intent: 'To time it.' } }],
    'POST /api/v1/flows/import': () => [/proposal_id/, {}, { body: buildUniqueProcedure() }],
    [`GET ${FLOW_PATH}`]: () => [/Part 100/, { flow_id }],
    [`GET ${FLOW_PATH}/export`]: () => [/Part 100/, { flow_id }],
    [`GET ${FLOW_PATH}/projection`]: () => [/Part 100/, { flow_id }, { query: '?harness=cursor_skill' }],
    [`GET ${FLOW_PATH}/runs`]: () => [/run_id/, { flow_id }],
    [`POST ${FLOW_PATH}/runs`]: () => [/Part 1\b/, { flow_id }, asAgent],
    [`GET ${RUN_PATH}`]: () => [/Part 51/, { flow_id, run_id: store.openRunId }],
    [`GET ${RUN_PATH}/report`]: () => [/Part 100/, { flow_id, run_id: store.doneRunId }],
    [`POST ${RUN_PATH}/advance`]: async () => [/Part 2\b/, await startRunRef(), { body: { to_status: 'done' } }],
    [`POST ${RUN_PATH}/verify`]: async () => [
      /Part 2\b/,
      await startRunRef({ flow_id: 'flow_tested' }),
      { ...asAgent, body: { exit_code: 0 } },
    ],
    [`POST ${RUN_PATH}/abandon`]: async () => [/abandoned/, await startRunRef(), { body: { reason: 'Dropped' } }],
    [`POST ${RUN_PATH}/migrate`]: async () => [
      /1\.0\.19/,
      await startRunRef({ flow_id, flow_version: '1.0.0' }),
      asAgent,
    ],
    'POST /api/v1/proposals/{id}/approve': async () => [/approved/, { id: await createProposal(store) }],
    'POST /api/v1/proposals/{id}/reject': async () => [/rejected/, { id: await createProposal(store) }],
  };
}

/** The routes that the OpenAPI document does not list. The `hub` group times the Hub's pages. */
const buildOtherCalls = (store) => ({
  'GET /healthz': () => [/ok/],
  'GET /metrics': () => [/^heed_/m],
  'POST /api/v1/sign-in': () => [/csrf/, {}, { body: { secret: store.operatorToken } }],
  'POST /api/v1/hooks/github': () => {
    const body = { action: 'completed' };
    return [/accepted/, {}, { body, headers: buildWebhookHeaders(WEBHOOK_SECRET, 'check_run', JSON.stringify(body)) }];
  },
  'POST /api/v1/hooks/gitlab': () => {
    const headers = { 'x-gitlab-event': 'Job Hook', 'x-gitlab-token': WEBHOOK_SECRET, 'webhook-id': generateName() };
    return [/accepted/, {}, { headers }];
  },
});

/** `paths` is that of the OpenAPI document. */
export async function timeRoutes(store, paths) {
  const documentedCalls = buildDocumentedCalls(store);
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    path.includes('/ops/') ? [] : Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  assertCoverage(routes, Object.keys(documentedCalls));
  const [vaultId] = (await store.agent('whoami', {})).vaults;
  return timeCalls(
    '',
    { ...documentedCalls, ...buildOtherCalls(store) },
    async (label, [expected, params, options = {}]) => {
      const { token = store.operatorToken, query = '', body = {}, headers } = options;
      const [method, path] = label.replace(/\{(\w+)\}/g, (_match, name) => params[name]).split(' ');
      const response = await fetch(store.url + path + query, {
        method,
        headers: {
          authorization: `Bearer ${token}`,
          'content-type': 'application/json',
          'x-vault-id': vaultId,
          ...headers,
        },
        ...(method === 'POST' && { body: JSON.stringify(body) }),
      });
      const text = await response.text();
      assert(response.ok, text);
      assert.match(text, expected);
    },
  );
}
