import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createTestDatabase } from '../support/database.ts';
import { writeTestFile } from '../support/files.ts';
import { createInitializedCliFixture, createCliFixture } from '../support/cli-fixture.ts';

it.each(['token.revoke', 'principal.remove', 'token.rotate'])(
  'ends a long poll on another daemon after %s',
  async (operation) => {
    const { url: database_url } = await createTestDatabase();
    const configureDatabase = ({ home }) => writeTestFile(join(home, 'config.json'), JSON.stringify({ database_url }));
    const first = await createInitializedCliFixture(configureDatabase);
    const second = createCliFixture();
    configureDatabase(second);
    second.start(['serve']);
    await expect.poll(second.daemon).toBeDefined();
    const waitForInbox = (waiter, timeout_ms) =>
      second.post('inbox.wait', { session: 'one', waiter, timeout_ms }, first.agent_token);
    const longPoll = waitForInbox(2, 55_000);
    // An older waiter is superseded only once the long poll is open.
    await expect.poll(async () => (await waitForInbox(1, 0)).body.superseded).toBe(true);

    await first.post(operation, { principal_id: first.agent_id }, first.operator_token);

    expect((await longPoll).status).toBe(401);
  },
  // Shorter than timeout_ms, so that a long poll that is left open fails the test.
  50_000,
);
