import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { operations } from '../../src/contract/operations/index.ts';
import { ROLES, OPERATION_ACCESS_RULES } from '../support/access-rules.ts';
import { buildDraft, buildStep } from '../support/bundles.ts';
import { CROSS_PROJECT_RULES, PATH_FIELDS, VAULT_FIELDS } from '../support/cross-project-rules.ts';
import { createDirectory, writeTestFile } from '../support/files.ts';
import { getRefusalCode, createTestDaemon } from '../support/test-daemon.ts';
import { buildVerifiedStep } from '../support/runs.ts';
import { NOTIFY_SCRIPT } from '../support/templates.ts';
import { createTwoProjects } from '../support/two-projects.ts';

/** Each is inaccessible to the outsiders for exactly one reason. The operator is denied only a personal scope. */
const LOCATIONS = [
  { name: 'vault', vault_id: 'other', scope: 'project', role: 'editor', allowedRoles: ['operator'] },
  { name: 'personal', vault_id: 'default', scope: 'personal', role: 'editor', allowedRoles: [] },
  { name: 'org', vault_id: 'default', scope: 'org', role: 'operator', allowedRoles: ['operator'] },
];
const ROLES_WITH_ALL_AGENT_ACCESS = ['operator', 'core'];
const DENIAL_CODES = ['unauthenticated', 'not_permitted', 'not_found'];

async function createOutsiderFixture() {
  const heed = await createTestDaemon();
  const outsiders = { operator: heed.operator, guest: heed.createCaller('guest', 'guest') };
  for (const role of ['editor', 'viewer', 'agent', 'core'])
    outsiders[role] = await heed.addPrincipal(role, { scopes: ['personal', 'project'] });
  return { ...heed, outsiders };
}

/** Creates a person, their agent and one resource of each type, with a marker in every stored text field. */
async function seedResources(heed, { name, vault_id, scope, role, allowedRoles }, worktree = heed.root) {
  const markers = { work: `marker${name}work`, agent: `marker${name}agent` };
  const [text, flow_id, session] = [markers.work, `flow_${name}`, 'conversation'];
  const person = await heed.addPrincipal(role, { name, vaults: [vault_id] });
  const agent = await heed.addPrincipal('agent', { owner: person.id, vaults: [vault_id] });
  await heed.operator('vault.policy', { vault_id, session_extraction: true });

  const check = { watch: 'probe', params: { word: 'proof' } };
  const steps = [buildStep(text), buildStep(text, { verification: { kind: 'artifact_exists', check } })];
  const buildVersion = (version) =>
    buildDraft({ flow_id, scope, version, title: text, summary: text + version }, steps);
  for (const version of ['1.0.0', '1.0.1'])
    await heed.saveProcedure(buildVersion(version), { proposer: agent, approver: person });
  const { state_id } = await agent('procedure.get', { flow_id });
  const edit = { ...buildVersion('1.0.2'), base_state_id: state_id, intent: text };
  const { proposal_id } = await agent('procedure.propose', edit);

  const { run_id } = (await agent('run.start', { flow_id, worktree, session, task_ref: `task:${text}` })).run;
  const completeStep = () => agent('run.advance', { run_id, to_status: 'done', reason: text, session });
  await heed.decideProposal((await completeStep()).run.step_states[0].waiting, person);
  const proof_id = (await completeStep()).run.step_states[1].waiting.flow_id;
  await agent('flow.get', { flow_id: proof_id, wait_ms: 30_000 });
  const [{ candidate_id }] = (await agent('capture.extract', { session, title: `Tidy ${text} up daily` })).candidates;

  const watch_id = (await heed.createWatch({ word: markers.agent }, { note: markers.agent, session }, agent)).flow_id;
  const { principals } = await person('principal.list');
  return {
    vault_id,
    flow_id,
    state_id,
    proposal_id,
    run_id,
    candidate_id,
    watch_id,
    proof_id,
    worktree,
    markers,
    agent_id: agent.id,
    token_id: principals.find(({ id }) => id === agent.id).tokens[0].token_id,
    seqs: (await heed.listUnreadItems({ session }, agent)).map(({ seq }) => seq),
    conflictingDraft: buildDraft({ flow_id, scope, version: '9.0.0' }),
    isAccessible: (subject, caller) =>
      (subject === 'work' ? allowedRoles : ROLES_WITH_ALL_AGENT_ACCESS).includes(caller),
    owners: { person, agent },
  };
}

/** The base request, and a variant for each field that could widen its scope. */
function buildRequestVariants(name, seeded) {
  const { shape } = operations[name].input;
  const scopeOverrides = [{}, { vault_id: seeded.vault_id }, { vault_id: seeded.vault_id, scope: 'personal' }];
  return [seeded, { ...seeded, watch_id: seeded.proof_id }].flatMap((target) =>
    scopeOverrides
      .filter((scopeOverride) => Object.keys(scopeOverride).every((field) => field in shape))
      .map((scopeOverride) => ({ ...OPERATION_ACCESS_RULES[name].request(target), ...scopeOverride })),
  );
}

async function createSeededFixture() {
  const heed = await createOutsiderFixture();
  await heed.operator('vault.add', { vault_id: 'other' });
  await heed.operator('gate.set', { gate: 'capture', open: true });
  await heed.installTemplate({ params: { word: { type: 'string', max_bytes: 64 } } }, NOTIFY_SCRIPT);
  const seeded = [];
  for (const location of LOCATIONS) seeded.push(await seedResources(heed, location));
  return { ...heed, seeded };
}

const tryCall = (caller, name, request) =>
  caller(name, request).then(
    (reply) => ({ reply }),
    (error) => ({ refusal: error.toJSON?.() ?? { code: 'internal', message: String(error) } }),
  );

/** Calls every operation as `role`, and returns the access violations. */
async function findAccessViolations(role, caller, seeded) {
  const hiddenMarkers = seeded.flatMap(({ markers, flow_id, isAccessible }) => [
    ...(isAccessible('work', role) ? [] : [markers.work, flow_id]),
    ...(isAccessible('agent', role) ? [] : [markers.agent]),
  ]);
  const violations = [];
  for (const [name, { subject }] of Object.entries(OPERATION_ACCESS_RULES)) {
    const calls = new Map(
      seeded.flatMap((resources) =>
        buildRequestVariants(name, resources).map((request) => [JSON.stringify(request), resources]),
      ),
    );
    for (const [request, { isAccessible }] of calls) {
      const { reply, refusal } = await tryCall(caller, name, JSON.parse(request));
      const responseText = JSON.stringify(reply ?? refusal);
      const addViolation = (violation) => violations.push(`${role} ${name} ${request.slice(0, 120)}: ${violation}`);
      for (const marker of hiddenMarkers)
        if (responseText.includes(marker) && !request.includes(marker)) addViolation(`exposes ${marker}`);
      if (refusal?.code === 'internal' || refusal?.message.startsWith(`In ${name},`)) addViolation(responseText);
      else if (subject && !isAccessible(subject, role) && !DENIAL_CODES.includes(refusal?.code))
        addViolation(`not denied: ${responseText}`);
    }
  }
  return violations;
}

/** The replies to every read that the owners can make of the seeded resources. */
async function readOwnerView(seeded) {
  const { person, agent } = seeded.owners;
  const readOperations = ['procedure.get', 'run.get', 'run.history', 'capture.list', 'flow.get', 'inbox.wait'];
  const replies = readOperations.map((name) => agent(name, OPERATION_ACCESS_RULES[name].request(seeded)));
  return Promise.all([...replies, person('tray.list', { id: seeded.proposal_id })]);
}

it('has an access rule for every operation, and no extra rules', () => {
  expect(Object.keys(OPERATION_ACCESS_RULES).toSorted()).toEqual(Object.keys(operations).toSorted());
});

it('authorizes each role for exactly the operations that its rules list', async () => {
  const { outsiders } = await createOutsiderFixture();
  const [actual, expected] = [{}, {}];
  for (const [name, { roles }] of Object.entries(OPERATION_ACCESS_RULES)) {
    for (const role of ROLES) {
      // Input is validated only after authorization, so an invalid request tests the role without side effects.
      actual[`${role} ${name}`] = await getRefusalCode(outsiders[role](name, { no_such_field: 1 }));
      const denial = role === 'guest' ? 'unauthenticated' : 'not_permitted';
      expected[`${role} ${name}`] = roles.includes(role) ? 'invalid_params' : denial;
    }
  }
  expect(actual).toEqual(expected);
});

it("hides another principal's vault, scope and watches, and lets only the operator modify them", async () => {
  const { outsiders, seeded } = await createSeededFixture();
  const readViews = () => Promise.all(seeded.map(readOwnerView));
  const before = await readViews();
  // Otherwise a marker could be absent only because a request names no existing resource.
  expect(before.flat().filter((reply) => !JSON.stringify(reply).includes('marker'))).toEqual([]);

  const violations = [];
  for (const role of ROLES.filter((name) => name !== 'operator'))
    violations.push(...(await findAccessViolations(role, outsiders[role], seeded)));
  const after = await readViews();
  violations.push(...(await findAccessViolations('operator', outsiders.operator, seeded)));
  expect(violations).toEqual([]);
  expect(after).toEqual(before);
});

describe('across projects', () => {
  const MARKER = 'markerproject';
  const listOperationsWith = (fields) =>
    Object.keys(operations).filter((name) => fields.some((field) => field in operations[name].input.shape));

  /** Saves procedures whose proofs take a path from the runner. */
  async function saveProcedures(heed) {
    const buildFileStep = (from) => buildVerifiedStep('artifact_exists', { path: { from }, fresh: false });
    const inputs = [{ name: 'path', type: 'string', required: true }];
    const outputs = [{ name: 'path', type: 'string' }];
    const testStep = buildVerifiedStep('test_pass', { command: ['true'] }, { outputs });
    const watchCheck = { watch: 'file', params: { path: { from: 'flow.inputs.path' } } };
    for (const [flow, steps] of [
      [{ flow_id: 'flow_tests' }, [testStep, buildFileStep('flow_tests#1.outputs.path')]],
      [{ flow_id: 'flow_evidence' }, [buildVerifiedStep('artifact_exists', { fresh: false })]],
      [{ flow_id: 'flow_input_path', inputs }, [buildFileStep('flow.inputs.path')]],
      [{ flow_id: 'flow_input_watch', inputs }, [buildVerifiedStep('artifact_exists', watchCheck)]],
    ])
      await heed.saveProcedure(buildDraft(flow, steps));
  }

  async function startOwnRuns(heed, otherProject) {
    const startRun = async (flow_id) => (await heed.agent('run.start', { flow_id })).run.run_id;
    const outputRunId = await startRun('flow_tests');
    await heed.agent('run.verify', { run_id: outputRunId, exit_code: 0, outputs: { path: otherProject.secretFile } });
    return { outputRunId, testRunId: await startRun('flow_tests'), evidenceRunId: await startRun('flow_evidence') };
  }

  /** The outsiders belong to the first project, which may also read the directory that contains the second. */
  async function createCrossProjectFixture() {
    const { heed, first, second, allow } = await createTwoProjects();
    await heed.operator('gate.set', { gate: 'capture', open: true });
    await heed.installTemplate({ params: { word: { type: 'string', max_bytes: 64 } } }, NOTIFY_SCRIPT);
    const readerFields = {
      id: 'reader',
      params: { path: { type: 'path', under: ['/'] } },
      fs: { read: ['$params.path'] },
    };
    await heed.installTemplate(readerFields, 'return fs.read(params.path);');
    second.commit(MARKER);
    second.git('worktree', 'add', '../second-topic');
    const otherProject = {
      ...second,
      worktreeFile: writeTestFile(join(heed.baseDirectory, 'second-topic/.env'), MARKER),
      allowedDirectory: createDirectory(heed.baseDirectory, 'builds'),
    };
    for (const file of [otherProject.secretFile, otherProject.logFile]) writeTestFile(file, MARKER);
    await allow(second, otherProject.allowedDirectory, createDirectory(heed.baseDirectory, MARKER));
    await allow(first, heed.baseDirectory);
    const location = {
      name: 'projectwork',
      vault_id: second.vault_id,
      scope: 'project',
      role: 'editor',
      allowedRoles: [],
    };
    const seeded = await seedResources(heed, location, second.path);
    const outsiders = {
      agent: first.agent,
      editor: await heed.addPrincipal('editor'),
      viewer: await heed.addPrincipal('viewer'),
    };
    return { heed, otherProject, seeded, outsiders };
  }

  it('has a rule for every operation that takes a path or a worktree', () => {
    expect(Object.keys(CROSS_PROJECT_RULES).toSorted()).toEqual(listOperationsWith(PATH_FIELDS).toSorted());
  });

  it("denies every operation that names another project's vault", async () => {
    const { seeded, outsiders } = await createCrossProjectFixture();
    const { vault_id } = seeded;
    const permittedCalls = [];
    for (const [role, caller] of Object.entries(outsiders)) {
      for (const name of listOperationsWith(VAULT_FIELDS)) {
        const vaultField = 'vaults' in operations[name].input.shape ? { vaults: [vault_id] } : { vault_id };
        const outcome = await tryCall(caller, name, {
          ...OPERATION_ACCESS_RULES[name].request(seeded),
          ...vaultField,
        });
        if (!DENIAL_CODES.includes(outcome.refusal?.code)) permittedCalls.push({ role, name, ...outcome });
      }
    }
    expect(permittedCalls).toEqual([]);
  });

  it("reads nothing at another project's paths, through any operation", async () => {
    const { heed, otherProject, outsiders } = await createCrossProjectFixture();
    await saveProcedures(heed);
    const listOtherBounds = () => otherProject.agent('bounds.list');
    const boundsBefore = await listOtherBounds();
    const violations = [];
    for (const [role, caller] of Object.entries(outsiders)) {
      const ownRuns = await startOwnRuns(heed, otherProject);
      for (const [name, { isRefused, buildRequests }] of Object.entries(CROSS_PROJECT_RULES)) {
        for (const request of buildRequests(otherProject, ownRuns)) {
          const outcome = await tryCall(caller, name, request);
          const { code, message = '' } = outcome.refusal ?? {};
          // Any other refusal could come from a malformed request, and would prove nothing.
          const isDenied = DENIAL_CODES.includes(code) || message.includes('belongs to another project');
          const isExpected = isDenied || (!isRefused && outcome.reply !== undefined);
          if (!isExpected || JSON.stringify(outcome).includes(MARKER))
            violations.push({ role, name, request, ...outcome });
        }
      }
    }
    expect(violations).toEqual([]);
    expect(await listOtherBounds()).toEqual(boundsBefore);
    expect(await getRefusalCode(heed.createBundledWatch('file', { path: otherProject.secretFile }))).toBe(
      'param_out_of_bounds',
    );
    for (const name of ['bounds.list', 'project.list', 'vault.list', 'flow.list', 'run.list'])
      expect(JSON.stringify(await heed.agent(name)), name).not.toContain(MARKER);
    expect(JSON.stringify(await heed.listUnreadItems())).not.toContain(MARKER);
  });
});
