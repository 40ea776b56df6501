import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { bundleArbitrary, buildDraft, loadFixtureBundles, buildStep } from '../../../test/support/bundles.ts';
import { hasFixtures } from '../../../test/support/programs.ts';
import { getRefusalCode, getRefusal, createTestDaemon } from '../../../test/support/test-daemon.ts';
import { listGatedTools, serializeBundle } from '../format/bundle.ts';

const RELEASE = { flow_id: 'flow_release' };
const listProcedureIds = (reply) => reply.flows.map((flow) => flow.flow_id);

describe('a proposal', () => {
  it('changes nothing until it is approved, and then wakes its agent', async () => {
    const { agent, decideProposal, takeNextItem } = await createTestDaemon();
    const proposal = await agent('procedure.propose', { ...buildDraft(), intent: 'we need it' });
    expect(await agent('procedure.propose', { ...buildDraft(), intent: 'again' })).toEqual(proposal);
    expect(await getRefusalCode(agent('procedure.get', RELEASE))).toBe('not_found');
    await decideProposal(proposal);
    expect((await agent('procedure.get', RELEASE)).steps).toHaveLength(2);
    expect((await takeNextItem()).title).toBe('Approved: Add flow_release 1.0.0');
  });

  it('must be based on the latest state, at submission and at approval', async () => {
    const { agent, operator, saveProcedure, decideProposal } = await createTestDaemon();
    await saveProcedure(buildDraft());
    const { state_id } = await agent('procedure.get', RELEASE);
    const proposeEdit = (title, base_state_id) =>
      agent('procedure.propose', { ...buildDraft({ title, version: '1.0.1' }), intent: 'x', base_state_id });
    expect(await getRefusal(proposeEdit('A'))).toMatchObject({ code: 'state_conflict', detail: { state_id } });
    const [first, second] = [await proposeEdit('A', state_id), await proposeEdit('B', state_id)];
    await decideProposal(first);
    expect(await getRefusalCode(decideProposal(second))).toBe('state_conflict');
    expect(await getRefusalCode(proposeEdit('C', state_id))).toBe('state_conflict');
    expect((await operator('tray.list')).items[0].text).toContain('can only be rejected');
    expect((await agent('procedure.export', RELEASE)).lineage).toEqual({ versions: [{ version: '1.0.0', state_id }] });
  });

  it('is rejected with the required version if its bump is too small', async () => {
    const { saveProcedure } = await createTestDaemon();
    await saveProcedure(buildDraft());
    expect(await getRefusal(saveProcedure(buildDraft({ version: '1.1.0' }, [buildStep('Prepare')])))).toMatchObject({
      code: 'flow_invalid',
      message: expect.stringContaining('at least 2.0.0: step 2 is removed, which is a MAJOR change'),
    });
  });

  it('deprecates the latest version, and falls back to the previous one', async () => {
    const { agent, saveProcedure, decideProposal } = await createTestDaemon();
    await saveProcedure(buildDraft());
    await saveProcedure(buildDraft({ version: '1.0.1', title: 'Mistake' }));
    await decideProposal(await agent('procedure.deprecate', { ...RELEASE, version: '1.0.1', intent: 'x' }));
    expect((await agent('procedure.list')).flows).toMatchObject([{ version: '1.0.0' }]);
    expect(
      (await agent('procedure.project', { ...RELEASE, version: '1.0.1', harness: 'cli_runbook' })).projection.rendered,
    ).toContain('Mistake');
    expect(
      (await getRefusal(saveProcedure(buildDraft({ version: '1.0.1', title: 'Fixed' })))).detail.required_version,
    ).toBe('1.0.2');
    expect(await getRefusalCode(agent('procedure.deprecate', { ...RELEASE, version: '1.0.0', intent: 'x' }))).toBe(
      'state_conflict',
    );
  });

  it('deletes every version of a procedure, and reserves its id', async () => {
    const { agent, saveProcedure, decideProposal } = await createTestDaemon();
    await saveProcedure(buildDraft());
    await saveProcedure(buildDraft({ version: '1.0.1', title: 'Newer' }));
    await decideProposal(await agent('procedure.delete', { ...RELEASE, intent: 'x' }));
    expect(
      await getRefusalCode(agent('procedure.project', { ...RELEASE, version: '1.0.0', harness: 'cli_runbook' })),
    ).toBe('not_found');
    expect((await agent('procedure.list')).flows).toEqual([]);
    expect(await getRefusalCode(saveProcedure(buildDraft()))).toBe('flow_id_reserved');
  });
});

describe('reading', () => {
  it('filters by tag, scope and term prefix', async () => {
    const { agent, saveProcedure } = await createTestDaemon();
    await saveProcedure(buildDraft({ tags: ['Ops'] }));
    await saveProcedure(
      buildDraft({ flow_id: 'flow_cafe', scope: 'org', title: 'Café 100%', summary: '毎週の振り返り' }),
    );
    await saveProcedure(
      buildDraft({ version: '1.0.1', tags: ['Ops'] }, [
        buildStep('Prepare'),
        buildStep('Deliver', { instruction: 'Upload the tarball' }),
      ]),
    );
    const searchIds = async (filter) => listProcedureIds(await agent('procedure.list', filter));
    for (const filter of [{ tag: 'ops' }, { scope: 'project' }, { q: 'TARB upload' }])
      expect(await searchIds(filter)).toEqual(['flow_release']);
    for (const filter of [{ q: 'cafe' }, { q: '振り返' }, { scope: 'org' }])
      expect(await searchIds(filter)).toEqual(['flow_cafe']);
    for (const filter of [{ q: '%' }, { tag: 'op' }, { q: 'cafe tarball' }])
      expect(await searchIds(filter)).toEqual([]);
  });

  it('reports the projection of an older version as stale', async () => {
    const { agent, saveProcedure } = await createTestDaemon();
    await saveProcedure(buildDraft());
    await saveProcedure(buildDraft({ version: '1.0.1', title: 'Newer' }));
    expect(
      (await agent('procedure.project', { ...RELEASE, version: '1.0.0', harness: 'cursor_rule' })).staleness,
    ).toEqual({ stale: true, projection_version: '1.0.0', latest_version: '1.0.1' });
  });

  it('prefers a shared procedure to a personal one with the same id, unless scope is set', async () => {
    const { agent, saveProcedure } = await createTestDaemon();
    await saveProcedure(buildDraft({ scope: 'personal', title: 'Mine' }));
    await saveProcedure(buildDraft());
    expect((await agent('procedure.list')).flows).toMatchObject([{ title: 'Release' }]);
    expect((await agent('procedure.get', { ...RELEASE, scope: 'personal' })).flow.title).toBe('Mine');
  });
});

it('paginates 300 procedures', async () => {
  const { agent, operator, decideProposal } = await createTestDaemon();
  const ids = Array.from({ length: 300 }, (_, index) => `flow_${String(index).padStart(3, '0')}`);
  await Promise.all(
    ids.map(async (flow_id) => decideProposal(await operator('procedure.import', buildDraft({ flow_id })))),
  );
  const listedIds = [];
  let page;
  do {
    page = await agent('procedure.list', { limit: 70, cursor: page?.next_cursor });
    listedIds.push(...listProcedureIds(page));
  } while (page.truncated);
  expect(listedIds).toEqual(ids);
});

it('stores 100 steps in order', async () => {
  const { agent, operator, decideProposal } = await createTestDaemon();
  const steps = Array.from({ length: 100 }, (_, index) => buildStep(`Job ${index}`));
  await decideProposal(await operator('procedure.import', buildDraft({}, steps)));
  expect((await agent('procedure.get', RELEASE)).steps).toMatchObject(steps);
});

describe('an export and import round trip', () => {
  async function roundTripThroughVaults({ operator, decideProposal }, bundle, vaultIds) {
    const texts = [];
    for (const vault_id of vaultIds) {
      await operator('vault.add', { vault_id });
      const tools = listGatedTools(bundle);
      if (tools.length > 0) await operator('vault.allow', { vault_id, tools });
      await decideProposal(
        await operator('procedure.import', { ...(texts[0] ? JSON.parse(texts[0]) : bundle), vault_id }),
      );
      texts.push(serializeBundle(await operator('procedure.export', { flow_id: bundle.flow.flow_id, vault_id })));
    }
    expect(texts[1]).toBe(texts[0]);
    return JSON.parse(texts[0]);
  }

  it.skipIf(!hasFixtures)("preserves Knowtation's six bundles", async () => {
    const heed = await createTestDaemon();
    const bundles = loadFixtureBundles();
    expect(bundles).toHaveLength(6);
    for (const [index, bundle] of bundles.entries())
      expect(await roundTripThroughVaults(heed, bundle, [`a${index}`, `b${index}`])).toEqual(bundle);
  });

  it('preserves any bundle, including its timestamp and lineage', async () => {
    const heed = await createTestDaemon();
    const lineage = {
      versions: [{ version: '0.9.0', state_id: 'flowst1_0123456789abcdef' }],
      external_ref: 'elsewhere:1',
    };
    let vaultCount = 0;
    const assertRoundTrip = async (bundle) => {
      expect(
        await roundTripThroughVaults(heed, { ...bundle, lineage }, [`a${++vaultCount}`, `b${vaultCount}`]),
      ).toEqual({
        ...bundle,
        lineage,
      });
    };
    const importableBundles = bundleArbitrary.filter((bundle) => listGatedTools(bundle).length === 0);
    await fc.assert(fc.asyncProperty(importableBundles, assertRoundTrip), { seed: 1, numRuns: 40 });
  });
});
