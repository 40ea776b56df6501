import type { FastifyRequest } from 'fastify';
import type { OperationName } from '../contract/operations/index.ts';
import { createFieldError } from '../contract/refusal.ts';
import { isRecord, type Json } from '../core/json.ts';
import { serializeBundle } from '../procedures/format/bundle.ts';

export interface Route {
  method: 'GET' | 'POST';
  /** Each `:name` is a field of the operation. */
  path: string;
  operation: OperationName;
  /** Request fields whose values the route sets. */
  fixedFields?: Record<string, Json>;
  /** For a reply whose exact bytes are part of the contract. */
  serializeReply?: (reply: never) => string;
}

const FLOWS_PATH = '/api/v1/flows';
const FLOW_PATH = `${FLOWS_PATH}/:flow_id`;

/** The REST routes of the procedure contract. Each maps to an operation. */
export const ROUTES: Route[] = [
  { method: 'GET', path: FLOWS_PATH, operation: 'procedure.list' },
  { method: 'POST', path: FLOWS_PATH, operation: 'procedure.propose' },
  { method: 'POST', path: `${FLOWS_PATH}/import`, operation: 'procedure.import' },
  { method: 'GET', path: FLOW_PATH, operation: 'procedure.get' },
  { method: 'GET', path: `${FLOW_PATH}/export`, operation: 'procedure.export', serializeReply: serializeBundle },
  { method: 'GET', path: `${FLOW_PATH}/projection`, operation: 'procedure.project' },
  { method: 'GET', path: `${FLOW_PATH}/runs`, operation: 'run.list' },
  { method: 'POST', path: `${FLOW_PATH}/runs`, operation: 'run.start' },
  { method: 'GET', path: `${FLOW_PATH}/runs/:run_id`, operation: 'run.get' },
  { method: 'GET', path: `${FLOW_PATH}/runs/:run_id/report`, operation: 'run.report' },
  ...(['advance', 'verify', 'abandon', 'migrate'] as const).map((verb): Route => ({
    method: 'POST',
    path: `${FLOW_PATH}/runs/:run_id/${verb}`,
    operation: `run.${verb}`,
  })),
  { method: 'POST', path: '/api/v1/proposals/:id/approve', operation: 'tray.decide', fixedFields: { approve: true } },
  { method: 'POST', path: '/api/v1/proposals/:id/reject', operation: 'tray.decide', fixedFields: { approve: false } },
];

export const needsVault = (route: Route): boolean => route.path.startsWith(FLOWS_PATH);

function parseQueryValue(name: string, value: unknown): unknown {
  if (name === 'limit' || name === 'wait_ms') return Number(value);
  const isFlag = ['open', 'mine', 'refresh'].includes(name) && (value === 'true' || value === 'false');
  return isFlag ? value === 'true' : value;
}

/** Builds the operation's request from the query, body, path parameters and headers. */
export function buildOperationRequest(route: Route, { body = {}, query, params, headers }: FastifyRequest): unknown {
  const vault_id = headers['x-vault-id'];
  if (needsVault(route) && !vault_id)
    throw createFieldError('X-Vault-Id', 'Name the vault in the header X-Vault-Id. The first is "default".');
  if (!isRecord(body)) return body;
  const queryEntries = Object.entries(query as Record<string, unknown>)
    .filter(([, value]) => value !== '')
    .map(([name, value]): [string, unknown] => [name, parseQueryValue(name, value)]);
  return {
    ...Object.fromEntries(queryEntries),
    ...body,
    ...(params as object),
    ...route.fixedFields,
    ...(needsVault(route) && { vault_id }),
  };
}
