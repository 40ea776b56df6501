import { readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { bundleArbitrary, buildBundle, buildDraft } from '../../../test/support/bundles.ts';
import { createDirectory, writeTestFile } from '../../../test/support/files.ts';
import { createTestDaemon } from '../../../test/support/test-daemon.ts';
import { parseChecksumMarker } from '../format/projection/checksum-marker.ts';
import { renderMirror, parseMirror } from './mirror-text.ts';

const buildMirroredDraft = (flow = {}) => buildDraft({ vault_mirror_path: 'meta/flows/release.md', ...flow });

async function createMirrorFixture() {
  const heed = await createTestDaemon();
  await heed.saveProcedure(buildMirroredDraft());
  const path = join(heed.root, 'meta/flows/release.md');
  const readMirror = () => readFileSync(path, 'utf8');
  const syncMirror = async () => (await heed.agent('procedure.mirrors')).mirrors[0];
  return {
    ...heed,
    path,
    readMirror,
    syncMirror,
    editMirror: (from, to) => writeFileSync(path, readMirror().replace(from, to)),
    listTrayItems: async () => (await heed.operator('tray.list')).items,
  };
}

it('round-trips any bundle through renderMirror and parseMirror', async () => {
  const assertRoundTrip = (bundle) => {
    expect(parseMirror(renderMirror(bundle).replaceAll('\n', '\r\n'), bundle.flow, 0)).toEqual(bundle);
  };
  await fc.assert(fc.property(bundleArbitrary, assertRoundTrip), { seed: 3, numRuns: 300 });
});

it('reads a mirror that 0.1.0 wrote', () => {
  const text = readFileSync(join(import.meta.dirname, '../../../test/mirrors/0.1.0.md'), 'utf8');
  const { flow, steps } = parseMirror(text, buildBundle().flow, 0);
  expect(parseChecksumMarker(text).intact).toBe(true);
  expect(flow).toMatchObject({ tags: ['a b'], inputs: [{ name: 'tag', type: 'string', required: true }] });
  expect(steps[0]).toMatchObject({
    instruction: "```sh\n# comment\nnpm test -w @acme/api | awk '{print $1}'\n```\n\n- a list",
    boundaries: ['- Not this'],
    verification: { kind: 'test_pass', check: { command: ['npm', 'test', '@acme/api'] } },
  });
});

it('writes the frontmatter that the contract specifies', async () => {
  const { readMirror } = await createMirrorFixture();
  expect(readMirror()).toMatch(
    /^---\ntype: flow\nflow_id: flow_release\nversion: 1.0.0\nscope: project\ntags: \[\]\nupdated: \S+\ncanonical: hub\n---\n/,
  );
});

it('recreates a deleted mirror on sync', async () => {
  const { readMirror, path, syncMirror } = await createMirrorFixture();
  const text = readMirror();
  rmSync(path);
  await syncMirror();
  expect(readMirror()).toBe(text);
});

it('submits manual edits as one proposal, and refreshes the mirror on approval', async () => {
  const { editMirror, listTrayItems, agent, decideProposal, readMirror } = await createMirrorFixture();
  editMirror('Carry out: Deliver', 'Deliver by hand');
  await expect.poll(async () => (await listTrayItems()).length).toBe(1);
  editMirror('by hand', 'by bicycle');
  await expect
    .poll(async () => (await listTrayItems()).map((item) => item.text.includes('+ Deliver by bicycle')))
    .toEqual([true]);
  expect((await agent('procedure.list')).flows[0].version).toBe('1.0.0');
  await decideProposal({ proposal_id: (await listTrayItems())[0].id });
  expect(parseChecksumMarker(readMirror())).toMatchObject({ version: '1.0.1', intact: true });
  expect(readMirror()).toContain('by bicycle');
});

it('keeps a rejected edit without proposing it again', async () => {
  const { editMirror, syncMirror, decideProposal, operator, readMirror, listTrayItems } = await createMirrorFixture();
  editMirror('Carry out: Deliver', 'Mine');
  await decideProposal(await syncMirror(), operator, false);
  expect((await syncMirror()).problem).toEqual(expect.stringContaining('rejected'));
  expect(await listTrayItems()).toEqual([]);
  expect(readMirror()).toContain('Mine');
});

it('reports an unknown frontmatter key with its line number', async () => {
  const { editMirror, syncMirror } = await createMirrorFixture();
  editMirror('canonical:', 'notes: mine\ncanonical:');
  expect((await syncMirror()).problem).toContain('release.md:8: has the unknown frontmatter key notes');
});

it('reports a field that was removed, instead of giving it a default', async () => {
  const { editMirror, syncMirror } = await createMirrorFixture();
  editMirror(/^- \*\*When:.*\n/m, '');
  expect((await syncMirror()).problem).toMatch(/release\.md:\d+: steps\[0\]\.trigger is required/);
});

it('proposes nothing for a reformatted mirror, and replaces it at the next version', async () => {
  const { editMirror, syncMirror, saveProcedure, readMirror } = await createMirrorFixture();
  editMirror(/^- /gm, '* ');
  expect(await syncMirror()).not.toHaveProperty('proposal_id');
  await saveProcedure(buildMirroredDraft({ version: '1.0.1', title: 'Newer' }));
  expect(readMirror()).toContain('# Newer');
});

it('keeps an edit of an older version, and reports the conflict', async () => {
  const { editMirror, syncMirror, saveProcedure, readMirror } = await createMirrorFixture();
  editMirror(/$/, '\nA stray thought.\n');
  await saveProcedure(buildMirroredDraft({ version: '1.0.1', title: 'Newer' }));
  expect((await syncMirror()).problem).toEqual(expect.stringContaining('older version'));
  expect(readMirror()).toEqual(expect.stringContaining('A stray thought.'));
});

it("does not follow a symlink out of the vault's directory", async () => {
  const { saveProcedure, root, baseDirectory } = await createTestDaemon();
  symlinkSync(createDirectory(baseDirectory, 'outside'), join(root, 'link'));
  await saveProcedure(buildMirroredDraft({ vault_mirror_path: 'link/a.md' }));
  expect(readdirSync(join(baseDirectory, 'outside'))).toEqual([]);
  expect(readdirSync(root)).toEqual(['link']);
});

it("does not overwrite a user's file", async () => {
  const { saveProcedure, root } = await createTestDaemon();
  writeTestFile(join(root, 'notes.md'), 'mine');
  await saveProcedure(buildMirroredDraft({ vault_mirror_path: 'notes.md' }));
  expect(readdirSync(root)).toEqual(['notes.md']);
  expect(readFileSync(join(root, 'notes.md'), 'utf8')).toBe('mine');
});

it("writes a personal procedure's mirror under the home", async () => {
  const { saveProcedure, root, home, operator } = await createTestDaemon();
  await saveProcedure(buildMirroredDraft({ scope: 'personal' }));
  expect(readdirSync(root)).toEqual([]);
  expect(readdirSync(join(home, 'mirrors', operator.id, 'default/meta/flows'))).toEqual(['release.md']);
});
