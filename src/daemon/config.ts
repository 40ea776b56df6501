import { printParseErrorCode, visit } from 'jsonc-parser';
import * as z from 'zod';
import type { Home } from '../client/home.ts';
import { parseOrThrow } from '../contract/fields.ts';
import { isLoopback } from '../contract/locality.ts';
import { getErrorMessage, skipIfFileMissing } from '../core/errors.ts';
import { readTextFile } from '../core/files.ts';

export const POSTGRES_URL_PATTERN = /^postgres(ql)?:\/\//;

function isNatsUrl(text: string): boolean {
  try {
    const { protocol, hostname, pathname, search, hash, username, password } = new URL(text);
    decodeURIComponent(username + password);
    return /^(nats|tls):$/.test(protocol) && /^[^,]+$/.test(hostname) && /^\/?$/.test(pathname + search + hash);
  } catch {
    return false;
  }
}

const configSchema = z.strictObject({
  port: z.int().min(0).max(65_535).optional(),
  host: z.string().min(1).default('127.0.0.1'),
  public_url: z
    .url({ protocol: /^https$/, error: 'must be a URL that starts with https://', abort: true })
    .refine((url) => new URL(url).href === `${new URL(url).origin}/`, 'must have only a host and port')
    .optional(),
  database_url: z.string().regex(POSTGRES_URL_PATTERN, 'must start with postgres://').optional(),
  connect_to: z
    .array(z.string().regex(/^[\w.-]+=(\[[\da-f:.]+\]|[\w.-]+):\d{1,5}$/i, 'must be HOST=IP:PORT'))
    .default([]),
  nats_url: z
    .string()
    .refine(isNatsUrl, 'must be nats:// or tls:// and one HOST:PORT, with any credentials percent-encoded')
    .optional(),
  nats_account: z
    .string()
    .regex(/^[\w-]{1,64}$/, 'must be 1 to 64 letters, digits, dashes or _')
    .default('local'),
});

export type Config = z.output<typeof configSchema>;

export type ServeFlags = Record<string, unknown>;

/** `JSON.parse` gives no position for an unexpected token, and quotes the text, which may hold a password. */
function describeSyntaxError(text: string): string | undefined {
  let description: string | undefined;
  visit(
    text,
    {
      onError(code, _offset, _length, lineIndex, columnIndex) {
        const cause = printParseErrorCode(code)
          .replace(/\B[A-Z]/g, ' $&')
          .toLowerCase();
        description ??= `${cause} at line ${lineIndex + 1}, column ${columnIndex + 1}`;
      },
    },
    { disallowComments: true },
  );
  return description;
}

function readConfigFile(home: Home): ServeFlags {
  const path = home.getPath('config.json');
  let text = '';
  try {
    text = skipIfFileMissing(() => readTextFile(path)) ?? '';
    return JSON.parse(text.trim() || '{}') as ServeFlags;
  } catch (error) {
    const cause = (text && describeSyntaxError(text)) || getErrorMessage(error);
    throw new Error(`${path} cannot be read as JSON: ${cause}.`, { cause: error });
  }
}

export function saveSettings(home: Home, changes: Partial<Config>): void {
  home.write('config.json', `${JSON.stringify({ ...readConfigFile(home), ...changes }, null, 2)}\n`);
}

/** The flags of the last `heed serve`. */
export const readSavedFlags = (home: Home): ServeFlags => JSON.parse(home.read('flags.json') ?? '{}') as ServeFlags;

/** Returns the settings in `config.json`, overridden by `flags`. */
export function readConfig(home: Home, flags: ServeFlags): Config {
  const definedFlags = Object.entries(flags).filter(([, value]) => value !== undefined);
  const fileConfig = parseOrThrow(
    configSchema,
    readConfigFile(home),
    ({ field, message }) => new Error(`In ${home.getPath('config.json')}, ${field || 'the content'} ${message}.`),
  );
  const config = parseOrThrow(
    configSchema,
    { ...fileConfig, ...Object.fromEntries(definedFlags) },
    ({ field, message }) => new Error(`--${field.replaceAll('_', '-')} ${message}.`),
  );
  if (isLoopback(config.host) || config.public_url) return config;
  throw new Error(
    `Heed serves plain HTTP, which on ${config.host} would expose tokens to the network. Put a TLS proxy in front of it, and pass the proxy's URL as --public-url.`,
  );
}
