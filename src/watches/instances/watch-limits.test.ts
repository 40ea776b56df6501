import { expect, it } from 'vitest';
import { createTestDaemon, getRefusal } from '../../../test/support/test-daemon.ts';

const openSession = (agent, session) => agent('session.open', { session, worktree: `/${session}` });

it("counts an ended conversation's watches against max_per_agent, and says so", async () => {
  const { agent, installTemplate, instantiateWatch } = await createTestDaemon();
  const params = { n: { type: 'integer', min: 0, max: 9 } };
  await installTemplate({ params, template: { max_per_agent: 1, max_lifetime: '9d' } });
  await openSession(agent, 'first');
  await instantiateWatch({ n: 1 }, { session: 'first' });
  await agent('session.close', { session: 'first' });
  expect((await getRefusal(instantiateWatch({ n: 2 }))).message).toContain('including 1 of ended conversations');
});
