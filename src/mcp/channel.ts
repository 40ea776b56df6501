import type { McpServer } from '@modelcontextprotocol/server';
import { retryRequest } from '../client/outage.ts';
import { truncateText, escapeLine } from '../core/text.ts';
import type { ToolContext } from './tool.ts';

const POLL_TIMEOUT_MS = 25_000;
const RETRY_DELAY_MS = 2000;

export const CHANNEL_CAPABILITY = { experimental: { 'claude/channel': {} } };

/** A disabled channel drops notifications silently, so this sends only titles and leaves the items unacknowledged. */
export async function sendChannelNotifications(
  { server }: McpServer,
  getContext: () => Promise<ToolContext>,
): Promise<never> {
  const pollOnce = async (after: number): Promise<number> => {
    const { call, session } = await getContext();
    const { items, cursor } = await call('inbox.wait', { session, after, timeout_ms: POLL_TIMEOUT_MS });
    const titles = items.filter(({ action }) => action === 'wake').map(({ title }) => escapeLine(title));
    const content = `Heed has news, which watch_wait gives in full: ${truncateText(titles.join('; '), 1000)}`;
    if (titles.length > 0)
      await server.notification({
        method: 'notifications/claude/channel',
        params: { content, meta: { seq: String(cursor) } },
      });
    return cursor;
  };
  let after = 0;
  for (;;)
    after = await retryRequest(
      () => pollOnce(after),
      () => RETRY_DELAY_MS,
    );
}
