import { once } from 'node:events';
import { onTestFinished } from 'vitest';

/** Makes `server` listen on loopback until the test ends, and returns its port. */
export async function listenOnLoopback(server, port = 0, host = '127.0.0.1') {
  onTestFinished(() => void server.close().closeAllConnections?.());
  await once(server.listen(port, host), 'listening');
  return server.address().port;
}
