import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { getCACertificates, type ConnectionOptions } from 'node:tls';
import { getErrorMessage } from '../../core/errors.ts';
import { readBoundedFile } from '../../core/files.ts';

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

/** The URL parameters that are interpreted here. The driver must not see them, since it gives them other meanings. */
export const TLS_PARAMETERS = ['ssl', 'sslmode', 'sslrootcert', 'sslcert', 'sslkey', 'sslcrl'];

/** The driver's own `ssl` parameter, as an `sslmode`. */
const MODE_BY_SSL_PARAMETER: Record<string, string> = {
  true: 'verify-full',
  1: 'verify-full',
  false: 'disable',
  0: 'disable',
};

/** One way to connect: TLS options, or false for plain text. Call it per connection, since certificates get renewed. */
export type TlsLoader = () => ConnectionOptions | false;

const loadPlainText: TlsLoader = () => false;

function findDefaultFile(name: string): string | undefined {
  const path = join(homedir(), '.postgresql', name);
  return existsSync(path) ? path : undefined;
}

function loadVerification(mode: string, rootCertificate: string | undefined): ConnectionOptions {
  if (rootCertificate === 'system') return { ca: [...getCACertificates('system'), ...getCACertificates('default')] };
  // Anyone can obtain a certificate from a public CA, so without `rootCertificate`, `verify-ca` also checks the host.
  if (!rootCertificate) return { rejectUnauthorized: mode.startsWith('verify-') };
  const ca = readBoundedFile(rootCertificate);
  return mode === 'verify-full' ? { ca } : { ca, checkServerIdentity: () => undefined };
}

/** The ways to connect that libpq would try for these URL parameters, in order. */
export function createTlsLoaders(parameters: URLSearchParams, isUnixSocket: boolean): TlsLoader[] {
  const getSetting = (name: string) => parameters.get(name) || process.env[`PG${name.toUpperCase()}`] || undefined;
  const rootCertificate = getSetting('sslrootcert') ?? findDefaultFile('root.crt');
  const certificate = getSetting('sslcert') ?? findDefaultFile('postgresql.crt');
  const key = certificate && (getSetting('sslkey') ?? findDefaultFile('postgresql.key'));
  const revocationList = getSetting('sslcrl') ?? findDefaultFile('root.crl');
  const ssl = parameters.get('ssl');
  const needsTls = rootCertificate === 'system' || getSetting('sslnegotiation') === 'direct';
  const hasCertificateParameter = ['sslrootcert', 'sslcert', 'sslkey'].some((name) => parameters.get(name));
  const mode =
    parameters.get('sslmode') ||
    (ssl && (MODE_BY_SSL_PARAMETER[ssl] ?? ssl)) ||
    getSetting('sslmode') ||
    (needsTls || hasCertificateParameter ? 'verify-full' : 'prefer');

  if (!SSL_MODES.includes(mode) && mode !== 'no-verify')
    throw new Error(`sslmode must be one of ${SSL_MODES.join(', ')}, but is "${mode}"`);
  if (rootCertificate === 'system' && mode !== 'verify-full')
    throw new Error(`sslrootcert=system requires sslmode=verify-full, but sslmode is "${mode}"`);

  const loadTls: TlsLoader = () => ({
    ...loadVerification(mode, mode === 'no-verify' ? undefined : rootCertificate),
    ...(certificate && { cert: readBoundedFile(certificate) }),
    ...(key && { key: readBoundedFile(key) }),
    ...(revocationList && { crl: readBoundedFile(revocationList) }),
  });
  if (mode === 'disable' || isUnixSocket) return [loadPlainText];
  if (mode === 'allow') return [loadPlainText, loadTls];
  return mode === 'prefer' ? [loadTls, loadPlainText] : [loadTls];
}

/** True if the server was not reached, in which case another attempt would only repeat the timeout. */
const isUnreachable = (error: unknown): boolean =>
  error instanceof AggregateError || /^(connect|getaddrinfo) |timeout/.test(getErrorMessage(error));

/** Returns the first connection that succeeds. `attempts` follows the order of `createTlsLoaders`. */
export async function connectWithFallback<Attempt, Connection>(
  attempts: Attempt[],
  connect: (attempt: Attempt) => Promise<Connection>,
): Promise<Connection> {
  const errors: unknown[] = [];
  for (const attempt of attempts) {
    try {
      return await connect(attempt);
    } catch (error) {
      if (isUnreachable(error)) throw error;
      errors.push(error);
    }
  }
  // When TLS is optional, a server without it is not the cause of the failure.
  const causes = errors.filter((error) => !/does not support SSL/.test(getErrorMessage(error)));
  const messages = new Set(causes.map(getErrorMessage));
  throw messages.size > 1 ? new Error([...messages].join('; then '), { cause: causes[0] }) : (causes[0] ?? errors[0]);
}
