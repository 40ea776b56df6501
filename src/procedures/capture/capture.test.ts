import { describe, expect, it } from 'vitest';
import { buildDraft, buildStep } from '../../../test/support/bundles.ts';
import { generateSessionHistory, matchesRoutine } from '../../../test/support/histories.js';
import { getRefusalCode, createTestDaemon } from '../../../test/support/test-daemon.ts';
import { FAKE_GITHUB_TOKEN } from '../../../test/support/web-fixtures.ts';
import { candidateRecord } from '../../contract/candidate.ts';
import { findRoutines } from './routines.ts';

const HASH = 'ab'.repeat(16);

async function createCaptureFixture() {
  const heed = await createTestDaemon();
  await heed.operator('gate.set', { gate: 'capture', open: true });
  const observeSession = async (session, observation) =>
    (await heed.agent('capture.observe', { session: `s${session}`, ...observation })).candidates;
  const observeInSessions = async (sessionCount, observation) => {
    const candidates = [];
    for (let session = 0; session < sessionCount; session++)
      candidates.push(await observeSession(session, observation));
    return candidates;
  };
  return {
    ...heed,
    observeSession,
    observeInSessions,
    listCandidates: async (input) => (await heed.agent('capture.list', input)).candidates,
  };
}

it('accepts only ids and hashes', async () => {
  const { observeSession } = await createCaptureFixture();
  for (const observation of [
    { sequence: ['run the tests'] },
    { sequence: [FAKE_GITHUB_TOKEN] },
    { instructions: ['always use tabs'] },
    { prompt: 'x' },
  ])
    expect(await getRefusalCode(observeSession(1, observation))).toBe('invalid_params');
});

it('rejects observations while the vault policy forbids capture', async () => {
  const { observeSession, operator } = await createCaptureFixture();
  await operator('vault.policy', { forbid_capture: true });
  expect(await getRefusalCode(observeSession(1, {}))).toBe('not_permitted');
});

it('rejects observations while the capture gate is closed', async () => {
  const { observeSession, operator } = await createCaptureFixture();
  await operator('gate.set', { gate: 'capture', open: false });
  expect(await getRefusalCode(observeSession(1, {}))).toBe('gate_closed');
});

it.each([
  ['repetition', { sequence: ['a', 'b', 'c'] }],
  ['re_explanation', { instructions: [HASH] }],
  ['repeated_correction', { corrections: [HASH] }],
])('lists one %s candidate in the third session, and keeps counting', async (trigger_signal, observation) => {
  const { observeInSessions, listCandidates } = await createCaptureFixture();
  expect((await observeInSessions(5, observation)).map((candidates) => candidates.length)).toEqual([0, 0, 1, 0, 0]);
  expect((await listCandidates()).map((candidate) => candidateRecord.parse(candidate))).toMatchObject([
    { trigger_signal, observed_count: 5, confidence: 'high', scope_hint: 'personal' },
  ]);
});

it('does not list a low-confidence candidate by default', async () => {
  const { observeSession, listCandidates } = await createCaptureFixture();
  await observeSession(9, { corrections: [HASH, HASH, HASH] });
  expect(await listCandidates()).toMatchObject([]);
  expect(await listCandidates({ all: true })).toMatchObject([{ confidence: 'low' }]);
});

it('lists at most two new candidates per session', async () => {
  const { observeInSessions } = await createCaptureFixture();
  expect(
    (await observeInSessions(4, { instructions: ['1', '2', '3'].map((digit) => digit.repeat(16)) })).map(
      (candidates) => candidates.length,
    ),
  ).toEqual([0, 0, 2, 1]);
});

it('suggests merging into a similar procedure', async () => {
  const { saveProcedure, observeInSessions, operator, listCandidates } = await createCaptureFixture();
  const ids = ['a', 'b', 'c', 'd', 'e'];
  await saveProcedure(
    buildDraft(
      {},
      ids.map((id) => buildStep(`Use ${id}`, { skill_refs: [{ kind: 'cli', id }] })),
    ),
  );
  await observeInSessions(3, { sequence: ids.slice(1) });
  await operator('tray.decide', { id: (await operator('tray.list')).items[0].id, approve: true });
  expect((await listCandidates({ all: true }))[0].status).toBe('merged_into:flow_release');
});

it("lets only a candidate's owner promote it, to a proposal in the requested scope", async () => {
  const { observeInSessions, agent, operator, addPrincipal, decideProposal } = await createCaptureFixture();
  const [{ candidate_id }] = (await observeInSessions(3, { instructions: [HASH] }))[2];
  await agent('capture.describe', { candidate_id, title: 'Deploy', outline: ['scope: org', 'Announce'] });
  const otherOperator = await addPrincipal('operator');
  const promote = (caller) => caller('capture.promote', { candidate_id, scope: 'project' });
  expect(await getRefusalCode(promote(agent))).toBe('not_permitted');
  expect(await getRefusalCode(promote(otherOperator))).toBe('not_found');
  expect((await otherOperator('tray.list')).items).toEqual([]);
  const proposal = await promote(operator);
  expect((await agent('procedure.list')).flows).toEqual([]);
  expect((await operator('tray.list')).items.length).toBe(1);
  await decideProposal(proposal);
  expect(await agent('procedure.get', { flow_id: 'flow_deploy' })).toMatchObject({
    flow: { scope: 'project' },
    steps: [{ owned_job: 'scope: org' }, {}],
  });
});

const extractSession = (agent, session) =>
  agent('capture.extract', { session, title: 'Rotate keys', outline: ['Add', 'Remove'] });

it.each([
  [['Add', 'Remove'], 'flow_release'],
  [['Add', 'Remove', 'Announce'], undefined],
  [['Review'], undefined],
])('offers to merge an extraction into a procedure with the steps %j: %s', async (ownedJobs, expectedId) => {
  const { agent, operator, saveProcedure } = await createCaptureFixture();
  await operator('vault.policy', { session_extraction: true });
  await saveProcedure(
    buildDraft(
      { summary: 'Add and remove' },
      ownedJobs.map((ownedJob) => buildStep(ownedJob)),
    ),
  );
  const [candidate] = (await extractSession(agent, 's1')).candidates;
  expect(candidate.merge_into).toBe(expectedId);
});

it('rejects session extraction by default', async () => {
  const { agent } = await createCaptureFixture();
  expect(await getRefusalCode(extractSession(agent, 's1'))).toBe('not_permitted');
});

it.each([
  [undefined, true],
  [false, true],
  [true, false],
])("follows a person's choice of session extraction over the vault's default %s", async (vaultDefault, choice) => {
  const { agent, operator, addPrincipal } = await createCaptureFixture();
  const person = await addPrincipal('viewer');
  const personAgent = await addPrincipal('agent', { owner: person.id });
  const isAllowed = (caller) =>
    extractSession(caller, 's1').then(
      () => true,
      () => false,
    );
  await operator('vault.policy', { session_extraction: vaultDefault });
  await person('capture.preferences', { session_extraction: choice });

  expect(await person('capture.preferences')).toEqual({ vault_id: 'default', session_extraction: choice });
  expect(await isAllowed(personAgent)).toBe(choice);
  expect(await isAllowed(agent)).toBe(vaultDefault ?? false);
});

it("lets the vault's policy forbid session extraction that a person chose", async () => {
  const { agent, operator } = await createCaptureFixture();
  await operator('capture.preferences', { session_extraction: true });
  await operator('vault.policy', { forbid_capture: true });
  expect(await getRefusalCode(extractSession(agent, 's1'))).toBe('not_permitted');
});

it('does not list a rejected candidate again', async () => {
  const { agent, operator } = await createCaptureFixture();
  await operator('vault.policy', { session_extraction: true });
  await operator('capture.reject', { candidate_id: (await extractSession(agent, 's1')).candidates[0].candidate_id });
  expect((await extractSession(agent, 's2')).candidates).toEqual([]);
});

async function rejectThreeSignOffs({ saveProcedure, agent, decideProposal, operator }) {
  await saveProcedure(buildDraft());
  for (let run = 0; run < 3; run++) {
    const { run_id } = (await agent('run.start', { flow_id: 'flow_release' })).run;
    await decideProposal(
      (await agent('run.advance', { run_id, to_status: 'done' })).run.step_states[0].waiting,
      operator,
      false,
    );
  }
}

it('counts rejected sign-offs as review debt', async () => {
  const heed = await createCaptureFixture();
  await rejectThreeSignOffs(heed);
  expect(await heed.listCandidates()).toMatchObject([
    { trigger_signal: 'review_debt', merge_into: 'flow_release', observed_count: 3 },
  ]);
});

it('filters candidates by scope before paging', async () => {
  const heed = await createCaptureFixture();
  await heed.observeInSessions(3, { instructions: [HASH] });
  await rejectThreeSignOffs(heed);
  const personalAgent = await heed.addPrincipal('agent', { scopes: ['personal'] });

  expect(await heed.listCandidates({ limit: 1 })).toMatchObject([{ scope_hint: 'project' }]);
  expect(await personalAgent('capture.list', { limit: 1 })).toMatchObject({
    candidates: [{ scope_hint: 'personal' }],
    next_cursor: null,
  });
});

const generateIds = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

/** Each layout arranges a session's shared steps and its own. */
const LAYOUTS = {
  after: (shared, own) => [...shared, ...own],
  before: (shared, own) => [...own, ...shared],
  inside: (shared, own) => shared.toSpliced(2, 0, ...own),
};

describe('a sequence that three sessions share', () => {
  const SCENARIOS = [
    { sharedCount: 4, ownCount: 1, unrelatedCount: 0 },
    { sharedCount: 4, ownCount: 10, unrelatedCount: 0 },
    { sharedCount: 8, ownCount: 1, unrelatedCount: 0 },
    { sharedCount: 4, ownCount: 0, unrelatedCount: 3 },
    { sharedCount: 3, ownCount: 1, unrelatedCount: 3 },
  ];
  const generateSessions = ({ sharedCount, ownCount, unrelatedCount }, layout) => [
    ...generateIds('unrelated', unrelatedCount).map((name) => generateIds(`${name}.`, 5)),
    ...generateIds('own', 3).map((name) =>
      layout(generateIds('shared', sharedCount), generateIds(`${name}.`, ownCount)),
    ),
  ];

  it.each(SCENARIOS)('is listed in the third, with %j', async (scenario) => {
    const { observeSession } = await createCaptureFixture();
    const replies = [];
    for (const [index, sequence] of generateSessions(scenario, LAYOUTS.after).entries())
      replies.push(await observeSession(index, { sequence }));

    expect(replies.slice(0, -1).flat()).toEqual([]);
    expect(replies.at(-1)).toMatchObject([
      { draft_steps: generateIds('shared', scenario.sharedCount), observed_count: 3, confidence: 'medium' },
    ]);
  });

  it.each(Object.keys(LAYOUTS))('is found with the other steps %s it', (layoutName) => {
    for (const scenario of SCENARIOS)
      expect(findRoutines(generateSessions(scenario, LAYOUTS[layoutName]).toReversed(), 3)).toEqual([
        { ids: generateIds('shared', scenario.sharedCount), isWeak: false, sessionIndexes: [0, 1, 2] },
      ]);
  });

  it('grows into one candidate if the third session reports it step by step', async () => {
    const { observeSession, observeInSessions, listCandidates } = await createCaptureFixture();
    const sequence = generateIds('shared', 8);
    await observeInSessions(2, { sequence });
    for (const id of sequence) await observeSession(2, { sequence: [id] });

    expect(await listCandidates()).toMatchObject([{ draft_steps: sequence, suggested_title: 'A routine of 8 steps' }]);
  });

  it.each([
    ['medium', 0],
    ['low', 1],
  ])('has low confidence if chance explains it, and a minimum of %s lists %i', async (minimum, expectedCount) => {
    const { operator, observeSession, observeInSessions, listCandidates } = await createCaptureFixture();
    await operator('vault.policy', { capture_min_confidence: minimum });
    await observeSession('frequent', { sequence: 'cbacbacba'.split('') });
    await observeInSessions(3, { sequence: ['a', 'b', 'c'] });

    expect(await listCandidates({ all: true })).toMatchObject([{ confidence: 'low', draft_steps: ['a', 'b', 'c'] }]);
    expect(await listCandidates()).toHaveLength(expectedCount);
  });
});

describe("the vault's thresholds", () => {
  const observation = { sequence: ['a', 'b', 'c', 'd'], instructions: [HASH], corrections: [HASH] };

  it.each([
    [{ capture_min_sessions: 2 }, [0, 2, 1, 0, 0]],
    [{ capture_min_sessions: 4 }, [0, 0, 0, 2, 1]],
    [{ capture_min_confidence: 'high' }, [0, 0, 0, 0, 2]],
    [{ capture_max_per_session: 1 }, [0, 0, 1, 1, 1]],
    [{ capture_max_per_session: 3 }, [0, 0, 3, 0, 0]],
  ])('%j list %j candidates in five sessions', async (policy, expectedCounts) => {
    const { operator, observeInSessions } = await createCaptureFixture();
    await operator('vault.policy', policy);
    expect((await observeInSessions(5, observation)).map(({ length }) => length)).toEqual(expectedCounts);
  });

  it.each([
    [0.5, 'flow_release'],
    [0.6, undefined],
  ])('offer a merge at an overlap of %d into %s', async (capture_merge_overlap, expectedId) => {
    const { operator, saveProcedure, observeInSessions } = await createCaptureFixture();
    const skill_refs = ['a', 'b'].map((id) => ({ kind: 'cli', id }));
    await saveProcedure(buildDraft({}, [buildStep('Use both', { skill_refs })]));
    await operator('vault.policy', { capture_merge_overlap });
    const [candidate] = (await observeInSessions(3, { sequence: observation.sequence }))[2];
    expect(candidate.merge_into).toBe(expectedId);
  });
});

it('keeps only the newest 100 unlisted candidates', async () => {
  const { observeSession, listCandidates } = await createCaptureFixture();
  const hashes = Array.from({ length: 110 }, (_, index) => String(index).padStart(16, '0'));
  for (let start = 0; start < hashes.length; start += 10)
    await observeSession(1, { corrections: hashes.slice(start, start + 10).flatMap((hash) => [hash, hash, hash]) });

  const candidates = await listCandidates({ all: true, limit: 200 });
  expect(candidates.map(({ evidence_refs }) => evidence_refs[0]).toReversed()).toEqual(
    hashes.slice(10).map((hash) => `hash:${hash}`),
  );
});

const findStrongRoutines = ({ sessions }) =>
  sessions
    .flatMap((_, index) => findRoutines(sessions.slice(0, index + 1).toReversed(), 3))
    .filter(({ isWeak }) => !isWeak);
const seeds = Array.from({ length: 20 }, (_, index) => index + 1);

it('finds only weak routines in random sessions', () => {
  expect(seeds.flatMap((seed) => findStrongRoutines(generateSessionHistory(seed, 0)))).toEqual([]);
});

it('finds a routine that was inserted into random sessions', () => {
  const missedHistories = seeds
    .map((seed) => generateSessionHistory(seed, 5))
    .filter((history) => !findStrongRoutines(history).some(({ ids }) => matchesRoutine(history.routine, ids)));
  expect(missedHistories).toEqual([]);
});
