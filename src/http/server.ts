import { isUtf8 } from 'node:buffer';
import fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import type { Authenticator } from '../access/tokens.ts';
import { GUEST, type Caller } from '../contract/caller.ts';
import { reportInternalError } from '../contract/internal-error.ts';
import type { Handlers } from '../contract/operations/index.ts';
import { authorizeRole, createLocalCall, invokeOperation, parseOperationName } from '../contract/operations/invoke.ts';
import { Refusal, REFUSAL_STATUS } from '../contract/refusal.ts';
import { getWireSchema } from '../contract/wire-schemas.ts';
import { getErrorCode, getErrorMessage } from '../core/errors.ts';
import { VERSION } from '../core/installation.ts';
import type { Log } from '../core/log.ts';
import { parseLosslessJson } from '../core/lossless-json.ts';
import type { McpHttpEndpoint } from '../mcp/http.ts';
import { addHookRoutes, HOOK_PATHS } from './hook-routes.ts';
import { addHubRoutes, extractRequestToken } from './hub-routes.ts';
import { isLocalRequest, type LocalSecrets } from './locality.ts';
import { InFlightRequests } from './in-flight-requests.ts';
import { buildOpenApiDocument } from './openapi.ts';
import { assertAllowedOrigin, type ServerAddress } from './origin-guard.ts';
import { buildOperationRequest, ROUTES } from './routes.ts';

const MAX_BODY_BYTES = 8 * 1024 * 1024;
const MAX_GUEST_BODY_BYTES = 64 * 1024;
/** A browser sends the cookies of every server on localhost, which can exceed Node's default of 16 KiB. */
const MAX_HEADER_BYTES = 256 * 1024;
/** Unlike `toString`, it removes a byte-order mark. */
const UTF8_DECODER = new TextDecoder();

declare module 'fastify' {
  interface FastifyRequest {
    caller: Caller | null;
  }
}

export interface ServerDependencies {
  handlers: Handlers;
  authenticator: Authenticator;
  log: Log;
  address: ServerAddress;
  localSecrets: LocalSecrets;
}

async function parseBody({ caller }: FastifyRequest, body: Buffer): Promise<unknown> {
  if (caller?.role === 'guest' && body.length > MAX_GUEST_BODY_BYTES)
    throw new Refusal('too_large', 'A request without a token may be at most 64 KiB.');
  if (!isUtf8(body)) throw new Refusal('invalid_params', 'The request body is not UTF-8.');
  try {
    return parseLosslessJson(UTF8_DECODER.decode(body) || '{}');
  } catch (error) {
    throw new Refusal('invalid_params', `The request body is not JSON: ${getErrorMessage(error)}.`);
  }
}

function toRefusal(error: unknown, bodyLimit: number, log: Log): Refusal {
  if (error instanceof Refusal) return error;
  if (getErrorCode(error) === 'FST_ERR_CTP_BODY_TOO_LARGE')
    return new Refusal('too_large', `A request may be at most ${bodyLimit / 1024 / 1024} MiB.`);
  if (getErrorCode(error) === 'FST_ERR_CTP_INVALID_MEDIA_TYPE')
    return new Refusal('invalid_params', 'The Content-Type header is malformed. Send application/json, or omit it.');
  if (((error as { statusCode?: number }).statusCode ?? 500) < 500)
    return new Refusal('invalid_params', getErrorMessage(error));
  return reportInternalError(error, log);
}

/** Fastify would otherwise load its schema compilers, which Heed does not use. */
const buildStubCompiler = () => (): never => {
  throw new Error('routes declare no schemas');
};

export function createServer({
  handlers,
  authenticator,
  log,
  address,
  localSecrets,
}: ServerDependencies): FastifyInstance {
  function sendRefusal(error: unknown, request: FastifyRequest, reply: FastifyReply): void {
    const refusal = toRefusal(error, request.routeOptions.bodyLimit, log);
    if (refusal.code === 'unauthenticated') reply.header('www-authenticate', 'Bearer');
    reply.code(REFUSAL_STATUS[refusal.code]).send(refusal.toJSON());
  }

  const app = fastify({
    http: { maxHeaderSize: MAX_HEADER_BYTES },
    // The router's errors, such as a malformed URL, do not reach the error handler.
    frameworkErrors: sendRefusal,
    bodyLimit: MAX_BODY_BYTES,
    forceCloseConnections: true,
    return503OnClosing: false,
    schemaController: { compilersFactory: { buildValidator: buildStubCompiler, buildSerializer: buildStubCompiler } },
  });

  const inFlightRequests = new InFlightRequests();
  app.addHook('preClose', () => inFlightRequests.drain());
  app.decorateRequest('caller', null);
  app.removeAllContentTypeParsers();
  // Parse every content type as JSON, because `curl -d` sends a form type. Tokens, not content types, prevent CSRF.
  // Fastify caches the lookup only for a type that is named.
  app.addContentTypeParser(['application/json', '*'], { parseAs: 'buffer' }, parseBody);
  app.setErrorHandler(sendRefusal);
  app.setNotFoundHandler(() => {
    throw new Refusal(
      'not_found',
      'There is no such route. Operations are POST /api/v1/ops/NAME; /api/v1/openapi.json lists them.',
    );
  });
  app.addHook('onRequest', async (request) => {
    // Webhooks arrive through a tunnel or proxy with another Host header, and are authenticated by their signature.
    if (HOOK_PATHS.includes(request.routeOptions.url ?? '')) return;
    assertAllowedOrigin(request.headers, address);
    const token = extractRequestToken(request);
    const caller = await authenticator.authenticateToken(token);
    const session = request.headers['x-heed-session'];
    request.caller = {
      ...caller,
      ...(typeof session === 'string' && { session: session.slice(0, 256) }),
      ...(!isLocalRequest(request.raw, { role: caller.role, token }, address, localSecrets) && { remote: true }),
    };
  });

  let openApi: object | undefined;
  app.get('/healthz', () => ({ status: 'ok', pid: process.pid, version: VERSION }));
  app.get('/metrics', async ({ caller }, reply) => {
    const statistics = await createLocalCall(handlers, caller ?? GUEST)('daemon.statistics', {});
    const { type, text } = await (await import('./metrics.ts')).renderMetrics(statistics);
    return reply.type(type).send(text);
  });
  app.get('/api/v1/openapi.json', () => (openApi ??= buildOpenApiDocument()));

  app.get<{ Params: { name: string } }>('/api/v1/schemas/:name', ({ params }) =>
    getWireSchema(params.name.replace(/\.json$/, '')),
  );
  app.post<{ Params: { name: string } }>(
    '/api/v1/ops/:name',
    // Authorize before the body is read.
    {
      onRequest: async ({ params, caller }) => authorizeRole(parseOperationName(params.name), caller?.role ?? 'guest'),
    },
    ({ params, body = {}, caller }, reply) =>
      invokeOperation(handlers, parseOperationName(params.name), body, {
        caller: caller ?? GUEST,
        signal: inFlightRequests.track(reply.raw),
      }),
  );

  for (const route of ROUTES) {
    const { method, path: url, operation, serializeReply } = route;
    app.route({
      method,
      url,
      onRequest: async ({ caller }) => authorizeRole(operation, caller?.role ?? 'guest'),
      async handler(request, reply) {
        const result = await invokeOperation(handlers, operation, buildOperationRequest(route, request), {
          caller: request.caller ?? GUEST,
          signal: inFlightRequests.track(reply.raw),
        });
        return serializeReply
          ? reply.type('application/json; charset=utf-8').send(serializeReply(result as never))
          : result;
      },
    });
  }

  addHookRoutes(app, handlers);
  addHubRoutes(app, handlers);

  let mcp: Promise<McpHttpEndpoint> | undefined;
  app.all(
    '/mcp',
    { onRequest: async ({ caller }) => authorizeRole('session.open', caller?.role ?? 'guest') },
    async (request, reply) => {
      const endpoint = await (mcp ??= import('../mcp/http.ts').then(
        ({ McpHttpEndpoint }) => new McpHttpEndpoint(handlers, log),
      ));
      reply.hijack();
      await endpoint.serve(request.caller ?? GUEST, request.raw, reply.raw, request.body);
    },
  );
  app.addHook('onClose', async () => (await mcp?.catch(() => undefined))?.close());
  return app;
}
