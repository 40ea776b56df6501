import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createDirectory, writeTestFile } from '../support/files.ts';
import { describeHub, MARKUP } from '../support/hub-fixture.ts';
import { VIEWPORTS } from '../support/hub-page.ts';
import { addWaitFixture } from '../support/waits.ts';

const listRowTexts = (page) => page.locator('main .rows > li').allInnerTexts();
const matchTexts = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

/** Polls as a supervisor does, until it is asked to stop or the test ends. Otherwise the command would vanish. */
async function holdCommand(agent, command) {
  const controller = new AbortController();
  onTestFinished(() => controller.abort());
  const progress = { processes: null, attempt_count: 1, will_retry: false, is_stopping: false };
  let stopReason = null;
  while (!stopReason && !controller.signal.aborted)
    stopReason = (await agent('command.hold', { ...command, progress }, controller.signal)).stop_reason;
  return stopReason;
}

describeHub('the Watches page', (startHub) => {
  it('lists problems first with outcomes, notes and local times, and keeps its filters in the address', async () => {
    const hub = await addWaitFixture(await startHub());
    const { page, setWait, root } = hub;
    await setWait(MARKUP, 'failed');
    await setWait('tests', 'met');
    await hub.createBundledWatch('file', { path: join(root, 'a.log'), text: 'DONE' }, { note: 'then deploy' });
    await hub.createBundledWatch('time', { at: new Date(Date.now() + 3_600_000).toISOString() });

    await hub.open('watches');
    expect(await listRowTexts(page)).toEqual(
      matchTexts(
        /failed\s+<img src=x.* is ready/,
        /waiting\s+it is \w+ \d+, \d{4}, \d+:\d\d/,
        /waiting\s+project\/a.log contains “DONE”\s+Note: then deploy/,
        /met\s+tests is ready/,
      ),
    );

    await page.getByRole('searchbox').fill('READY');
    await page.getByRole('combobox', { name: 'Status' }).selectOption('Met');
    await page.waitForURL((url) => url.searchParams.has('q') && url.searchParams.get('status') === 'met');
    await page.reload();
    await expect.poll(() => listRowTexts(page)).toEqual(matchTexts(/tests is ready/));

    await page.getByRole('combobox', { name: 'Template' }).selectOption('git');
    await hub.pressByRole('link', 'Clear the filters');
    await expect.poll(() => listRowTexts(page)).toHaveLength(4);
  });

  it("shows a new agent by name without a reload, fits a long name, and lists every agent's notices", async () => {
    const hub = await addWaitFixture(await startHub());
    const { page } = hub;
    const name = 'n'.repeat(70);
    await page.setViewportSize(VIEWPORTS.phone);
    await hub.open('watches');
    await hub.waitForText('Nothing is being watched');

    await hub.setWait('first', 'met');
    await hub.setWait('second', 'failed', {}, await hub.addPrincipal('agent', { name }));
    await expect.poll(() => listRowTexts(page)).toEqual(matchTexts(name, 'project'));
    await page.getByRole('option', { name }).waitFor({ state: 'attached' });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(VIEWPORTS.phone.width);

    await hub.pressByRole('link', 'Inbox');
    const listTitles = () => page.locator('.inbox-item strong').allInnerTexts();
    await expect.poll(listTitles).toEqual(['second has failed', 'first has met']);
    await page.getByRole('combobox', { name: 'Agent' }).selectOption('project');
    await expect.poll(listTitles).toEqual(['first has met']);
  });

  it("reports each error at its field in the form's words, trims values, and accepts a newly allowed directory", async () => {
    const hub = await startHub();
    const { page, waitForText } = hub;
    const directory = createDirectory(hub.baseDirectory, 'other');
    const getField = (label) => page.getByLabel(label, { exact: true });
    async function expectFieldError(label, expected) {
      await getField(label).press('Enter');
      await hub.waitForFieldError(label, expected);
    }
    await hub.open('watches/new');

    await getField('Path').fill(`${directory}/a.log `);
    await getField('Until').selectOption('contains');
    await expectFieldError('Text', 'Until “contains” requires text.');
    await getField('Until').selectOption('matches');
    await getField('Text').fill('(?=DONE)');
    await expectFieldError('Text', expect.stringMatching(/^The pattern is not an RE2 regular expression: .*\(\?=/));
    await getField('Text').fill('DONE ');
    await getField('Fail text').fill('FAIL\n(ERROR');
    await hub.pressByRole('button', 'Set the watch');
    await hub.waitForFieldError('Fail text', expect.stringContaining('RE2'));
    await getField('Fail text').clear();
    await getField('Until').selectOption('contains');
    await getField('Every').fill('5s');
    await expectFieldError('Every', 'Every must be a duration from 60s to 1d, not "5s".');
    await getField('Every').clear();
    await expectFieldError('Path', expect.stringContaining('outside this project'));
    await hub.operator('bounds.allow', { roots: [directory] });
    await getField('Lifetime').fill('999d');
    await expectFieldError('Lifetime', expect.stringMatching(/^Lifetime must be at most \d+d\.$/));
    await hub.expectAccessible();

    await getField('Lifetime').fill('1h');
    await page.getByRole('button', { name: 'Set the watch' }).dblclick();
    await waitForText('other/a.log contains “DONE”');
    await hub.pressByRole('button', 'Dry run');
    await waitForText('→');
    writeTestFile(join(directory, 'a.log'), 'DONE\n');

    await waitForText('Last notice');
    expect(await hub.listUnreadItems()).toMatchObject([{ outcome: 'met', incarnation: 1 }]);
  });

  it('offers the controls of a watch and of a command only to the operator, and follows the log', async () => {
    const hub = await addWaitFixture(await startHub());
    const { page, open, waitForText } = hub;
    const log = writeTestFile(join(hub.root, 'dev.run_0123456789ab.log'), `10%\r100%\n${MARKUP}\n`);
    const listButtons = () => page.locator('main').getByRole('button').allInnerTexts();
    let watchId, commandPath, stopReasonPromise;

    for (const role of ['viewer', 'editor']) {
      const agent = await hub.addPrincipal('agent', { owner: (await hub.getPerson(role)).id });
      watchId = await hub.setWait(role, 'none', {}, agent);
      await agent('command.start', { name: 'dev', run: 'run_1', log, directory: hub.root, command_line: 'npm start' });
      stopReasonPromise = holdCommand(agent, { name: 'dev', run: 'run_1' });
      commandPath = `watches/commands/${agent.id}/run_1`;
      await open('watches', role);
      expect(await listRowTexts(page)).toEqual(matchTexts(`${role} is ready`));
      expect(await page.getByRole('link', { name: 'New watch' }).count()).toBe(0);
      await hub.pressByRole('link', `${role} is ready`);
      await waitForText('not yet');
      expect(await listButtons()).toEqual([]);
      await open(commandPath, role);
      expect(await page.locator('pre').innerText()).toBe(`100%\n${MARKUP}\n`);
      expect(await listButtons()).toEqual([]);
    }

    await open(commandPath);
    appendFileSync(log, 'a later line\n');
    await waitForText('a later line');
    await hub.pressByRole('button', 'Stop dev');
    expect(await page.getByRole('dialog').innerText()).toContain(`npm start in ${hub.root}`);
    await hub.confirmDialog('Stop');
    expect(await stopReasonPromise).toBe('killed');
    await hub.expectAccessible();

    await open(`watches/${watchId}`);
    await hub.pressByRole('button', 'Disable');
    await expect.poll(listButtons).toEqual(['Dry run', 'Enable', 'End']);
    await hub.pressByRole('button', 'Enable');
    await expect.poll(listButtons).toEqual(['Dry run', 'Check now', 'Disable', 'End']);
    await hub.pressByRole('button', 'Check now');
    await hub.waitForAnnouncement('Checked.');
    await hub.pressByRole('button', 'End');
    await hub.confirmDialog('End');
    await expect.poll(listButtons).toEqual(['Dry run']);
  });
});
