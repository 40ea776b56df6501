import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { format } from 'prettier';
import { expect, it } from 'vitest';
import releasedFiles from '../homes/0.1.0-projected.json' with { type: 'json' };
import { buildDraft } from '../support/bundles.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';
import { createDirectory, createTestRepo, writeTestFile } from '../support/files.ts';

/** Runs a command that makes a proposal, and approves it. `options` are those of `heed.json`. */
async function proposeAndApprove(heed, args, options) {
  const { proposal_id } = await heed.json(args, options);
  const { status, body } = await heed.post('tray.decide', { id: proposal_id, approve: true }, heed.operator_token);
  expect(status, body.message).toBe(200);
}

async function addPersonalProcedure(heed) {
  await heed.run(['flow', 'new', 'My diary']);
  await proposeAndApprove(heed, ['flow', 'propose', 'flow_my_diary.md']);
}

function addReleaseProcedure(heed, title, options) {
  const draftPath = writeTestFile(join(heed.baseDirectory, 'draft.json'), JSON.stringify(buildDraft({ title })));
  return proposeAndApprove(heed, ['flow', 'propose', draftPath], options);
}

it('updates a projection after its procedure is edited', async () => {
  const heed = await createInProcessCliFixture();
  const { run, json } = heed;
  await addPersonalProcedure(heed);
  const ruleArguments = ['flow', 'project', 'flow_my_diary', '--harness', 'cursor_rule'];
  const outputFlags = ['--out', join(heed.baseDirectory, 'my rule.mdc')];
  await run([...ruleArguments, ...outputFlags]);
  await proposeAndApprove(heed, ['flow', 'edit', 'flow_my_diary'], {
    env: { EDITOR: 'sed -i.old s/Markdown/friend/' },
  });
  expect((await json([...ruleArguments, ...outputFlags, '--check'])).files).toMatchObject([{ state: 'stale' }]);
  await run([...ruleArguments, ...outputFlags]);
  expect(readFileSync(outputFlags[1], 'utf8')).toBe((await json(ruleArguments)).projection.rendered);
  expect(readFileSync(outputFlags[1], 'utf8')).toMatch(/1\.0\.1[^]*friend/);
});

it('projects neither a personal nor a deleted procedure into the repository', async () => {
  const heed = await createInProcessCliFixture();
  const { json, project } = heed;
  await addPersonalProcedure(heed);

  await proposeAndApprove(heed, ['flow', 'delete', 'flow_handover']);
  const { files } = await json(['flow', 'project', '--all']);
  expect(files).toHaveLength(17);
  expect(files.map(({ path }) => readFileSync(join(project, path), 'utf8')).join()).not.toContain('diary');
  await proposeAndApprove(heed, ['flow', 'delete', 'flow_fix_bug']);
  expect((await json(['flow', 'project', '--all'])).files.filter(({ state }) => state === 'leftover')).toHaveLength(3);
});

it("replaces a formatted file of 0.1.0 after its procedure's next version is approved", async () => {
  const heed = await createInProcessCliFixture();
  const skillPath = '.claude/skills/deploy/SKILL.md';
  const source = releasedFiles['.heed/flows/deploy.yaml'];
  await proposeAndApprove(heed, ['flow', 'propose', writeTestFile(join(heed.baseDirectory, 'deploy.yaml'), source)]);
  await proposeAndApprove(heed, ['flow', 'edit', 'flow_deploy'], { env: { EDITOR: 'sed -i.old s/green/passing/' } });
  const prettierOptions = { parser: 'markdown', proseWrap: 'always' };
  writeTestFile(join(heed.project, skillPath), await format(releasedFiles[skillPath], prettierOptions));

  expect((await heed.json(['flow', 'project', '--all'])).files).toContainEqual(
    expect.objectContaining({ path: skillPath, state: 'stale' }),
  );

  const bundlePath = join(heed.project, '.heed/flows/flow_deploy.json');
  writeTestFile(bundlePath, await format(readFileSync(bundlePath, 'utf8'), { parser: 'json', useTabs: true }));
  expect((await heed.run(['flow', 'project', '--check'])).status).toBe(0);
});

it('does not export over a file that Heed did not write', async () => {
  const { run, json } = await createInProcessCliFixture();
  await run(['flow', 'new', 'My diary']);
  expect((await json(['flow', 'export', 'flow_ship_pr', '--out', 'flow_my_diary.md'])).files).toMatchObject([
    { state: 'foreign' },
  ]);
});

it('refuses --target for a personal procedure, and names a command that works', async () => {
  const heed = await createInProcessCliFixture();
  await addPersonalProcedure(heed);

  const { code, message } = await heed.json(['flow', 'project', 'flow_my_diary', '--target', '.cursor/rules']);

  expect(code).toBe('invalid_params');
  expect(existsSync(join(heed.project, '.cursor/rules/my-diary.mdc'))).toBe(false);
  await heed.run(message.split(': heed ')[1].split(' '));
  expect(readFileSync(join(heed.project, 'FILE'), 'utf8')).toContain('My diary');
});

it('keeps a separate flow_release per project', async () => {
  const heed = await createInProcessCliFixture(({ project }) => createTestRepo(project));
  const secondProjectOptions = { cwd: createDirectory(heed.baseDirectory, 'second') };
  await heed.asOperator(['init'], secondProjectOptions);
  const getTitle = async (options) => (await heed.json(['flow', 'get', 'flow_release'], options)).flow.title;

  await addReleaseProcedure(heed, 'First');
  await addReleaseProcedure(heed, 'Second', secondProjectOptions);

  expect(await getTitle()).toBe('First');
  expect(await getTitle(secondProjectOptions)).toBe('Second');
});

it('synchronizes each change to a clone with one approval', async () => {
  const heed = await createInProcessCliFixture();
  const repo = createTestRepo(heed.project);
  await addReleaseProcedure(heed, 'First');
  const projectAndCommit = async () => {
    await heed.run(['flow', 'project', '--all']);
    repo.git('add', '.');
    repo.commit('share');
  };
  await projectAndCommit();

  const teammate = await createInProcessCliFixture(({ project }) => repo.git('clone', '.', project));
  const listTrayItems = async () => JSON.parse((await teammate.asOperator(['tray', '--json'])).stdout).items;
  const approveImport = async (title) => {
    expect((await teammate.json(['flow', 'project', '--all'])).code).toBe('state_conflict');
    const items = await listTrayItems();
    expect(items.map((item) => item.title)).toEqual([title]);
    await teammate.asOperator(['approve', items[0].id]);
    expect((await teammate.run(['flow', 'export', 'flow_release'])).stdout).toBe(
      (await heed.run(['flow', 'export', 'flow_release'])).stdout,
    );
    expect((await teammate.run(['flow', 'project', '--check'])).status).toBe(0);
  };
  await approveImport('Import 7 procedures from .heed/flows');

  await proposeAndApprove(heed, ['flow', 'edit', 'flow_release'], { env: { EDITOR: 'sed -i.old s/First/Better/' } });
  await projectAndCommit();
  repo.git('-C', teammate.project, 'pull');
  await approveImport('Import flow_release 1.0.0 → 1.0.1');

  for (const { args, title, expectedStartCode } of [
    {
      args: ['deprecate', 'flow_release', '1.0.1'],
      title: 'Deprecate flow_release 1.0.1',
      expectedStartCode: 'state_conflict',
    },
    { args: ['delete', 'flow_handover'], title: 'Delete flow_handover', expectedStartCode: undefined },
  ]) {
    await proposeAndApprove(heed, ['flow', ...args]);
    await projectAndCommit();
    repo.git('-C', teammate.project, 'pull');
    expect((await teammate.json(['flow', 'run', 'start', 'flow_release'])).code).toBe(expectedStartCode);
    await approveImport(title);
  }
});
