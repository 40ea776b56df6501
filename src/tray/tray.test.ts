import { rmSync, symlinkSync } from 'node:fs';
import { expect, it } from 'vitest';
import { buildDraft, buildStep } from '../../test/support/bundles.ts';
import { createDirectory } from '../../test/support/files.ts';
import { createTestDaemon } from '../../test/support/test-daemon.ts';
import { buildTemplateSource } from '../../test/support/templates.ts';

const buildTemplateProposal = (id) => ({ ...buildTemplateSource({ id }, 'return 1;'), intent: 'x' });
const buildProcedureProposal = (title) => ({ ...buildDraft({ title }), intent: 'x' });

/** `request` submits a named request. `grant` grants the one named `first` without deciding its tray item. */
const KINDS = {
  directory: {
    request: ({ agent, baseDirectory }, name) =>
      agent('bounds.allow', { roots: [createDirectory(baseDirectory, name, 'logs')] }),
    grant: ({ operator, baseDirectory }) =>
      operator('bounds.allow', { roots: [createDirectory(baseDirectory, 'first')] }),
  },
  tool: {
    request: ({ agent }, name) => agent('vault.allow', { tools: [name] }),
    grant: ({ operator }) => operator('vault.allow', { tools: ['first', 'make'] }),
  },
  template: {
    request: ({ agent }, name) => agent('package.propose', buildTemplateProposal(name)),
    grant: ({ installTemplate }) => installTemplate({ id: 'first' }, 'return 1;'),
  },
  procedure: {
    request: ({ agent }, name) => agent('procedure.propose', buildProcedureProposal(name)),
    grant: async ({ operator, decideProposal }) =>
      decideProposal(await operator('procedure.propose', buildProcedureProposal('first'))),
  },
};

it.each(Object.keys(KINDS))(
  'closes the request for a %s that is granted outside the tray, and wakes its agent',
  async (kind) => {
    const heed = await createTestDaemon();
    const { request, grant } = KINDS[kind];
    const first = await request(heed, 'first');
    const second = await request(heed, 'second');
    await grant(heed);
    expect((await heed.operator('tray.list')).items.map(({ id }) => id)).toEqual([second.proposal_id]);
    expect(await heed.listUnreadItems()).toMatchObject([
      { action: 'wake', data: { proposal_id: first.proposal_id, status: 'approved' } },
    ]);
  },
);

it('marks the proposal of a new procedure as outdated once its id is taken in the same scope', async () => {
  const { agent, operator, saveProcedure } = await createTestDaemon();
  const proposeInScope = (scope) =>
    agent('procedure.propose', { ...buildDraft({ scope, title: 'Other' }), intent: 'a test' });
  const proposals = [await proposeInScope('project'), await proposeInScope('org')];

  await saveProcedure(buildDraft());

  const items = await Promise.all(proposals.map(({ proposal_id: id }) => operator('tray.get', { id })));
  expect(items.map(({ item }) => item.detail.parts[0].outdated)).toEqual([true, false]);
});

it.each([
  ['package.propose', { id: 'probe' }, { intent: 'x' }],
  ['flow.install', { id: 'job', sinks: [], params: undefined, template: undefined }, {}],
])('%s: rejects a request whose version is approved with other content', async (operation, manifest, fields) => {
  const { agent, operator, listUnreadItems } = await createTestDaemon();
  const submitVersion = async (version, script) =>
    (await agent(operation, { ...buildTemplateSource({ ...manifest, version }, script), ...fields })).proposal_id;
  const id = await submitVersion(1, '// first');
  await submitVersion(1, '// second');
  const nextVersionId = await submitVersion(2, '// second');

  await operator('tray.decide', { id, approve: true });

  expect((await operator('tray.list')).items).toMatchObject([{ id: nextVersionId }]);
  expect(await listUnreadItems()).toContainEqual(
    expect.objectContaining({
      body: `Version 1 of ${manifest.id} was approved with other content. Submit this again with a higher version.`,
    }),
  );
});

it('refuses to approve a deletion that abandons more runs than its displayed revision did', async () => {
  const { agent, operator, saveProcedure } = await createTestDaemon();
  await saveProcedure(buildDraft());
  const { proposal_id: id } = await agent('procedure.delete', { flow_id: 'flow_release', intent: 'x' });
  const getRevision = async () => (await operator('tray.get', { id })).item.revision;
  const revision = await getRevision();
  await agent('run.start', { flow_id: 'flow_release' });

  await expect(operator('tray.decide', { id, approve: true, revision })).rejects.toThrow('has changed since');
  expect((await operator('tray.decide', { id, approve: true, revision: await getRevision() })).status).toBe('approved');
});

/** Each submits a request, and returns its id with a function that makes its approval impossible. */
const INVALIDATED_REQUESTS = {
  async 'a template whose version is then registered with other content'({ agent, operator }) {
    const { proposal_id } = await agent('package.propose', buildTemplateProposal('probe'));
    return [proposal_id, () => operator('package.register', buildTemplateSource({ id: 'probe' }, 'return 2;'))];
  },
  async 'a job whose name a template then takes'({ agent, operator }) {
    const manifest = { id: 'job', sinks: [], params: undefined, template: undefined };
    const { proposal_id } = await agent('flow.install', buildTemplateSource(manifest));
    return [proposal_id, () => operator('package.register', buildTemplateSource({ id: 'job' }))];
  },
  async 'a directory that then becomes a link'({ agent, baseDirectory }) {
    const directory = createDirectory(baseDirectory, 'logs');
    const { proposal_id } = await agent('bounds.allow', { roots: [directory] });
    const replaceWithLink = () => {
      rmSync(directory, { recursive: true });
      symlinkSync(createDirectory(baseDirectory, 'other'), directory);
    };
    return [proposal_id, replaceWithLink];
  },
  async 'an import whose tool is then removed'({ agent, operator }) {
    await operator('vault.allow', { tools: ['make'] });
    const draft = buildDraft({}, [
      buildStep('Build', { verification: { kind: 'test_pass', check: { command: ['make'] } } }),
    ]);
    const { proposal_id } = await agent('procedure.import', draft);
    return [proposal_id, () => operator('vault.disallow', { tools: ['make'] })];
  },
};

it.each(Object.keys(INVALIDATED_REQUESTS))('gives in advance the refusal to approve %s', async (name) => {
  const heed = await createTestDaemon();
  const [id, invalidateRequest] = await INVALIDATED_REQUESTS[name](heed);
  expect((await heed.operator('tray.get', { id })).approval_error).toBeNull();

  await invalidateRequest();

  const { approval_error } = await heed.operator('tray.get', { id });
  await expect(heed.operator('tray.decide', { id, approve: true })).rejects.toMatchObject({ message: approval_error });
});

it('refuses to remove a tool that is not allowed, and removes none', async () => {
  const { operator } = await createTestDaemon();
  await operator('vault.allow', { tools: ['cargo', 'make'] });

  await expect(operator('vault.disallow', { tools: ['make', 'mkae'] })).rejects.toThrow('mkae is not an allowed tool');
  expect(await operator('vault.disallow', { tools: ['cargo'] })).toEqual({ tools: ['make'] });
});

it('names the project in the title of a request for tools', async () => {
  const { agent, operator } = await createTestDaemon();
  await agent('vault.allow', { tools: ['make'] });

  expect((await operator('tray.list')).items).toMatchObject([{ title: 'Allow 1 tool in the project project' }]);
});
