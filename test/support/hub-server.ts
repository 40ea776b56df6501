import { onTestFinished } from 'vitest';
import { RevocationGuard } from '../../src/access/revocable-handlers.ts';
import { Authenticator } from '../../src/access/tokens.ts';
import { createServer } from '../../src/http/server.ts';
import { createErrorLog } from './error-log.ts';

/** Serves the API and the Hub of an in-process daemon on a loopback port, until the test ends or `close` is called. */
export async function serveTestDaemon({ store, clock, handlers, errors }, { port = 0, publicUrl } = {}) {
  const log = createErrorLog(errors);
  const runtime = { store, clock, log };
  const authenticator = new Authenticator(runtime, undefined);
  authenticator.start();
  const revocationGuard = new RevocationGuard(runtime, authenticator);
  revocationGuard.start();
  const app = createServer({
    handlers: revocationGuard.wrapHandlers(handlers),
    authenticator,
    log,
    localSecrets: { localKey: 'local key', isProjectToken: () => false },
    address: { isLoopbackOnly: true, publicUrl: publicUrl && new URL(publicUrl) },
  });
  const url = await app.listen({ host: '127.0.0.1', port });
  const close = () => app.close();
  onTestFinished(close);
  return { url, close };
}
