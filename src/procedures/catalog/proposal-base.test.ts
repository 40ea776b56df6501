import { describe, expect, it } from 'vitest';
import { buildDraft, buildStep } from '../../../test/support/bundles.ts';
import { createTestDaemon, getRefusal, getRefusalCode } from '../../../test/support/test-daemon.ts';
import { incrementVersionIfUnchanged } from '../format/diff.ts';
import { validateBundle } from '../format/validate.ts';

const RELEASE = { flow_id: 'flow_release' };
const PERSONAL_RELEASE = { ...RELEASE, scope: 'personal' };

/** Makes the calls that the Hub's editor makes. */
async function editInHub(caller, procedureRef, editText) {
  const { text, state_id: base_state_id } = await caller('procedure.source', procedureRef);
  const validation = await caller('procedure.validate', { text: editText(text), base_state_id });
  const { flow, steps } = validation.bundle ?? {};
  return { validation, propose: () => caller('procedure.propose', { flow, steps, base_state_id, intent: 'x' }) };
}

describe('a proposal that changes nothing', () => {
  const UNCHANGED = { code: 'state_conflict', detail: { unchanged: true, version: '1.0.0' } };

  it.each(['1.0.0', '1.0.1', '2.0.0'])('is refused by propose and import at version %s', async (version) => {
    const { agent, operator, saveProcedure } = await createTestDaemon();
    await saveProcedure(buildDraft());

    expect(await getRefusal(saveProcedure(buildDraft({ version })))).toMatchObject(UNCHANGED);
    expect(await getRefusal(agent('procedure.import', buildDraft({ version })))).toMatchObject(UNCHANGED);
    expect((await operator('tray.list')).items).toEqual([]);
  });

  it("is refused from the Hub's editor", async () => {
    const { operator, saveProcedure } = await createTestDaemon();
    await saveProcedure(buildDraft());
    const { validation, propose } = await editInHub(operator, RELEASE, (text) => `# A comment\n${text}`);

    expect(validation).toMatchObject({ faults: [], changes: [] });
    expect(await getRefusal(propose())).toMatchObject(UNCHANGED);
  });

  it("is accepted from a checkout, so that the vault reaches the team's version", async () => {
    const { agent, saveProcedure, decideProposal } = await createTestDaemon();
    await saveProcedure(buildDraft());
    const files = [{ name: 'release.json', document: buildDraft({ version: '1.0.2' }) }];
    await decideProposal(await agent('procedure.sync', { files, retired: [] }));

    expect((await agent('procedure.get', RELEASE)).flow.version).toBe('1.0.2');
  });
});

describe('changing the scope of a personal procedure', () => {
  const PRIVATE_TEXT = 'zanzibar';

  /** The first version has private text and a private `external_ref`, and the second removes the text. */
  async function createPersonalProcedure(role = 'editor') {
    const heed = await createTestDaemon();
    const author = await heed.addPrincipal(role);
    const firstDraft = { ...buildDraft({ scope: 'personal', summary: PRIVATE_TEXT }), external_ref: PRIVATE_TEXT };
    for (const draft of [firstDraft, buildDraft({ scope: 'personal', version: '1.0.1' })])
      await heed.saveProcedure(draft, { proposer: author, approver: author });
    const { state_id } = await author('procedure.get', PERSONAL_RELEASE);
    const proposeShare = (overrides = {}, base_state_id = state_id) =>
      author('procedure.propose', { ...buildDraft({ version: '1.0.1', ...overrides }), base_state_id, intent: 'x' });
    return { ...heed, author, proposeShare };
  }

  it('proposes a shared copy without the personal history', async () => {
    const { operator, proposeShare, decideProposal } = await createPersonalProcedure();
    const proposal = await proposeShare();
    const { items } = await operator('tray.list');
    await decideProposal(proposal);

    expect(items).toMatchObject([
      { title: 'Share a copy of flow_release 1.0.1', detail: { parts: [{ is_new: true, outdated: false }] } },
    ]);
    expect(JSON.stringify(items)).not.toMatch(/zanzibar|flowst1_|1\.0\.0/);
    expect(await operator('procedure.export', RELEASE)).not.toHaveProperty('lineage');
    expect((await operator('procedure.versions', RELEASE)).versions).toMatchObject([{ version: '1.0.1' }]);
  });

  it('keeps the personal procedure and its open runs, and starts new runs on the shared one', async () => {
    const { author, operator, addPrincipal, proposeShare, decideProposal } = await createPersonalProcedure();
    const agent = await addPrincipal('agent', { owner: author.id });
    const { run_id } = (await agent('run.start', RELEASE)).run;
    await decideProposal(await proposeShare());

    expect((await agent('run.advance', { run_id, to_status: 'done' })).run.scope).toBe('personal');
    expect(await getRefusalCode(operator('run.get', { run_id }))).toBe('not_found');
    expect((await author('procedure.versions', PERSONAL_RELEASE)).versions).toHaveLength(2);
    expect((await agent('run.start', RELEASE)).run.scope).toBe('project');
  });

  it("needs the approval of the new scope's approvers", async () => {
    const { author, proposeShare, decideProposal } = await createPersonalProcedure();
    const proposal = await proposeShare({ scope: 'org' });

    expect(await getRefusalCode(decideProposal(proposal, author))).toBe('not_found');
    expect((await decideProposal(proposal)).status).toBe('approved');
  });

  it('is refused for a viewer', async () => {
    const { proposeShare } = await createPersonalProcedure('viewer');
    expect(await getRefusalCode(proposeShare())).toBe('not_permitted');
  });

  it('is refused if it is based on an earlier state', async () => {
    const { author, proposeShare } = await createPersonalProcedure();
    const { state_id } = await author('procedure.get', { ...PERSONAL_RELEASE, version: '1.0.0' });

    expect(await getRefusal(proposeShare({}, state_id))).toMatchObject({
      code: 'state_conflict',
      detail: { version: '1.0.1' },
    });
  });

  it("is valid and accepted in the Hub's editor", async () => {
    const { author } = await createPersonalProcedure();
    const { validation, propose } = await editInHub(author, PERSONAL_RELEASE, (text) =>
      text.replace('scope: personal', 'scope: project'),
    );

    expect(validation).toMatchObject({ faults: [], bundle: { flow: { version: '1.0.1' } } });
    expect((await propose()).status).toBe('proposed');
  });

  it('is reported by validation and refused if a shared procedure has the id', async () => {
    const { author, saveProcedure, proposeShare } = await createPersonalProcedure();
    await saveProcedure(buildDraft({}, [buildStep('Other')]));
    const { validation } = await editInHub(author, PERSONAL_RELEASE, (text) =>
      text.replace('scope: personal', 'scope: project'),
    );

    expect(validation.faults).toMatchObject([{ message: expect.stringContaining('already exists') }]);
    expect(await getRefusalCode(proposeShare())).toBe('state_conflict');
  });

  it('keeps the version that `heed flow edit` would otherwise increment', () => {
    const [personal, shared] = ['personal', 'project'].map((scope) => validateBundle(buildDraft({ scope }), 0));
    expect(incrementVersionIfUnchanged(personal, shared).flow.version).toBe('1.0.0');
  });
});

it('reports during validation that a shared procedure cannot become personal', async () => {
  const { operator, saveProcedure } = await createTestDaemon();
  await saveProcedure(buildDraft());
  const { validation } = await editInHub(operator, RELEASE, (text) =>
    text.replace('scope: project', 'scope: personal'),
  );

  expect(validation.faults).toMatchObject([{ message: expect.stringContaining('cannot become personal') }]);
});
