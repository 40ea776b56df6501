import { extname } from 'node:path';
import { parseCookie, stringifySetCookie } from 'cookie';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { GUEST } from '../contract/caller.ts';
import type { Handlers, Request } from '../contract/operations/index.ts';
import { createLocalCall } from '../contract/operations/invoke.ts';
import { Refusal } from '../contract/refusal.ts';
import { BUILD } from '../core/installation.ts';
import { readBuiltFile } from '../core/retained-files.ts';

const CSRF_SUFFIX_LENGTH = 24;
const COOKIE_MAX_AGE_SECONDS = 12 * 60 * 60;

const PAGE_HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-cache',
  vary: 'accept-encoding',
};

const CONTENT_TYPES: Record<string, string> = { '.js': 'text/javascript', '.css': 'text/css', '.svg': 'image/svg+xml' };

/** An asset's name contains the hash of its content. */
const ASSET_NAME_PATTERN = /^[\w.-]+-[\w-]{8}\.(js|css|svg)$/;
const ASSET_HEADERS = { 'cache-control': 'max-age=31536000, immutable' };

const EDITOR_PATH_PATTERN = /^procedures\/[^/]+\/(new|[^/]+\/(edit|duplicate))$/;

/** Browsers send a cookie to every port of its host, so two daemons need two names. */
const getCookieName = ({ headers }: FastifyRequest): string => `heed_${/:(\d+)$/.exec(headers.host ?? '')?.[1] ?? ''}`;

/**
 * Returns the bearer token, or the sign-in cookie joined with the CSRF header. A forged request or a stolen cookie
 * lacks the header.
 */
export function extractRequestToken(request: FastifyRequest): string | undefined {
  const { authorization = '', cookie = '', 'x-heed-csrf': tokenSuffix } = request.headers;
  if (typeof tokenSuffix !== 'string') return /^Bearer +(\S+)$/i.exec(authorization)?.[1];
  const tokenPrefix = parseCookie(cookie)[getCookieName(request)];
  return tokenPrefix ? tokenPrefix + tokenSuffix : undefined;
}

/** Lets a browser fetch and compile the chunks of the page at `path` in parallel with the shell. */
function buildPreloadHeader(path: string): string[] {
  const chunksByPage = new Map(
    Object.entries(JSON.parse(readBuiltFile('hub', 'preloads.json').toString()) as Record<string, string[]>),
  );
  const pageNames = [path.split('/')[0] || 'overview', ...(EDITOR_PATH_PATTERN.test(path) ? ['editor'] : [])];
  const fileNames = new Set(pageNames.flatMap((name) => chunksByPage.get(name) ?? []));
  return [...fileNames].map((fileName) => `</hub/${fileName}>; rel=modulepreload`);
}

export function addHubRoutes(app: FastifyInstance, handlers: Handlers): void {
  app.get('/', (_request, reply) => reply.redirect('/hub/'));
  app.get('/hub', (_request, reply) => reply.redirect('/hub/'));

  // Served from files that stay open, not by a static-file plugin, so that the Hub works after the installation is removed.
  app.get<{ Params: { '*': string } }>('/hub/*', ({ params, headers }, reply) => {
    const path = params['*'];
    const isAsset = ASSET_NAME_PATTERN.test(path);
    const contentType = BUILD?.files.includes(`hub/${path}`) ? CONTENT_TYPES[extname(path)] : undefined;
    if (isAsset && !contentType) throw new Refusal('not_found', `${path} belongs to another build. Reload the page.`);
    const fileName = contentType ? path : 'index.html';
    const acceptsGzip = /\bgzip\b/.test(headers['accept-encoding'] ?? '');
    return reply
      .headers({
        ...PAGE_HEADERS,
        ...(isAsset ? ASSET_HEADERS : { link: buildPreloadHeader(path) }),
        ...(acceptsGzip && { 'content-encoding': 'gzip' }),
      })
      .type(`${contentType ?? 'text/html'}; charset=utf-8`)
      .send(readBuiltFile('hub', acceptsGzip ? `${fileName}.gz` : fileName));
  });

  app.post('/api/v1/sign-in', async (request, reply) => {
    const { token, expires_at } = await createLocalCall(handlers, GUEST)(
      'hub.sign_in',
      request.body as Request<'hub.sign_in'>,
    );
    const cookie = stringifySetCookie({
      name: getCookieName(request),
      value: token.slice(0, -CSRF_SUFFIX_LENGTH),
      path: '/api',
      httpOnly: true,
      sameSite: 'strict',
      maxAge: COOKIE_MAX_AGE_SECONDS,
      secure: request.headers.origin?.startsWith('https:') ?? false,
    });
    reply.header('set-cookie', cookie);
    return { csrf: token.slice(-CSRF_SUFFIX_LENGTH), expires_at };
  });
}
