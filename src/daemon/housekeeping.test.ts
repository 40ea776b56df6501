import { expect, it } from 'vitest';
import { createTestDaemon } from '../../test/support/test-daemon.ts';
import { buildTemplateSource } from '../../test/support/templates.ts';
import { DAY } from '../core/duration.ts';

it('prunes all but the last check of a long-ended watch, and no checks of a live watch', async () => {
  const { installTemplate, createWatch, operator, agent, advanceClock, listChecks } = await createTestDaemon();
  await installTemplate({
    trigger: { schedule: { interval: '300d' } },
    params: { n: { type: 'integer', min: 0, max: 9 } },
  });
  const watchIds = [
    (await createWatch({ n: 1 })).flow_id,
    (await createWatch({ n: 2 }, { expires_in: '99d' })).flow_id,
  ];
  for (const flow_id of watchIds) await operator('flow.check', { flow_id });
  await agent('flow.instance.end', { flow_id: watchIds[0] });
  const listCheckNumbers = () =>
    Promise.all(watchIds.map(async (id) => (await listChecks(id)).map(({ run_id }) => run_id.at(-1)).join()));
  await advanceClock(9 * DAY);
  await expect.poll(listCheckNumbers).toEqual(['2', '2,1']);
});

it('deletes a closed session only if it has nothing to inherit', async () => {
  const { installTemplate, createWatch, agent, advanceClock, executeSql, root } = await createTestDaemon();
  await installTemplate({
    trigger: { schedule: { interval: '300d' } },
    params: { n: { type: 'integer', min: 0, max: 9 } },
  });
  for (const session of ['idle', 'open', 'unread', 'watching'])
    await agent('session.open', { session, worktree: root });
  await createWatch({ n: 1 }, { session: 'watching', expires_in: '99d' });
  await createWatch({ n: 2 }, { session: 'unread', expires_in: '1h' });
  for (const session of ['idle', 'unread', 'watching']) await agent('session.close', { session });
  await advanceClock(DAY);
  await advanceClock(DAY);
  const listSessions = async () =>
    (await executeSql('select session from sessions order by session')).map(({ session }) => session);
  await expect.poll(listSessions).toEqual(['open', 'unread', 'watching']);
});

it('keeps a closed session that awaits a decision, so that its successor receives the decision', async () => {
  const { agent, createCaller, operator, decideProposal, advanceClock, executeSql, listUnreadItems, root } =
    await createTestDaemon();
  for (const session of ['requester', 'idle']) await agent('session.open', { session, worktree: root });
  const proposal = await createCaller('agent', agent.id, undefined, 'requester')('vault.allow', { tools: ['make'] });
  await operator('package.register', buildTemplateSource());
  for (const session of ['requester', 'idle']) await agent('session.close', { session });
  await advanceClock(DAY);
  await expect.poll(() => executeSql('select session from sessions')).toEqual([{ session: 'requester' }]);
  await decideProposal(proposal);
  await agent('session.open', { session: 'successor', worktree: root });
  expect(await listUnreadItems({ session: 'unrelated' })).toEqual([]);
  expect(await listUnreadItems({ session: 'successor' })).toMatchObject([{ kind: 'decision' }]);
});
