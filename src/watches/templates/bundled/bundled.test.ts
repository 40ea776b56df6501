import { rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createDirectory, writeTestFile } from '../../../../test/support/files.ts';
import { getRefusalCode, getRefusal, createTestDaemon } from '../../../../test/support/test-daemon.ts';
import { readBundledTemplates } from './drafts.ts';

const findFileTemplate = async (caller) =>
  (await caller('package.list')).packages.find((listed) => listed.package === 'file');

it('rejects a path outside the bounds with the command that allows its directory', async () => {
  const { baseDirectory, createBundledWatch } = await createTestDaemon();
  const directory = createDirectory(baseDirectory, 'other directory');
  const refusal = await getRefusal(createBundledWatch('file', { path: join(directory, 'a/b.log') }));
  expect(refusal.message).toContain(`heed allow '${directory}'`);
});

it("creates one tray item for an agent's repeated request for a directory", async () => {
  const { agent, operator, baseDirectory } = await createTestDaemon();
  const directory = createDirectory(baseDirectory, 'other directory');
  const { proposal_id: id, status } = await agent('bounds.allow', { roots: [directory] });
  expect(status).toBe('proposed');
  expect((await agent('bounds.allow', { roots: [directory] })).proposal_id).toBe(id);
  expect((await findFileTemplate(agent)).version).toBe(1);
  expect((await operator('tray.list')).items).toMatchObject([
    { id, text: expect.stringContaining(`${directory} (new)`), requested_by: { id: agent.id } },
  ]);
});

it('wakes the agent and allows the directory when the request is approved', async () => {
  const { agent, operator, baseDirectory, createBundledWatch, takeNextItem } = await createTestDaemon();
  const directory = createDirectory(baseDirectory, 'other directory');
  const { proposal_id: id } = await agent('bounds.allow', { roots: [directory] });
  await operator('tray.decide', { id, approve: true });
  expect(await takeNextItem()).toMatchObject({
    kind: 'decision',
    action: 'wake',
    data: { proposal_id: id, status: 'approved' },
  });
  expect(await createBundledWatch('file', { path: join(directory, 'a/b.log') })).toMatchObject({
    version: 1,
    state: 'enabled',
  });
  expect((await agent('bounds.allow', { roots: [createDirectory(directory, 'inside')] })).status).toBe('unchanged');
});

it('sends the agent the reason for a rejection', async () => {
  const { agent, operator, createBundledWatch, takeNextItem } = await createTestDaemon();
  await operator('tray.decide', {
    id: (await agent('bounds.allow', { roots: ['/'] })).proposal_id,
    approve: false,
    reason: 'too wide',
  });
  expect(await takeNextItem()).toMatchObject({ body: 'too wide', data: { status: 'rejected' } });
  expect(await getRefusalCode(createBundledWatch('file', { path: '/elsewhere' }))).toBe('param_out_of_bounds');
});

it('warns on the card of a request for the root directory', async () => {
  const { agent, operator } = await createTestDaemon();
  await agent('bounds.allow', { roots: ['/'] });
  expect((await operator('tray.list')).items[0].text).toContain('/ includes the whole home directory');
});

it('shows on the upgrade card what a new manifest widens', async () => {
  const { restartDaemon, operator } = await createTestDaemon();
  const widenedTemplates = readBundledTemplates().map(({ script, manifest }) => ({
    script,
    manifest: JSON.stringify({ ...JSON.parse(manifest), template: { max_per_agent: 100, max_lifetime: '777d' } }),
  }));
  await restartDaemon(undefined, { bundledTemplates: widenedTemplates });
  expect((await operator('tray.list')).items[0].text).toMatch(/Compared with the approved versions[^]*file .*777d/);
});

it('rejects approval of a directory that became a symbolic link after the request', async () => {
  const { agent, operator, baseDirectory } = await createTestDaemon();
  const requestedDirectory = createDirectory(baseDirectory, 'harmless');
  const { proposal_id: id } = await agent('bounds.allow', { roots: [requestedDirectory] });
  rmSync(requestedDirectory, { recursive: true });
  symlinkSync('/', requestedDirectory);
  expect(await getRefusalCode(operator('tray.decide', { id, approve: true }))).toBe('state_conflict');
  expect((await operator('tray.list')).items).toHaveLength(1);
});

it("refuses to allow Heed's home", async () => {
  const { operator, home } = await createTestDaemon();
  expect(await getRefusalCode(operator('bounds.allow', { roots: [home] }))).toBe('invalid_params');
});

it('does not re-register a template that the operator revoked', async () => {
  const { operator, baseDirectory } = await createTestDaemon();
  await operator('package.revoke', { package: 'file', version: 1 });
  await operator('bounds.allow', { roots: [createDirectory(baseDirectory, 'more')] });
  expect(await findFileTemplate(operator)).toBeUndefined();
});

it('moves live watches to upgraded scripts only after the upgrade is approved', async () => {
  const { createBundledWatch, restartDaemon, operator, root, waitForCheck, takeNextItem } = await createTestDaemon({
    realTime: true,
  });
  const path = writeTestFile(join(root, 'notes'), 'before');
  const { flow_id } = await createBundledWatch('file', { path, until: 'changed' });
  const upgradedTemplates = readBundledTemplates().map((source) => ({
    ...source,
    script: `// improved\n${source.script}`,
  }));
  await restartDaemon(undefined, { bundledTemplates: upgradedTemplates });
  expect((await waitForCheck(flow_id)).version).toBe(1);

  const [{ id, title }] = (await operator('tray.list')).items;
  expect(title).toBe('Upgrade the bundled templates');
  await operator('tray.decide', { id, approve: true });
  await restartDaemon(async () => writeFileSync(path, 'after'), { bundledTemplates: upgradedTemplates });
  expect((await takeNextItem()).outcome).toBe('met');
  expect(await waitForCheck(flow_id)).toMatchObject({ version: 2, incarnation: 1 });
  expect((await operator('tray.list')).items).toEqual([]);
});

it('finds a live watch again after an upgrade has added a parameter', async () => {
  const { createBundledWatch, restartDaemon, operator, root } = await createTestDaemon();
  const params = { path: join(root, 'flag') };
  const { flow_id } = await createBundledWatch('file', params);
  const upgradedTemplates = readBundledTemplates().map((source) => {
    const manifest = JSON.parse(source.manifest);
    if (manifest.id !== 'file') return source;
    manifest.params.added = { type: 'integer', min: 0, max: 1, default: 0 };
    return { script: `// improved\n${source.script}`, manifest: JSON.stringify(manifest) };
  });
  await restartDaemon(undefined, { bundledTemplates: upgradedTemplates });
  await operator('tray.decide', { id: (await operator('tray.list')).items[0].id, approve: true });
  expect((await createBundledWatch('file', params, { version: 2 })).flow_id).toBe(flow_id);
});
