import { expect, it } from 'vitest';
import { buildDraft, buildStep } from '../support/bundles.ts';
import { describeHub } from '../support/hub-fixture.ts';
import { buildTemplateSource } from '../support/templates.ts';

const proposeDraft = async (proposer, flow, fields = {}) =>
  (await proposer('procedure.propose', { ...buildDraft(flow), intent: 'a test', ...fields })).proposal_id;

describeHub('Tray', (startHub) => {
  it('shows the whole of a long script, and approves it once on a double click', async () => {
    const { page, agent, operator, open, waitForAnnouncement, saveScreenshots } = await startHub();
    const script = `${'// A line of a long script.\n'.repeat(800)}return 'the last line';`;
    const { proposal_id } = await agent('package.propose', {
      ...buildTemplateSource({}, script),
      intent: 'Logs fill the disk.',
    });
    await open(`tray/${proposal_id}`);

    expect(await page.locator('pre').textContent()).toBe(script);
    await saveScreenshots('tray-template');
    await page.getByRole('button', { name: 'Approve' }).dblclick();

    await waitForAnnouncement('Approved: probe, version 1');
    expect((await operator('tray.get', { id: proposal_id })).status).toBe('approved');
  });

  it('says why it offers no approval of a version that is registered with other content', async () => {
    const { page, agent, registerTemplate, open, waitForText, waitForAnnouncement, pressByRole } = await startHub();
    const { proposal_id } = await agent('package.propose', { ...buildTemplateSource({}, '// first'), intent: 'x' });
    await registerTemplate({}, '// second');
    await open(`tray/${proposal_id}`);

    await waitForText('Heed would refuse an approval. Version 1 of probe is already registered with other content.');
    expect(await page.getByRole('button', { name: 'Approve' }).isDisabled()).toBe(true);
    await pressByRole('button', 'Reject');
    await waitForAnnouncement('Rejected: probe, version 1');
  });

  it('counts and pages more than 50 items', async () => {
    const { page, operator, open, waitForText, pressByRole } = await startHub();
    await Promise.all(Array.from({ length: 52 }, (_, index) => proposeDraft(operator, { flow_id: `flow_${index}` })));
    await open('tray');

    await waitForText('The first 50 entries. There are more.');
    await page.getByRole('link', { name: 'Tray 52' }).waitFor();
    await pressByRole('link', 'Next page');

    await waitForText('The last 2 entries.');
    expect(await page.locator('main li').count()).toBe(2);
  });

  it("lists an editor's request that waits for the operator, and then gives the decision and its reason", async () => {
    const { page, operator, getPerson, open, waitForText, pressByRole, saveScreenshots } = await startHub();
    const id = await proposeDraft(await getPerson('editor'), { scope: 'org' });
    await open('tray', 'editor');

    await waitForText('Your requests that wait for someone else');
    await pressByRole('link', 'Add flow_release');
    await waitForText('You submitted this.');
    expect(await page.locator('main button').count()).toBe(0);
    await operator('tray.decide', { id, approve: false, reason: 'It is too broad.' });

    await waitForText('operator rejected this on');
    await waitForText('Reason: It is too broad.');
    await saveScreenshots('tray-decided');
  });

  it('tells a viewer why a request does not open, without revealing a personal one', async () => {
    const { page, operator, open } = await startHub();
    const readMessage = async (id) => {
      await open(`tray/${id}`, 'viewer');
      return (await page.locator('.empty p').textContent()).replace(id, 'ID');
    };

    expect(await readMessage(await proposeDraft(operator))).toBe(
      'Deciding ID needs a role, scope or vault that you do not have. Your role is viewer.',
    );
    const unknownIdMessage = await readMessage('tray_unknown');
    expect(unknownIdMessage).toContain('The tray has no item ID');
    expect(await readMessage(await proposeDraft(operator, { scope: 'personal' }))).toBe(unknownIdMessage);
  });

  it('says what a deletion does, asks to reread a changed card, and offers no approval of an outdated one', async () => {
    const { page, agent, saveProcedure, open, waitForText, pressByRole, saveScreenshots } = await startHub();
    await saveProcedure(buildDraft());
    const { proposal_id } = await agent('procedure.delete', { flow_id: 'flow_release', intent: 'It is obsolete.' });
    await open(`tray/${proposal_id}`);
    const approveButton = page.getByRole('button', { name: 'Approve' });
    await waitForText('in the project project');

    await agent('run.start', { flow_id: 'flow_release' });

    await waitForText('Approving abandons 1 open run.');
    expect(await approveButton.isEnabled()).toBe(false);
    await pressByRole('button', 'I have read it again');
    await expect.poll(() => approveButton.isEnabled()).toBe(true);

    await saveProcedure(buildDraft({ version: '1.0.1', summary: 'Publish a version' }));

    await waitForText('so it can only be rejected');
    expect(await approveButton.isEnabled()).toBe(false);
    await saveScreenshots('tray-outdated');
  });

  it('withdraws a sign-off that becomes a skip request, and carries no typed reason over', async () => {
    const { page, agent, saveProcedure, open, waitForText, pressByRole } = await startHub();
    await saveProcedure(buildDraft());
    const { run_id } = (await agent('run.start', { flow_id: 'flow_release' })).run;
    const { run } = await agent('run.advance', { run_id, to_status: 'done' });
    await open(`tray/${run.step_states[0].waiting.proposal_id}`);
    await page.getByLabel('Reason').fill('for the sign-off');

    await agent('run.advance', { run_id, to_status: 'skipped', reason: 'It does not apply.' });

    await waitForText('This was withdrawn');
    expect(await page.locator('main button').count()).toBe(0);
    await pressByRole('link', 'Tray');
    await pressByRole('link', 'Skip step 1');
    await page.getByRole('button', { name: 'Allow the skip' }).waitFor();
    expect(await page.getByLabel('Reason').inputValue()).toBe('');
  });

  it('dismisses the notice of an abandoned run, and does not call that an approval', async () => {
    const { page, agent, operator, saveProcedure, open, waitForText, pressByRole } = await startHub();
    await saveProcedure(buildDraft());
    const { run_id } = (await agent('run.start', { flow_id: 'flow_release' })).run;
    await agent('run.abandon', { run_id, reason: 'The release is cancelled.' });
    await open(`tray/${(await operator('tray.list')).items[0].id}`);

    await pressByRole('button', 'Dismiss');

    await waitForText('Nothing is waiting');
    await page.goBack();
    expect(await page.locator('main .callout').textContent()).toMatch(/^operator dismissed this on/);
    await pressByRole('link', 'Audit');
    await page.locator('main li p', { hasText: /^operator dismissed / }).waitFor();
  });

  it('turns a repeated correction into a procedure in the chosen scope', async () => {
    const {
      page,
      agent,
      operator,
      open,
      waitForText,
      waitForAnnouncement,
      pressByRole,
      expectAccessible,
      saveScreenshots,
    } = await startHub();
    await operator('gate.set', { gate: 'capture', open: true });
    for (const session of ['first', 'second', 'third'])
      await agent('capture.observe', { session, harness: 'codex', corrections: ['0123456789abcdef'] });
    await open(`tray/${(await operator('tray.list')).items[0].id}`);
    expect(await page.locator('h1').textContent()).toMatch(
      /keep making \(3 sessions, last on \w{3} \d+, \d+:\d\d\s[AP]M\)$/,
    );
    await waitForText('Your Codex conversations have the text');
    expect(await page.locator('main li time').count()).toBe(3);
    await expectAccessible();
    await saveScreenshots('tray-capture');

    await page.getByLabel('Title').fill('Keep the lock file');
    await page.getByLabel('Steps').fill('Install with npm ci\n\nCheck the diff');
    await page.getByLabel('Scope').selectOption('project');
    await pressByRole('button', 'Propose a draft');
    await waitForText('What it changes (project scope)');
    expect(await page.locator('.card dl').last().innerText()).toMatch(
      /^Title\s+Check the diff.*Not when.*Proof\s+a person signs\s+Proof required\s+yes\s+Done when/s,
    );
    await pressByRole('button', 'Approve');

    await waitForAnnouncement('Approved: Add flow_keep_the_lock_file');
    const { flow, steps } = await agent('procedure.get', { flow_id: 'flow_keep_the_lock_file' });
    expect(flow.scope).toBe('project');
    expect(steps.map(({ owned_job }) => owned_job)).toEqual(['Install with npm ci', 'Check the diff']);
  });

  it.each([
    ['Dismiss', 'rejected'],
    ['It already covers this', 'approved'],
  ])('closes a suggestion with the button "%s"', async (buttonName, expectedStatus) => {
    const { agent, operator, saveProcedure, open, waitForText, pressByRole } = await startHub();
    const sequence = ['a', 'b', 'c', 'd'];
    await saveProcedure(
      buildDraft({}, [buildStep('Use all', { skill_refs: sequence.map((id) => ({ kind: 'cli', id })) })]),
    );
    await operator('gate.set', { gate: 'capture', open: true });
    for (const session of ['first', 'second', 'third']) await agent('capture.observe', { session, sequence });
    const [{ id }] = (await operator('tray.list')).items;
    await open(`tray/${id}`);

    await pressByRole('button', buttonName);

    await waitForText('Nothing is waiting');
    expect(await operator('tray.get', { id })).toMatchObject({ status: expectedStatus });
  });

  it('leads from a step that keeps being rejected to its editor', async () => {
    const { page, agent, operator, saveProcedure, decideProposal, open, pressByRole, waitForText, saveScreenshots } =
      await startHub();
    await operator('gate.set', { gate: 'capture', open: true });
    await saveProcedure(buildDraft({}, [buildStep('Prepare')]));
    for (const task_ref of ['task:1', 'task:2', 'task:3']) {
      const { run_id } = (await agent('run.start', { flow_id: 'flow_release', task_ref })).run;
      const { run } = await agent('run.advance', { run_id, to_status: 'done' });
      await decideProposal(run.step_states[0].waiting, operator, false);
    }

    await open(`tray/${(await operator('tray.list')).items[0].id}`);

    expect(await page.locator('h1').textContent()).toBe('Step 1 of flow_release needs better proof');
    expect(await page.getByRole('link', { name: 'Edit the procedure' }).getAttribute('href')).toBe(
      '/hub/procedures/default/flow_release/edit',
    );
    expect(await page.locator('main button').allTextContents()).toEqual(['Close the card']);
    await saveScreenshots('tray-review-debt');
    await pressByRole('button', 'Close the card');
    await waitForText('Nothing is waiting');
  });
});
