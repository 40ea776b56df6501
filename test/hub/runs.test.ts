import { expect, it } from 'vitest';
import { buildDraft, buildStep } from '../support/bundles.ts';
import { commitFiles, writeFiles } from '../support/changes.ts';
import { createDirectory, createTestRepo } from '../support/files.ts';
import { describeHub, MARKUP } from '../support/hub-fixture.ts';
import { signInWithToken } from '../support/hub-page.ts';
import { getRefusalCode } from '../support/refusals.ts';

const testStep = buildStep('Test', { verification: { kind: 'test_pass', check: { command: ['npm', 'test'] } } });
const reviewStep = buildStep('Review', { instruction: 'Read the diff.', boundaries: ['Do not merge'] });
const inputs = [{ name: 'bug', type: 'string', required: true }];

/** Starts a run of `steps` on a branch of a new repository. */
async function startRun({ root, agent, saveProcedure }, steps) {
  const repo = createTestRepo(root);
  commitFiles(repo, { 'sum.js': 'old code\n', 'sum.test.js': 'it("adds")\n' });
  repo.git('checkout', '-b', 'fix');
  await saveProcedure(buildDraft({ inputs }, steps));
  const request = { flow_id: 'flow_release', inputs: { bug: 'overflow' }, task_ref: 'https://example.com/issues/7' };
  const { run_id } = (await agent('run.start', request)).run;
  const advanceStep = (to_status, reason) => agent('run.advance', { run_id, to_status, reason });
  return { run_id, advanceStep };
}

describeHub('Runs', (startHub) => {
  it('shows a reviewer everything about a sign-off, and a viewer no lines and no controls', async () => {
    const hub = await startHub();
    const { page, root, agent, open, waitForText, pressByRole } = hub;
    const { run_id, advanceStep } = await startRun(hub, [testStep, reviewStep]);
    writeFiles(root, { 'sum.js': `${MARKUP}\n`, 'sum.test.js': 'it.skip("adds")\n' });
    await agent('run.verify', { run_id, exit_code: 0 });
    await advanceStep('done', 'Look at the sum');

    await open(`runs/default/${run_id}`, 'viewer');
    await waitForText('shown only to people who may sign');
    expect(await page.locator('main').textContent()).not.toMatch(/old code|it\.skip|Sign off|Abandon/);

    await open('runs', 'editor');
    await pressByRole('link', /^Release Step 2: Review/);
    const expectedTexts = ['Read the diff.', 'Do not merge', 'bug = overflow', 'npm test passed', 'Look at the sum'];
    for (const text of [...expectedTexts, 'sum.test.js adds a skip', 'old code', MARKUP]) await waitForText(text);
    expect(await page.locator('main a[target]').getAttribute('href')).toBe('https://example.com/issues/7');
    await hub.expectAccessible();
    await page.getByLabel('Reason').fill('The skip is agreed');
    await hub.pressByRole('button', 'Sign off');
    await waitForText('A person signed');
    expect(await page.getByRole('link', { name: 'the decision in the tray' }).getAttribute('href')).toMatch(
      /^\/hub\/tray\/tray_/,
    );

    await pressByRole('link', 'History');
    await waitForText('Step 2: approved The skip is agreed');
    await pressByRole('link', 'Report');
    await waitForText('done, **reviewed**');
  });

  it('approves only the files that were displayed, even for a plan, which is not tied to them', async () => {
    const hub = await startHub();
    const { page, root, operator, open, waitForText, pressByRole } = hub;
    const { run_id, advanceStep } = await startRun(hub, [reviewStep, testStep]);
    const signButton = page.getByRole('button', { name: 'Sign off' });
    writeFiles(root, { 'plan.md': 'first plan\n' });
    const { proposal_id } = (await advanceStep('done')).run.step_states[0].waiting;
    await open(`runs/default/${run_id}`);
    await waitForText('first plan');
    const { revision } = await operator('run.review', { run_id });

    writeFiles(root, { 'plan.md': 'second plan\n' });
    const decision = { id: proposal_id, approve: true, revision };
    expect(await getRefusalCode(operator('tray.decide', decision))).toBe('state_conflict');
    await waitForText('second plan');
    expect(await signButton.isDisabled()).toBe(true);
    await pressByRole('button', 'I have read it again');
    await expect.poll(() => signButton.isEnabled()).toBe(true);
    expect(await page.locator(':focus').getAttribute('aria-label')).toBe('Reason');

    await pressByRole('link', 'Report');
    writeFiles(root, { 'plan.md': 'third plan\n' });
    await operator('run.review', { run_id });
    await pressByRole('link', 'Change');
    await waitForText('third plan');
    await pressByRole('link', 'Steps');
    await pressByRole('button', 'I have read it again');

    await advanceStep('skipped', 'No plan is needed');
    await waitForText('No plan is needed');
    await page.getByRole('button', { name: 'I have read it again' }).waitFor();
    expect(await page.getByRole('button', { name: 'Allow the skip' }).isDisabled()).toBe(true);
  });

  it('lists the selected vault with every step, pages a long history, and abandons a blocked run', async () => {
    const hub = await startHub();
    const { page, operator, agent, open, waitForText, pressByRole } = hub;
    const optionalFields = { verification: { evidence_required: false } };
    const steps = Array.from({ length: 30 }, (_, index) => buildStep(`Task ${index + 1}`, optionalFields));
    await hub.saveProcedure(buildDraft({}, steps));
    const { run_id } = (await agent('run.start', { flow_id: 'flow_release' })).run;
    for (let index = 0; index < 50; index++)
      await agent('run.advance', { run_id, to_status: index < 24 ? 'done' : 'blocked', reason: 'No access' });
    await operator('vault.add', { vault_id: 'second', root: createDirectory(hub.baseDirectory, 'second') });
    const editor = await hub.addPrincipal('editor', { vaults: ['second', 'default'] });
    await signInWithToken(page, hub.url, await hub.createToken(editor, 'editor'));

    await page.goto(`${hub.url}/hub/runs`);
    await waitForText('No runs yet');
    expect(await page.getByLabel('Vault').inputValue()).toBe('second');
    await page.getByLabel('Vault').selectOption('default');
    await waitForText('24 of 30');
    expect(await page.locator('.run-strip i').count()).toBe(30);
    await pressByRole('link', 'Release');
    await pressByRole('button', 'Go to step 25');
    await expect.poll(() => page.locator(':focus').textContent()).toContain('25. Task 25blocked');

    await pressByRole('button', 'Abandon');
    await hub.confirmDialog('Abandon');
    await page.locator('.facts', { hasText: 'abandoned' }).waitFor();
    expect(await page.locator('.checklist').textContent()).not.toContain('blocked');
    await pressByRole('link', 'History');
    await pressByRole('link', 'Next page');
    await waitForText('The last 2 entries');

    await open('runs?vault=default&flow=flow_release&show=open');
    await waitForText('No open runs of this procedure');
    await waitForText('Filtered by the procedure flow_release');
  });
});
