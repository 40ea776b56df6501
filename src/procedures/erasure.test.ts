import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { buildDraft, buildStep } from '../../test/support/bundles.ts';
import { writeTestFile } from '../../test/support/files.ts';
import { listFilesContaining } from '../../test/support/search-files.ts';
import { getRefusalCode, createTestDaemon } from '../../test/support/test-daemon.ts';
import { buildVerifiedStep } from '../../test/support/runs.ts';
import { DAY, MINUTE } from '../core/duration.ts';

const TEXT = 'zanzibar';
const flow_id = 'flow_release';

const createDraft = (scope, version) =>
  buildDraft(
    {
      scope,
      version,
      title: TEXT,
      summary: `${TEXT} ${version}`,
      tags: [TEXT],
      inputs: [{ name: TEXT, type: 'text', required: true }],
      vault_mirror_path: scope === 'personal' ? 'notes/release.md' : null,
    },
    [buildStep(`${TEXT} first`), buildStep(`${TEXT} second`)],
  );

/** Writes `TEXT` to versions, decided and pending requests, a run, the audit log, inboxes and notifications. */
async function createUsedProcedure(scope) {
  const heed = await createTestDaemon();
  const { agent, operator, saveProcedure } = heed;
  // No host resolves, so the notifications stay unsent.
  await operator('notify.set', { url: 'https://chat.example/hook' });
  await saveProcedure(createDraft(scope, '1.0.0'));
  await saveProcedure(createDraft(scope, '1.0.1'));
  const { state_id: base_state_id } = await agent('procedure.get', { flow_id });
  const propose = (version) =>
    agent('procedure.propose', { ...createDraft(scope, version), base_state_id, intent: TEXT });
  const reject = ({ proposal_id: id }) => operator('tray.decide', { id, approve: false, reason: TEXT });
  await reject(await propose('1.0.2'));
  const pendingProposal = await propose('1.0.3');

  const { run_id } = (await agent('run.start', { flow_id, inputs: { [TEXT]: TEXT }, task_ref: 'PROJ-1' })).run;
  const advance = (caller, to_status) => caller('run.advance', { run_id, to_status, reason: TEXT });
  await reject((await advance(agent, 'done')).run.step_states[0].waiting);
  await advance(operator, 'blocked');
  await advance(agent, 'done');
  return { ...heed, run_id, pendingProposal };
}

const deleteProcedure = async ({ agent, decideProposal }) =>
  decideProposal(await agent('procedure.delete', { flow_id, intent: `It mentions ${TEXT}` }));

/** Release 0.1.0 set the tombstone, and erased nothing outside the runs. */
const deleteAsFirstRelease = ({ restartDaemon, executeSql }) =>
  restartDaemon(async () => {
    await executeSql(`update procedures set deleted = 1, mirror_path = null where flow_id = '${flow_id}'`);
    await executeSql('delete from procedure_words');
  });

async function listTablesWithText({ dumpTables }) {
  return Object.entries(await dumpTables()).flatMap(([table, rows]) =>
    JSON.stringify(rows).includes(TEXT) ? table : [],
  );
}

describe.each([
  ['deleting a procedure', deleteProcedure],
  ['starting on a procedure that 0.1.0 deleted', deleteAsFirstRelease],
])('%s', (_title, deleteFromStore) => {
  it('erases its text from every table, and from the bytes of the store', async () => {
    const heed = await createUsedProcedure('project');
    expect((await listTablesWithText(heed)).toSorted()).toEqual([
      'audit',
      'inbox_items',
      'notifications',
      'procedure_versions',
      'procedure_words',
      'procedures',
      'run_log',
      'runs',
      'tray_items',
    ]);

    await deleteFromStore(heed);

    expect(await listTablesWithText(heed)).toEqual([]);
    expect(listFilesContaining(heed.home, TEXT)).toEqual([]);
  });

  it('removes its edited and copied mirrors from the home, and no other mirror', async () => {
    const heed = await createUsedProcedure('personal');
    await heed.saveProcedure(
      buildDraft({ flow_id: 'flow_other', scope: 'personal', vault_mirror_path: 'notes/other.md' }),
    );
    const directory = join(heed.home, 'mirrors', heed.operator.id, 'default/notes');
    const editedText = readFileSync(join(directory, 'release.md'), 'utf8').replace('first', 'edited');
    writeTestFile(join(directory, 'release.md'), editedText);
    writeTestFile(join(directory, 'release.md~'), editedText);

    await deleteFromStore(heed);

    await expect.poll(() => readdirSync(directory)).toEqual(['other.md']);
    expect(await listTablesWithText(heed)).toEqual([]);
  });

  it('keeps the tombstone, the decisions, and the pointers of its runs', async () => {
    const heed = await createUsedProcedure('project');
    const { agent, operator, run_id } = heed;

    await deleteFromStore(heed);

    expect(await getRefusalCode(heed.saveProcedure(buildDraft()))).toBe('flow_id_reserved');
    expect((await agent('run.get', { run_id })).run).toMatchObject({ status: 'abandoned', task_ref: 'PROJ-1' });
    expect((await operator('audit.list')).entries).toContainEqual(
      expect.objectContaining({
        action: 'tray.reject',
        detail: { title: 'Change flow_release 1.0.1 → 1.0.2', reason: null },
      }),
    );
  });

  it('rejects its pending proposals, and notifies the requester', async () => {
    const heed = await createUsedProcedure('project');

    await deleteFromStore(heed);

    expect((await heed.operator('tray.list')).items).toEqual([]);
    expect(await heed.listUnreadItems()).toContainEqual(
      expect.objectContaining({
        body: expect.stringContaining('was deleted'),
        data: { proposal_id: heed.pendingProposal.proposal_id, status: 'rejected' },
      }),
    );
  });

  it('still recognizes its bundles in a checkout, and no other bundle with its id', async () => {
    const heed = await createUsedProcedure('project');
    const documents = [createDraft('project', '1.0.0'), createDraft('project', '1.0.1'), buildDraft()];

    await deleteFromStore(heed);

    const { files } = await heed.agent('procedure.sync', {
      files: documents.map((document) => ({ name: 'a', document })),
    });
    expect(files.map(({ standing }) => standing)).toEqual(['gone', 'gone', 'refused']);
  });

  it('erases a reference that 0.1.0 stored as text', async () => {
    const heed = await createUsedProcedure('project');
    await heed.executeSql(`update runs set record = replace(record, 'PROJ-1', 'the ${TEXT} account')`);

    await deleteFromStore(heed);

    expect((await heed.agent('run.get', { run_id: heed.run_id })).run.task_ref).toBeNull();
  });
});

it('erases the candidate that a procedure was promoted from, and one that was merged into it', async () => {
  const heed = await createTestDaemon();
  const { agent, operator, decideProposal } = heed;
  await operator('gate.set', { gate: 'capture', open: true });
  await operator('vault.policy', { session_extraction: true });
  const extract = async (session, title, outline) =>
    (await agent('capture.extract', { session, title, outline })).candidates[0].candidate_id;
  const promotedId = await extract('a', 'Release', [`Call ${TEXT}`]);
  await decideProposal(await operator('capture.promote', { candidate_id: promotedId, scope: 'project' }));
  await operator('capture.merge', { candidate_id: await extract('b', `Visit ${TEXT}`, ['Pack']), flow_id });
  await extract('c', 'Unrelated', ['Sweep']);

  await deleteProcedure(heed);

  expect(await listTablesWithText(heed)).toEqual([]);
  expect((await agent('capture.list')).candidates).toMatchObject([{ draft_steps: ['Sweep'] }]);
});

it("erases the parameters in the lifecycle event of a proof's expired watch", async () => {
  const heed = await createTestDaemon();
  const check = { watch: 'file', params: { path: 'log', text: TEXT }, expires_in: '1d' };
  await heed.saveProcedure(buildDraft({}, [buildVerifiedStep('artifact_exists', check)]));
  const { run_id } = (await heed.agent('run.start', { flow_id })).run;
  await heed.agent('run.advance', { run_id, to_status: 'done' });
  await heed.advanceClock(DAY);
  expect(await listTablesWithText(heed)).toContain('outbox');

  await deleteProcedure(heed);

  expect(await listTablesWithText(heed)).toEqual([]);
});

it("erases the notice of a proof's watch from an unsent notification", async () => {
  const heed = await createTestDaemon();
  await heed.operator('notify.set', { url: 'https://chat.example/hook' });
  const check = { watch: 'file', params: { path: TEXT, until: 'missing' } };
  await heed.saveProcedure(buildDraft({}, [buildVerifiedStep('artifact_exists', check)]));
  const { run_id } = (await heed.agent('run.start', { flow_id })).run;
  await heed.agent('run.advance', { run_id, to_status: 'done' });
  await heed.advanceClock(0);
  await heed.advanceClock(6 * MINUTE);
  await expect.poll(() => listTablesWithText(heed)).toContain('notifications');

  await deleteProcedure(heed);

  expect(await listTablesWithText(heed)).toEqual([]);
});

it('leaves a personal procedure with the same id, and its pending edit', async () => {
  const heed = await createTestDaemon();
  await heed.saveProcedure(createDraft('personal', '1.0.0'));
  const { state_id: base_state_id } = await heed.agent('procedure.get', { flow_id });
  const edit = await heed.agent('procedure.propose', {
    ...createDraft('personal', '1.0.1'),
    base_state_id,
    intent: 'x',
  });
  await heed.saveProcedure(buildDraft());

  await deleteProcedure(heed);

  await heed.decideProposal(edit);
  expect((await heed.agent('procedure.get', { flow_id })).flow).toMatchObject({ version: '1.0.1', title: TEXT });
});
