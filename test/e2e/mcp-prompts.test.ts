import { expect, it } from 'vitest';
import { buildDraft } from '../support/bundles.ts';
import { createInitializedCliFixture } from '../support/cli-fixture.ts';
import { connectOverHttp, REVISION_2026 } from '../support/mcp-clients.ts';

/** Connects a client that lists the prompts again after each notification, and returns the lists so far. */
async function recordPromptLists(connect, options) {
  const lists = [];
  const onChanged = (_error, prompts) => lists.push(prompts.map(({ name }) => name));
  const client = await connect({ ...options, listChanged: { prompts: { onChanged, debounceMs: 0 } } });
  await client.listPrompts();
  return lists;
}

it('notifies each client once when a procedure is approved, on both transports and revisions', async () => {
  const heed = await createInitializedCliFixture();
  async function saveProcedure(flow_id) {
    const proposal = await heed.post(
      'procedure.propose',
      { ...buildDraft({ flow_id }), intent: 'a test' },
      heed.agent_token,
    );
    await heed.post('tray.decide', { id: proposal.body.proposal_id, approve: true }, heed.operator_token);
  }
  const connectHttp = (options) => connectOverHttp(heed, options);
  const stdioLists = await Promise.all([{}, REVISION_2026].map((options) => recordPromptLists(heed.mcp, options)));
  const httpLists = await Promise.all(
    [{}, REVISION_2026, REVISION_2026].map((options) => recordPromptLists(connectHttp, options)),
  );

  await saveProcedure('flow_first');
  const expectedList = expect.arrayContaining(['flow_first']);
  for (const lists of [...stdioLists, ...httpLists]) await expect.poll(() => lists).toEqual([expectedList]);

  await heed.run(['stop']);
  await heed.run(['inbox']);
  await saveProcedure('flow_second');
  for (const lists of stdioLists)
    await expect.poll(() => lists).toEqual([expectedList, expect.arrayContaining(['flow_second'])]);
});
