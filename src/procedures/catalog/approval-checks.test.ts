import { expect, it } from 'vitest';
import { buildDraft, buildStep } from '../../../test/support/bundles.ts';
import { getRefusalCode, getRefusal, createTestDaemon } from '../../../test/support/test-daemon.ts';
import { buildVerifiedStep, createRunFixture } from '../../../test/support/runs.ts';

const SUBMITTERS = {
  proposal: (caller, draft) => caller('procedure.propose', { ...draft, intent: 'x' }),
  import: (caller, draft) => caller('procedure.import', draft),
  checkout: (caller, document) => caller('procedure.sync', { files: [{ name: 'a.json', document }] }),
};

it.each(Object.keys(SUBMITTERS))('refuses a pending %s while the policy forbids its step kind', async (origin) => {
  const { agent, operator, decideProposal } = await createTestDaemon();
  const proposal = await SUBMITTERS[origin](agent, buildDraft());
  await operator('vault.policy', { forbid_kinds: ['human_review'] });

  expect(await getRefusal(decideProposal(proposal))).toMatchObject({
    code: 'not_permitted',
    detail: { kind: 'human_review' },
  });

  await operator('vault.policy', { forbid_kinds: [] });
  expect((await decideProposal(proposal)).status).toBe('approved');
});

it.each(['import', 'checkout'])('refuses a pending %s whose tool has left the allowlist', async (origin) => {
  const { agent, operator, decideProposal, executeSql } = await createTestDaemon();
  await operator('vault.allow', { tools: ['make'] });
  const proposal = await SUBMITTERS[origin](
    agent,
    buildDraft({}, [buildVerifiedStep('test_pass', { command: ['make'] })]),
  );
  await executeSql(`update vaults set tools = '[]'`);

  expect(await getRefusalCode(decideProposal(proposal))).toBe('tool_not_allowed');
});

it.each([`scopes = '["personal"]'`, `vaults = '[]'`, `role = 'viewer'`])(
  'refuses a proposal whose requester now has %s',
  async (assignment) => {
    const { addPrincipal, decideProposal, executeSql } = await createTestDaemon();
    const editor = await addPrincipal('editor');
    const proposal = await SUBMITTERS.proposal(editor, buildDraft());
    await executeSql(`update principals set ${assignment} where id = '${editor.id}'`);

    expect((await getRefusal(decideProposal(proposal))).message).toContain('may no longer propose');
  },
);

it('refuses a proposal with a secret that was not detected at submission', async () => {
  const { agent, decideProposal, executeSql } = await createTestDaemon();
  const proposal = await SUBMITTERS.proposal(agent, buildDraft({}, [buildStep('CODE')]));
  await executeSql(`update tray_items set subject = replace(subject, 'CODE', '0a1b2-c3d4e-5f607-18293-a4b5c-6d7e8')`);

  expect((await getRefusal(decideProposal(proposal))).message).toContain('a Heed recovery code');
});

it("refuses an editor's approval of a deprecation that would now restore an org version", async () => {
  const { agent, addPrincipal, saveProcedure, decideProposal } = await createTestDaemon();
  await saveProcedure(buildDraft({ scope: 'org' }));
  await saveProcedure(buildDraft({ version: '1.1.0' }));
  await saveProcedure(buildDraft({ version: '1.2.0', title: 'Newer' }));
  const deprecate = (version) => agent('procedure.deprecate', { flow_id: 'flow_release', version, intent: 'x' });
  const proposal = await deprecate('1.2.0');
  await decideProposal(await deprecate('1.1.0'));

  expect(await getRefusalCode(decideProposal(proposal, await addPrincipal('editor')))).toBe('state_conflict');
});

it('refuses a sign-off once its gate has closed, but accepts a rejection', async () => {
  const { submitStep, decideStep, operator } = await createRunFixture([buildVerifiedStep('value_match')]);
  await submitStep();
  await operator('gate.set', { gate: 'value_match', open: false });

  expect(await getRefusalCode(decideStep())).toBe('gate_closed');
  expect((await decideStep(0, false)).status).toBe('rejected');
});

it.each([
  ['gate.set', { gate: 'capture', open: false }, 'gate_closed'],
  ['vault.policy', { forbid_capture: true }, 'not_permitted'],
  ['vault.policy', { session_extraction: false }, 'not_permitted'],
])('refuses to approve a candidate after %s %j', async (name, input, expectedCode) => {
  const { agent, operator } = await createTestDaemon();
  await operator('gate.set', { gate: 'capture', open: true });
  await operator('vault.policy', { session_extraction: true });
  await agent('capture.extract', { session: 'a', title: 'Tidy up' });
  const [{ id }] = (await operator('tray.list')).items;
  await operator(name, input);

  expect(await getRefusalCode(operator('tray.decide', { id, approve: true }))).toBe(expectedCode);
});
