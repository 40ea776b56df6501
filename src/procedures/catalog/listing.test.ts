import { expect, it } from 'vitest';
import { buildBundle, buildDraft } from '../../../test/support/bundles.ts';
import { createTestDaemon } from '../../../test/support/test-daemon.ts';
import { insertAll } from '../../store/batches.ts';
import { MAX_SORTED_MATCHES } from './listing.ts';

async function listAllPages(caller, filter) {
  const pages = [await caller('procedure.list', filter)];
  while (pages.at(-1).next_cursor)
    pages.push(await caller('procedure.list', { ...filter, cursor: pages.at(-1).next_cursor }));
  return pages;
}

it('pages through a personal procedure and the shared one that hides it, and names who wrote a version', async () => {
  const { operator, saveProcedure } = await createTestDaemon();
  await saveProcedure(buildDraft({ scope: 'personal', title: 'Mine' }));
  await saveProcedure(buildDraft(), { proposer: operator });
  await saveProcedure(buildDraft({ flow_id: 'flow_solo', scope: 'personal', title: 'Solo' }));
  const listTitles = async (filter) =>
    (await listAllPages(operator, { ...filter, limit: 1 })).map(({ flows, hidden_ids }) => [
      flows[0]?.title,
      hidden_ids,
    ]);

  expect(await listTitles({})).toEqual([
    ['Release', undefined],
    ['Solo', undefined],
  ]);
  expect(await listTitles({ include_hidden: true })).toEqual([
    ['Release', []],
    ['Mine', ['flow_release']],
    ['Solo', []],
  ]);
  expect(await listTitles({ include_hidden: true, q: 'mine' })).toEqual([['Mine', ['flow_release']]]);

  const { principals } = await operator('principal.list');
  const findName = (role) => principals.find((principal) => principal.role === role).name;
  expect((await operator('procedure.versions', { flow_id: 'flow_solo' })).versions).toMatchObject([
    { proposed_by: findName('agent'), approved_by: findName('operator') },
  ]);
});

it('finds the same procedures whether the search terms are rare or common', async () => {
  const { operator, store } = await createTestDaemon();
  const { vault_id } = await operator('procedure.list');
  const { flow } = buildBundle();
  const indexes = Array.from({ length: 2 * MAX_SORTED_MATCHES + 10 }, (_, index) => index);
  const toProcedureId = (index) => `flow_p${String(index).padStart(5, '0')}`;
  const listWords = (index) => ['all', index % 2 ? 'odd' : 'even', ...(index % 7 ? [] : ['seventh', 'seven'])];
  await store.write(async (tx) => {
    const columns = { vault_id, owner_id: '', scope: 'project', version: '1.0.0', deleted: 0 };
    const flowIds = indexes.map(toProcedureId);
    await insertAll(
      tx,
      'procedures',
      flowIds.toReversed().map((flow_id) => ({ ...columns, flow_id, flow: JSON.stringify({ ...flow, flow_id }) })),
    );
    const rows = await tx.selectFrom('procedures').select('id').orderBy('flow_id').execute();
    await insertAll(
      tx,
      'procedure_words',
      rows.flatMap(({ id }, index) => listWords(index).map((word) => ({ vault_id, word, procedure_id: id }))),
    );
  });

  for (const q of ['al od', 'odd even', 'all sev', 'odd seventh', 'all none']) {
    const pages = await listAllPages(operator, { q, limit: 400 });
    const hasTerms = (index) => q.split(' ').every((term) => listWords(index).some((word) => word.startsWith(term)));
    expect(
      pages.flatMap(({ flows }) => flows.map(({ flow_id }) => flow_id)),
      q,
    ).toEqual(indexes.filter(hasTerms).map(toProcedureId));
  }
});
