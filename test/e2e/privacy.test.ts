import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { buildDraft, buildStep } from '../support/bundles.ts';
import { writeTestFile, createTestRepo } from '../support/files.ts';
import { createInProcessCliFixture } from '../support/cli-fixture.ts';
import { buildVerifiedStep } from '../support/runs.ts';
import { listFilesContaining } from '../support/search-files.ts';
import { FAKE_GITHUB_TOKEN } from '../support/web-fixtures.ts';

async function createProposal(draft = buildDraft()) {
  const heed = await createInProcessCliFixture(({ project }) => createTestRepo(project));
  const draftPath = writeTestFile(join(heed.baseDirectory, 'draft.json'), JSON.stringify(draft));
  const { proposal_id } = await heed.json(['flow', 'propose', draftPath]);
  return { ...heed, proposal_id };
}

async function createProcedure(draft) {
  const heed = await createProposal(draft);
  await heed.asOperator(['approve', heed.proposal_id]);
  return heed;
}

it('refuses a sentence as --task-ref or --evidence', async () => {
  const { json } = await createProcedure(buildDraft({}, [buildVerifiedStep('artifact_exists')]));
  const sentence = 'The customer is leaving us';
  const expected = { code: 'invalid_params', message: expect.stringContaining('file:PATH, git:REPO@SHA, proposal:ID') };

  expect(await json(['flow', 'run', 'start', 'flow_release', '--task-ref', sentence])).toMatchObject(expected);
  await json(['flow', 'run', 'start', 'flow_release']);
  expect(await json(['flow', 'run', 'advance', '--ask', '--evidence', sentence])).toMatchObject(expected);
});

it('accepts a path with spaces as --evidence', async () => {
  const { json, project } = await createProcedure(buildDraft({}, [buildVerifiedStep('artifact_exists')]));
  await json(['flow', 'run', 'start', 'flow_release']);
  writeTestFile(join(project, 'my final report'), 'text');
  expect((await json(['flow', 'run', 'advance', '--evidence', 'file:my final report'])).run.status).toBe('done');
});

describe('a secret', () => {
  it("is refused as a run's harness", async () => {
    const { post, agent_token, home } = await createProcedure();

    const { body } = await post('run.start', { flow_id: 'flow_release', harness: FAKE_GITHUB_TOKEN }, agent_token);

    expect(body).toMatchObject({ code: 'invalid_params', detail: { field: 'harness' } });
    expect(listFilesContaining(home, FAKE_GITHUB_TOKEN)).toEqual([]);
  });

  it("is refused in a rejection's reason, also when it is Heed's own", async () => {
    const { asOperator, post, proposal_id, operator_token, home } = await createProposal();
    const { recovery_code } = (await post('passphrase.change', { passphrase: 'a long passphrase' }, operator_token))
      .body;

    for (const secret of [FAKE_GITHUB_TOKEN, operator_token, recovery_code]) {
      const { stderr } = await asOperator(['reject', proposal_id, '--reason', `Use ${secret} instead`]);
      expect(stderr).toContain('reason looks like it holds');
      expect(listFilesContaining(home, secret)).toEqual([]);
    }
  });

  it("is redacted from a command's default name, log file name, event and tail", async () => {
    const { run, home } = await createInProcessCliFixture();

    const { status, stdout, stderr } = await run(['exec', '--wait', '--', 'echo', FAKE_GITHUB_TOKEN]);

    const logDirectory = dirname(/Log: (.*)/.exec(stdout)[1]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/echo \[REDACTED\] \w{8} exited with status 0 .*\n\s+> \[REDACTED\]/);
    expect([stdout, stderr, ...readdirSync(logDirectory)].join()).not.toContain('ghp_');
    expect(listFilesContaining(home, 'ghp_')).toEqual([]);
  });

  it('is redacted from a tail that begins in the middle of it', async () => {
    const { run, home, project } = await createInProcessCliFixture();
    writeTestFile(join(project, 'output'), `${FAKE_GITHUB_TOKEN} ${'.'.repeat(1170)}`);

    const { status } = await run(['exec', '--wait', '--', 'cat', 'output']);

    expect(status).toBe(0);
    expect(listFilesContaining(home, FAKE_GITHUB_TOKEN.slice(-20))).toEqual([]);
  });

  it.each(['--name', '--note'])("is refused in a command's %s, and the command does not start", async (flag) => {
    const { run, baseDirectory } = await createInProcessCliFixture();

    const { stderr } = await run(['exec', '--watch', flag, FAKE_GITHUB_TOKEN, '--', 'true']);

    expect(stderr).toContain(`${flag} looks like it holds a GitHub token`);
    expect(listFilesContaining(baseDirectory, FAKE_GITHUB_TOKEN)).toEqual([]);
  });
});

it("erases a deleted procedure's text from the running daemon's home, and from a later backup", async () => {
  const flow = { scope: 'personal', summary: 'zanzibar', vault_mirror_path: 'release.md' };
  const { json, asOperator, home } = await createProcedure(buildDraft(flow, [buildStep('zanzibar '.repeat(100))]));
  await json(['flow', 'run', 'start', 'flow_release']);
  const { run } = await json(['flow', 'run', 'advance']);
  await asOperator(['reject', run.step_states[0].waiting.proposal_id, '--reason', 'zanzibar']);
  expect(listFilesContaining(home, 'zanzibar')).not.toEqual([]);

  await asOperator(['approve', (await json(['flow', 'delete', 'flow_release'])).proposal_id]);
  const backup = await asOperator(['backup', join(home, 'copy.db')]);

  expect(backup.status).toBe(0);
  expect(listFilesContaining(home, 'zanzibar')).toEqual([]);
});

it('refuses to approve a proposal that was submitted before the policy forbade its step kind', async () => {
  const { asOperator, post, json, proposal_id, operator_token } = await createProposal();
  await post('vault.policy', { forbid_kinds: ['human_review'] }, operator_token);

  const { stderr } = await asOperator(['approve', proposal_id]);

  expect(stderr).toContain('Step 1 is of the kind human_review');
  expect((await json(['flow', 'get', 'flow_release'])).code).toBe('not_found');
});

it("keeps a run's session when a person verifies it from another", async () => {
  const steps = [buildVerifiedStep('test_pass', { command: ['true'] }), buildStep('End')];
  const { json, asOperator, post, agent_token } = await createProcedure(buildDraft({}, steps));
  const { run_id } = (await json(['flow', 'run', 'start', 'flow_release', '--session', 'runner'])).run;

  await asOperator(['flow', 'run', 'verify', run_id, '--session', 'signer']);

  const { body } = await post('run.list', { session: 'runner' }, agent_token);
  expect(body.runs).toMatchObject([{ run_id, step_states: [{ verified: true }, {}] }]);
});
