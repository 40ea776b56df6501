import type { IncomingHttpHeaders } from 'node:http';
import type { FastifyInstance } from 'fastify';
import { GUEST } from '../contract/caller.ts';
import type { Handlers } from '../contract/operations/index.ts';

const GITHUB_HOOK_PATH = '/api/v1/hooks/github';
const GITLAB_HOOK_PATH = '/api/v1/hooks/gitlab';
export const HOOK_PATHS = [GITHUB_HOOK_PATH, GITLAB_HOOK_PATH];

/** The maximum payload size of both forges. */
const MAX_PAYLOAD_BYTES = 25 * 1024 * 1024;

const CONTEXT = { caller: GUEST, signal: () => new AbortController().signal };

const readHeader = (headers: IncomingHttpHeaders, name: string): string => String(headers[name] ?? '');

/**
 * A signature covers the exact bytes, so these routes keep the body unparsed. They call the handlers directly, because
 * screening for secrets would refuse GitLab's token.
 */
export function addHookRoutes(app: FastifyInstance, handlers: Handlers): void {
  void app.register((scope, _options, done) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', { parseAs: 'string' }, (_request, body, onParsed) => onParsed(null, body));
    const options = { bodyLimit: MAX_PAYLOAD_BYTES };
    scope.post<{ Body: string | undefined }>(GITHUB_HOOK_PATH, options, ({ headers, body = '' }) => {
      const hook = {
        event: readHeader(headers, 'x-github-event'),
        delivery: readHeader(headers, 'x-github-delivery'),
        signature: readHeader(headers, 'x-hub-signature-256'),
        body,
      };
      return handlers['hook.github'](hook, CONTEXT);
    });
    scope.post<{ Body: string | undefined }>(GITLAB_HOOK_PATH, options, ({ headers, body = '' }) => {
      const hook = {
        event: readHeader(headers, 'x-gitlab-event'),
        delivery: readHeader(headers, 'webhook-id') || readHeader(headers, 'idempotency-key'),
        token: readHeader(headers, 'x-gitlab-token'),
        timestamp: readHeader(headers, 'webhook-timestamp'),
        signature: readHeader(headers, 'webhook-signature'),
        body,
      };
      return handlers['hook.gitlab'](hook, CONTEXT);
    });
    done();
  });
}
