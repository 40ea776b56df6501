import { describe, expect, it } from 'vitest';
import { buildDraft, buildStep } from '../../test/support/bundles.ts';
import { getRefusal, createTestDaemon } from '../../test/support/test-daemon.ts';
import { buildVerifiedStep, createRunFixture } from '../../test/support/runs.ts';
import { FAKE_GITHUB_TOKEN } from '../../test/support/web-fixtures.ts';

const REVIEW = buildVerifiedStep('human_review');

describe('a pointer', () => {
  it.each([
    'The customer is leaving us in March',
    'note: the customer is leaving',
    'file:the customer is leaving us',
    'git:the customer is leaving@HEAD',
    'https://example.com/a the customer is leaving',
    'note:客户三月份就要离开我们了',
  ])('is refused in every field if it is the text %s', async (text) => {
    const { agent, submitStep, dumpTables } = await createRunFixture([REVIEW]);

    const refusals = [
      await getRefusal(submitStep({ evidence_ref: text })),
      await getRefusal(agent('run.start', { flow_id: 'flow_release', task_ref: text })),
      await getRefusal(
        agent('procedure.propose', { ...buildDraft({ flow_id: 'flow_b' }), intent: 'x', external_ref: text }),
      ),
    ];

    for (const refusal of refusals)
      expect(refusal).toMatchObject({ code: 'invalid_params', message: expect.stringContaining('file:PATH, git:') });
    expect(JSON.stringify(await dumpTables())).not.toContain(text);
  });

  it('may be an id, a hash, a URL, or a path with spaces', async () => {
    const { agent, submitStep, writeProjectFile, root } = await createRunFixture([REVIEW]);
    writeProjectFile('notes/minutes of the weekly meeting');
    writeProjectFile('résumé.md');

    for (const pointer of [
      'PROJ-123',
      '#42',
      'acme/api#7',
      '3f2a'.repeat(10),
      'proposal:tray_e6b5e9117c',
      'https://example.com/wiki/Köln?a=1#b',
      'file:notes/minutes of the weekly meeting',
      'file:résumé.md',
      'file:/srv/shared drive/final report',
      'git:notes@HEAD~1',
      `git:${root}/../my project@HEAD`,
    ]) {
      expect((await submitStep({ evidence_ref: pointer })).run.step_states[0].evidence_ref).toBe(pointer);
      expect((await agent('run.start', { flow_id: 'flow_release', task_ref: pointer })).run.task_ref).toBe(pointer);
    }
  });

  it('that an earlier release stored as free text does not prevent its run from finishing', async () => {
    const { submitStep, executeSql, decideStep, getRun } = await createRunFixture([REVIEW]);
    await submitStep({ evidence_ref: 'stored-text' });
    await executeSql(`update runs set record = replace(record, 'stored-text', 'a whole sentence')`);

    await decideStep();

    expect((await getRun()).run).toMatchObject({ status: 'done', step_states: [{ evidence_ref: 'a whole sentence' }] });
  });
});

describe('a secret', () => {
  it('in any field of a bundle is not stored', async () => {
    const { agent, dumpTables } = await createTestDaemon();
    const drafts = [buildDraft({ summary: FAKE_GITHUB_TOKEN }), buildDraft({}, [buildStep(FAKE_GITHUB_TOKEN)])];

    for (const draft of drafts) await getRefusal(agent('procedure.propose', { ...draft, intent: 'x' }));
    for (const document of [...drafts, { ...buildDraft(), lineage: { external_ref: FAKE_GITHUB_TOKEN } }]) {
      await getRefusal(agent('procedure.import', document));
      const { files } = await agent('procedure.sync', { files: [{ name: 'a.json', document }] });
      const { faults: issues } = await agent('procedure.validate', { text: JSON.stringify(document) });
      expect([files[0].reason, issues[0].message]).toEqual(Array(2).fill(expect.stringContaining('a GitHub token')));
    }

    expect(JSON.stringify(await dumpTables())).not.toContain(FAKE_GITHUB_TOKEN);
  });

  it("in the caller's session is refused", async () => {
    const { createCaller, agent } = await createTestDaemon();
    const caller = createCaller('agent', agent.id, undefined, FAKE_GITHUB_TOKEN);

    const refusal = await getRefusal(caller('procedure.propose', { ...buildDraft(), intent: 'x' }));

    expect(refusal.detail).toEqual({ field: 'session' });
  });

  it("that a failed proof's watch quotes is redacted from the run", async () => {
    const prepare = ({ installTemplate }) =>
      installTemplate(
        { id: 'quoting', sinks: [{ agent: '$self', digest_max: 'wake' }, { kind: 'wait' }] },
        `await sink.digest(self.agent_id, { title: 'saw ${FAKE_GITHUB_TOKEN}', body: '', data: null });
         await sink.wait.resolve('failed');`,
      );
    const { submitStep, getStepState, agent, run_id } = await createRunFixture(
      [buildVerifiedStep('artifact_exists', { watch: 'quoting' })],
      {
        prepare,
      },
    );

    await submitStep();

    await expect.poll(async () => (await getStepState()).reason).toBe('saw [REDACTED]');
    expect(JSON.stringify(await agent('run.history', { run_id }))).not.toContain(FAKE_GITHUB_TOKEN);
  });

  it("in a command's tail is redacted by the daemon, and the result is kept", async () => {
    const { agent, createBundledWatch, dumpTables } = await createTestDaemon();
    await agent('command.start', { name: 'build', run: 'a', log: '/log' });

    await agent('command.finish', {
      name: 'build',
      run: 'a',
      status: 0,
      signal: null,
      tail: `using ${FAKE_GITHUB_TOKEN}`,
    });

    expect((await createBundledWatch('command', { name: 'build' })).last_item.body).toContain('using [REDACTED]');
    expect(JSON.stringify(await dumpTables())).not.toContain(FAKE_GITHUB_TOKEN);
  });
});

describe('run.verify by a signer who is not the runner', () => {
  const createRun = () =>
    createRunFixture([buildVerifiedStep('test_pass', { command: ['true'] }), REVIEW], { start: { session: 'own' } });

  it.each([0, 1])("keeps the run's session and worktree when the tests exit with %i", async (exit_code) => {
    const { operator, agent, run_id, root } = await createRun();

    await operator('run.verify', { run_id, exit_code, session: 'signer' }).catch((error) => error.toJSON());

    expect((await agent('run.list', { session: 'own', worktree: root })).runs).toMatchObject([{ run_id }]);
  });

  it("wakes the runner in the run's session", async () => {
    const { operator, agent, run_id, root, listUnreadItems } = await createRun();
    await agent('session.open', { session: 'own', worktree: root });

    await operator('run.verify', { run_id, exit_code: 0, session: 'signer' });

    expect(await listUnreadItems({ session: 'own' })).toContainEqual(
      expect.objectContaining({ title: expect.stringContaining('step 1 is done') }),
    );
  });
});

it('moves a run to the session in which its runner verifies', async () => {
  const { verifyTests, agent, run_id } = await createRunFixture([
    buildVerifiedStep('test_pass', { command: ['true'] }),
    REVIEW,
  ]);

  await verifyTests({ session: 'later' });

  expect((await agent('run.list', { session: 'later' })).runs).toMatchObject([{ run_id }]);
});
