import * as z from 'zod';
import { formatLifecycleEventName, formatLifecycleSubject, LIFECYCLE_BODIES } from '../contract/lifecycle-event.ts';
import type { Operation } from '../contract/operations/declare.ts';
import { operations, type OperationName } from '../contract/operations/index.ts';
import { parseOperationName } from '../contract/operations/invoke.ts';
import { REFUSAL_STATUS } from '../contract/refusal.ts';
import { VERSION } from '../core/installation.ts';
import { needsVault, ROUTES, type Route } from './routes.ts';

const refusalSchema = z.object({
  code: z.enum(Object.keys(REFUSAL_STATUS)),
  message: z.string(),
  detail: z.record(z.string(), z.unknown()).optional(),
});

function toJsonSchema(schema: z.ZodType, io: 'input' | 'output'): object {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: 'any' });
  return rest;
}

const buildJsonContent = (schema: object) => ({ content: { 'application/json': { schema } } });

function describeOperation(name: OperationName) {
  const { summary, callers, output }: Operation = operations[name];
  return {
    summary,
    description: `Callers: ${callers.join(', ')}.`,
    ...(callers.includes('guest') && { security: [] }),
    responses: {
      200: { description: 'Done', ...buildJsonContent(toJsonSchema(output, 'output')) },
      default: { description: 'Refused', ...buildJsonContent({ $ref: '#/components/schemas/Refusal' }) },
    },
  };
}

function describeRoute(route: Route) {
  const { properties = {}, required = [] } = toJsonSchema(operations[route.operation].input, 'input') as {
    properties?: Record<string, object>;
    required?: string[];
  };
  const isPathParameter = (name: string): boolean => route.path.split('/').includes(`:${name}`);
  const callerFields = Object.entries(properties).filter(
    ([name]) => name !== 'vault_id' && !(name in (route.fixedFields ?? {})),
  );
  const bodyFields = route.method === 'POST' ? callerFields.filter(([name]) => !isPathParameter(name)) : [];
  const parameters = callerFields
    .filter((field) => !bodyFields.includes(field))
    .map(([name, schema]) => ({
      name,
      in: isPathParameter(name) ? 'path' : 'query',
      required: isPathParameter(name) || required.includes(name),
      schema,
    }));
  const vaultHeader = { name: 'X-Vault-Id', in: 'header', required: true, schema: { type: 'string' } };
  const body = {
    type: 'object',
    properties: Object.fromEntries(bodyFields),
    required: bodyFields.map(([name]) => name).filter((name) => required.includes(name)),
  };
  return {
    ...describeOperation(route.operation),
    parameters: needsVault(route) ? [vaultHeader, ...parameters] : parameters,
    ...(route.method === 'POST' && { requestBody: buildJsonContent(body) }),
  };
}

/** These are NATS notices, not HTTP callbacks, so they are an extension instead of OpenAPI's `webhooks`. */
const describeLifecycleEvent = (name: string) => ({
  module: 'basal',
  name,
  version: 1,
  subject: formatLifecycleSubject('{account}', name),
  description: 'The notice has an empty payload. events_get returns the body.',
  body: { $ref: `#/components/schemas/${name}` },
});

export function buildOpenApiDocument(): object {
  const eventSchemas = Object.fromEntries(
    Object.entries(LIFECYCLE_BODIES).map(([change, body]) => [
      formatLifecycleEventName(change),
      toJsonSchema(body, 'output'),
    ]),
  );
  const paths: Record<string, Record<string, object>> = {};
  for (const [name, { input }] of Object.entries<Operation>(operations)) {
    const requestBody = { required: true, ...buildJsonContent(toJsonSchema(input, 'input')) };
    paths[`/api/v1/ops/${name}`] = {
      post: { operationId: name, ...describeOperation(parseOperationName(name)), requestBody },
    };
  }
  for (const route of ROUTES)
    (paths[route.path.replace(/:(\w+)/g, '{$1}')] ??= {})[route.method.toLowerCase()] = describeRoute(route);
  return {
    openapi: '3.1.0',
    info: { title: 'Heed', version: VERSION },
    security: [{ token: [] }],
    paths,
    'x-events': Object.keys(eventSchemas).map(describeLifecycleEvent),
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      schemas: { Refusal: toJsonSchema(refusalSchema, 'output'), ...eventSchemas },
    },
  };
}
