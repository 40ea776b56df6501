import { describe, expect, it } from 'vitest';
import { buildDraft, buildStep } from '../../test/support/bundles.ts';
import { getRefusalCode, getRefusal, createTestDaemon } from '../../test/support/test-daemon.ts';
import { buildTemplateSource, COUNTER_SCRIPT, NOTIFY_SCRIPT } from '../../test/support/templates.ts';
import { createLocalCall } from '../contract/operations/invoke.ts';
import { sha256 } from '../core/digest.ts';
import { DAY } from '../core/duration.ts';
import { createAccessHandlers } from './handlers.ts';

const PASSPHRASE = 'a long passphrase';

const createJobSource = (version = 1) =>
  buildTemplateSource(
    { id: 'counter', version, params: undefined, template: undefined, sinks: undefined },
    COUNTER_SCRIPT,
  );

const listPrincipals = async (operator) => (await operator('principal.list')).principals;

async function listLiveIds(operator) {
  const { flows } = await operator('flow.list');
  return flows.filter(({ state }) => state === 'enabled').map(({ flow_id }) => flow_id);
}

async function listTokenIds(operator, principalId) {
  const { tokens } = (await listPrincipals(operator)).find(({ id }) => id === principalId);
  return tokens.map(({ token_id }) => token_id);
}

/** The project's agent has a live watch, a job, an open run that awaits a proof watch, and a pending request. */
async function createActiveAgentFixture() {
  const heed = await createTestDaemon();
  const { agent } = heed;
  await heed.installTemplate();
  const { flow_id: watchId } = await heed.createWatch();
  await heed.decideProposal(await agent('flow.install', createJobSource()));
  await heed.waitForCheck('counter');
  const verification = { kind: 'artifact_exists', check: { watch: 'probe' } };
  await heed.saveProcedure(buildDraft({}, [buildStep('Publish', { verification })]));
  const { run_id } = (await agent('run.start', { flow_id: 'flow_release' })).run;
  const { run } = await agent('run.advance', { run_id, to_status: 'done' });
  await agent('package.propose', { ...buildTemplateSource({ version: 2 }), intent: 'a test' });
  return { ...heed, watchId, run_id, proofWatchId: run.step_states[0].waiting.flow_id };
}

describe.each(['token.revoke', 'principal.remove'])('%s of an agent', (operation) => {
  it('ends its watches and jobs, and no others', async () => {
    const { operator, agent, addPrincipal, createWatch, watchId, proofWatchId } = await createActiveAgentFixture();
    const otherWatch = await createWatch({}, {}, await addPrincipal('agent'));
    expect(await listLiveIds(operator)).toEqual(expect.arrayContaining([watchId, proofWatchId, 'counter']));

    await operator(operation, { principal_id: agent.id });

    expect(await listLiveIds(operator)).toEqual([otherWatch.flow_id]);
  });

  it('ends its expired watches, which flow.instance.live would otherwise list', async () => {
    const { operator, agent, addPrincipal, installTemplate, createWatch, advanceClock } = await createTestDaemon();
    await installTemplate();
    await createWatch();
    await advanceClock(2 * DAY);

    await operator(operation, { principal_id: agent.id });

    expect((await (await addPrincipal('core'))('flow.instance.live')).instances).toEqual([]);
  });

  it("abandons its open runs, with the reason in each run's history", async () => {
    const { operator, agent, run_id } = await createActiveAgentFixture();

    await operator(operation, { principal_id: agent.id });

    expect((await operator('run.get', { run_id })).run.status).toBe('abandoned');
    expect((await operator('run.history', { run_id })).entries[0]).toMatchObject({
      action: 'abandoned',
      actor: 'operator',
      detail: expect.stringMatching(/^Its runner was (revoked|removed)\.$/),
    });
  });

  it('withdraws its pending requests', async () => {
    const { operator, agent } = await createActiveAgentFixture();
    expect((await operator('tray.list')).items).toHaveLength(1);

    await operator(operation, { principal_id: agent.id });

    expect((await operator('tray.list')).items).toEqual([]);
  });

  it('notifies the person for whom it created a watch', async () => {
    const { operator, agent, installTemplate, createWatch } = await createTestDaemon();
    await installTemplate();
    const { flow_id } = await createWatch({}, { notify: 'me' });

    await operator(operation, { principal_id: agent.id });

    expect((await operator('inbox.list', { agent_id: operator.id })).items).toMatchObject([
      { kind: 'ended', title: `${flow_id} ended because its owner was revoked, with no outcome` },
    ]);
  });

  it('prevents new watches for it', async () => {
    const { operator, agent, installTemplate, instantiateWatch } = await createTestDaemon();
    await installTemplate();

    await operator(operation, { principal_id: agent.id });

    expect(await getRefusalCode(instantiateWatch({}, { agent_id: agent.id }, operator))).toBe('agent_unknown');
  });
});

describe("an agent's work continues", () => {
  it('when its token is rotated', async () => {
    const { operator, agent, run_id } = await createActiveAgentFixture();

    await operator('token.rotate', { principal_id: agent.id });

    expect(await listLiveIds(operator)).toHaveLength(3);
    expect((await operator('run.get', { run_id })).run.status).toBe('blocked');
  });

  it('until its last token is revoked', async () => {
    const { operator, agent, root, installTemplate, createWatch } = await createTestDaemon();
    await installTemplate();
    await createWatch();
    await operator('project.init', { project: root });
    const [firstTokenId, secondTokenId] = await listTokenIds(operator, agent.id);

    await operator('token.revoke', { principal_id: agent.id, token_id: firstTokenId });
    expect(await listLiveIds(operator)).toHaveLength(1);

    await operator('token.revoke', { principal_id: agent.id, token_id: secondTokenId });
    expect(await listLiveIds(operator)).toEqual([]);
  });
});

it("does not restart a revoked agent's job when the operator installs a new version", async () => {
  const { operator, agent } = await createActiveAgentFixture();
  await operator('token.revoke', { principal_id: agent.id });

  expect(await getRefusalCode(operator('flow.install', createJobSource(2)))).toBe('agent_unknown');
});

it("frees the id of a removed agent's job, without its stored values", async () => {
  const { operator, agent, addPrincipal, decideProposal, waitForCheck } = await createActiveAgentFixture();
  await operator('principal.remove', { principal_id: agent.id });

  await decideProposal(await (await addPrincipal('agent'))('flow.install', createJobSource()));

  expect(await waitForCheck('counter')).toMatchObject({ result: 1 });
});

describe('principal.remove of a person', () => {
  it('removes their agents', async () => {
    const { operator, agent, addPrincipal } = await createTestDaemon();
    const editor = await addPrincipal('editor');
    await addPrincipal('agent', { owner: editor.id });

    await operator('principal.remove', { principal_id: editor.id });

    expect((await listPrincipals(operator)).map(({ id }) => id)).toEqual([operator.id, agent.id]);
  });

  it('frees the name, and keeps the two people distinct in the audit log', async () => {
    const { operator, addPrincipal } = await createTestDaemon();
    const editor = await addPrincipal('editor', { name: 'reviewer' });
    await editor('passphrase.change', { passphrase: PASSPHRASE });
    await operator('principal.remove', { principal_id: editor.id });

    await (
      await addPrincipal('editor', { name: 'reviewer' })
    )('passphrase.change', { passphrase: PASSPHRASE });

    const { entries } = await operator('audit.list', { limit: 4 });
    expect(entries.map(({ actor, action }) => `${actor}: ${action}`)).toEqual([
      'reviewer: passphrase.change',
      'operator: principal.add',
      'operator: principal.remove',
      'reviewer (removed): passphrase.change',
    ]);
  });

  it('deletes their personal procedures, which a new person with the name cannot read', async () => {
    const { operator, addPrincipal, saveProcedure, dumpTables } = await createTestDaemon();
    const editor = await addPrincipal('editor', { name: 'reviewer' });
    await saveProcedure(buildDraft({ scope: 'personal' }), { proposer: editor, approver: editor });

    await operator('principal.remove', { principal_id: editor.id });

    const newEditor = await addPrincipal('editor', { name: 'reviewer' });
    expect(await getRefusalCode(newEditor('procedure.get', { flow_id: 'flow_release', scope: 'personal' }))).toBe(
      'not_found',
    );
    expect((await dumpTables()).procedures).toMatchObject([{ deleted: 1 }]);
    expect(JSON.stringify(await dumpTables())).not.toContain(buildDraft().flow.summary);
  });

  it('leaves no request that only they could decide, and no unread item', async () => {
    const { operator, addPrincipal, installTemplate, createWatch, dumpTables } = await createTestDaemon();
    const editor = await addPrincipal('editor');
    const editorAgent = await addPrincipal('agent', { owner: editor.id });
    await installTemplate({}, NOTIFY_SCRIPT);
    await createWatch({}, {}, editorAgent);
    await operator('gate.set', { gate: 'capture', open: true });
    await operator('vault.policy', { vault_id: 'default', session_extraction: true });
    await editorAgent('capture.extract', { session: 'first', title: 'Tidy up daily' });
    expect((await operator('daemon.statistics')).pending_decisions).toBe(1);

    await operator('principal.remove', { principal_id: editor.id });

    expect((await operator('daemon.statistics')).pending_decisions).toBe(0);
    expect(await dumpTables()).toMatchObject({ candidates: [], inbox_items: [] });
  });

  it.each(['principal.remove', 'token.issue', 'token.revoke'])('makes %s report not_found', async (operation) => {
    const { operator, addPrincipal } = await createTestDaemon();
    const editor = await addPrincipal('editor');
    await operator('principal.remove', { principal_id: editor.id });

    expect(await getRefusalCode(operator(operation, { principal_id: editor.id }))).toBe('not_found');
  });
});

describe('the last operator', () => {
  it('cannot be removed while every other operator is revoked', async () => {
    const { operator, addPrincipal } = await createTestDaemon();
    await operator('token.revoke', { principal_id: (await addPrincipal('operator')).id });

    expect(await getRefusal(operator('principal.remove', { principal_id: operator.id }))).toMatchObject({
      code: 'state_conflict',
      message: expect.stringContaining('is the last operator'),
    });
  });

  it.each(['token.revoke', 'principal.remove'])('remains when two call %s on each other', async (operation) => {
    const { operator, addPrincipal } = await createTestDaemon();
    const secondOperator = await addPrincipal('operator');

    const results = await Promise.allSettled([
      operator(operation, { principal_id: secondOperator.id }),
      secondOperator(operation, { principal_id: operator.id }),
    ]);

    expect(results.map(({ status }) => status).toSorted()).toEqual(['fulfilled', 'rejected']);
  });

  it('signs in without a name once the first operator is removed', async () => {
    const { operator, addPrincipal, createCaller } = await createTestDaemon();
    const secondOperator = await addPrincipal('operator');
    await secondOperator('passphrase.change', { passphrase: PASSPHRASE });

    await secondOperator('principal.remove', { principal_id: operator.id });

    expect(await createCaller('guest')('passphrase.login', { passphrase: PASSPHRASE })).toHaveProperty('token');
  });
});

describe('a passphrase', () => {
  it('remains when its person revokes their own token', async () => {
    const { operator, createCaller } = await createTestDaemon();
    await operator('passphrase.change', { passphrase: PASSPHRASE });

    await operator('token.revoke', { principal_id: operator.id });

    expect(await createCaller('guest')('passphrase.login', { passphrase: PASSPHRASE })).toHaveProperty('token');
  });

  it('is revoked for a person who has no token', async () => {
    const { operator, addPrincipal, createCaller } = await createTestDaemon();
    const editor = await addPrincipal('editor', { name: 'reviewer' });
    await editor('passphrase.change', { passphrase: PASSPHRASE });
    await editor('token.revoke', { principal_id: editor.id });

    await operator('token.revoke', { principal_id: editor.id });

    const login = createCaller('guest')('passphrase.login', { name: 'reviewer', passphrase: PASSPHRASE });
    expect(await getRefusalCode(login)).toBe('unauthenticated');
  });

  it.each([
    ['passphrase.login', { name: 'reviewer', passphrase: PASSPHRASE }],
    ['passphrase.change', { passphrase: 'another passphrase' }],
  ])('is rejected in %s if its person is revoked while it is hashed', async (operation, request) => {
    const { operator, createCaller, store, clock } = await createTestDaemon();
    const { id, token } = await operator('principal.add', { name: 'reviewer', role: 'editor' });
    await createCaller('editor', id)('passphrase.change', { passphrase: PASSPHRASE });
    const storeThatRevokesFirst = {
      read: (work) => store.read(work),
      write: (work) => operator('token.revoke', { principal_id: id }).then(() => store.write(work)),
    };
    const caller = { id, name: 'reviewer', role: 'editor', tokenHash: sha256(token) };

    const reply = createLocalCall(createAccessHandlers({ store: storeThatRevokesFirst, clock }), caller)(
      operation,
      request,
    );

    expect(await getRefusalCode(reply)).toBe('unauthenticated');
  });
});

it('token.issue refers the operator to token.rotate for an agent or themselves', async () => {
  const { operator, agent } = await createTestDaemon();
  for (const { id } of [operator, agent])
    expect((await getRefusal(operator('token.issue', { principal_id: id }))).message).toContain('Use token.rotate');
});
