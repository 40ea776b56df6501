import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { onTestFinished } from 'vitest';

/** The client options that select the 2026 revision of the protocol. */
export const REVISION_2026 = { versionNegotiation: { mode: { pin: '2026-07-28' } } };

/** The official client, on the HTTP endpoint of a CLI fixture's daemon. */
export async function connectOverHttp({ url, agent_token }, options, headers = {}) {
  const client = new Client({ name: 'test', version: '1' }, options);
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
      requestInit: { headers: { authorization: `Bearer ${agent_token}`, ...headers } },
    }),
  );
  onTestFinished(() => client.close());
  return client;
}

export const callTool = (client, name, input = {}) => client.callTool({ name, arguments: input });
