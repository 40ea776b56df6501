import { readFile } from 'node:fs/promises';
import { expect, it } from 'vitest';
import { buildDraft, buildStep } from '../support/bundles.ts';
import { describeHub, MARKUP } from '../support/hub-fixture.ts';

const PROCEDURE_PATH = 'procedures/default/flow_release';

const INSTRUCTION = [
  'Read the **notes** in [the guide](https://example.com/guide), and then run:',
  '```sh\nnpm version minor\n```',
  `<!-- a comment -->\n\n${MARKUP} [script](javascript:alert(1))`,
].join('\n\n');

const buildRelease = (flow = {}, titles = ['Prepare', 'Test', 'Deliver']) =>
  buildDraft(flow, [
    buildStep(titles[0], { instruction: INSTRUCTION, boundaries: ['Do not push the tag'] }),
    buildStep(titles[1], { verification: { kind: 'test_pass', check: { command: ['npm', 'test'] } } }),
    buildStep(titles[2], { instruction: 'Publish the package.' }),
  ]);

const isEditorLoaded = (page) =>
  page.evaluate(() => performance.getEntriesByType('resource').some(({ name }) => name.includes('/editor-')));

/** CodeMirror renders only the visible lines, so the whole text goes through the clipboard and the keyboard. */
function createEditorDriver(page) {
  const textbox = page.getByRole('textbox', { name: 'The procedure, as Markdown' });
  async function readText() {
    await textbox.press('Control+a');
    await textbox.press('Control+c');
    return page.evaluate(() => navigator.clipboard.readText());
  }
  async function replaceText(pattern, replacement) {
    const text = (await readText()).replace(pattern, replacement);
    await page.evaluate((newText) => navigator.clipboard.writeText(newText), text);
    await textbox.press('Control+v');
  }
  return { textbox, readText, replaceText };
}

describeHub('Procedures', (startHub) => {
  it('searches, and shows each version of a procedure with its text, checks and files, and deletes it', async () => {
    const hub = await startHub();
    const { page, operator, saveProcedure, open, waitForText, pressByRole } = hub;
    await saveProcedure(buildRelease({ scope: 'personal', title: 'My own release' }));
    await saveProcedure(buildRelease(), { proposer: operator });
    await saveProcedure(buildRelease({ version: '1.0.1' }, ['Prepare', 'Test', 'Ship']));
    await open('procedures');

    await page.getByLabel('Search').fill('own');
    await expect
      .poll(() => page.locator('.rows > li').allTextContents())
      .toEqual([expect.stringContaining('hidden by')]);
    await pressByRole('link', 'My own release');
    await pressByRole('link', 'Open the shared one');
    await waitForText('Ship');
    await waitForText('the command npm test exits with 0');
    for (const text of [MARKUP, '<!-- a comment -->', '[script](javascript:alert(1))']) await waitForText(text);
    expect(await page.locator('main a[target]').getAttribute('href')).toBe('https://example.com/guide');

    await pressByRole('button', 'Copy');
    await hub.waitForAnnouncement('Copied');
    const downloadFile = async (name) => {
      const [download] = await Promise.all([page.waitForEvent('download'), pressByRole('button', name)]);
      return readFile(await download.path(), 'utf8');
    };
    const markdown = await downloadFile('Download');
    expect(markdown).toContain('## 3. Ship');
    expect(await hub.readClipboard()).toBe(markdown);
    const bundle = await operator('procedure.export', { flow_id: 'flow_release' });
    expect(JSON.parse(await downloadFile('Export'))).toEqual(bundle);

    await pressByRole('link', 'Projections');
    await waitForText(/^This format (leaves out|keeps)/);
    expect(await isEditorLoaded(page)).toBe(false);

    await pressByRole('link', 'History');
    await waitForText('From 1.0.0 to 1.0.1');
    await pressByRole('link', /^1\.0\.0 proposed and approved by/);
    await waitForText('This is version 1.0.0, which new runs do not use');
    await pressByRole('button', 'Deprecate 1.0.0');
    await page.getByLabel('Why').fill('It is wrong');
    await page.keyboard.press('Enter');
    await page.waitForURL(/tray/);
    expect((await operator('tray.list')).items).toMatchObject([{ subject: { amendments: [{ version: '1.0.0' }] } }]);

    await page.goBack();
    await pressByRole('button', 'Delete the procedure');
    await page.getByLabel('Why').fill('It is obsolete');
    await hub.confirmDialog('Propose');
    await waitForText('Approving erases the text of every version');
    await pressByRole('button', 'Approve');
    await hub.waitForAnnouncement('Approved: Delete flow_release');
    expect((await operator('procedure.list')).flows).toMatchObject([{ title: 'My own release' }]);
  });

  it('lets a viewer import and duplicate only into the personal scope, and edit no shared procedure', async () => {
    const { page, saveProcedure, open, getPerson, waitForText, pressByRole } = await startHub();
    await saveProcedure(buildRelease());
    await open(`${PROCEDURE_PATH}?tab=history`, 'viewer');
    expect(await page.locator('main :is(a, button)', { hasText: /Edit|Delete/ }).count()).toBe(0);
    await pressByRole('link', 'Duplicate');
    await waitForText('Valid. It will be version 1.0.0');
    await page.getByLabel('Why').fill('My variant');
    await page.getByRole('button', { name: 'Propose' }).dblclick();
    await page.waitForURL(/tray/);

    await pressByRole('link', 'Procedures');
    await pressByRole('button', 'Import');
    const selectFile = (name, text) =>
      page.getByLabel('File').setInputFiles({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });
    await selectFile('broken.json', '{"flow": {}, "steps": []}');
    await waitForText('broken.json:1: flow.title is required');
    await selectFile('rotate.md', '\ufeff# Rotate\r\n\r\n1. Add the new key\r\n2. Remove the old key\r\n');
    await waitForText('Rotate 1.0.0, with 2 steps');
    expect(await page.locator('dialog option').allTextContents()).toEqual(['personal']);
    await pressByRole('button', 'Propose');
    await page.waitForURL(/tray/);

    const { items } = await (await getPerson('viewer'))('tray.list');
    expect(items.map(({ subject }) => subject.amendments[0].flow_id)).toEqual(['flow_release_copy', 'flow_rotate']);
  });

  it('keeps a draft through navigation and in two tabs, apart from other people, until it is approved', async () => {
    const { page, url, operator, saveProcedure, open, waitForText, pressByRole } = await startHub();
    const { readText, replaceText } = createEditorDriver(page);
    await saveProcedure(buildRelease());
    await open(`${PROCEDURE_PATH}/edit`, 'editor');
    await replaceText('## 1. Prepare', '## 1. Get ready');
    await pressByRole('link', 'Runs');
    await page.goBack();
    expect(await readText()).toContain('Get ready');

    const secondTab = await page.context().newPage();
    await secondTab.goto(`${url}/hub/${PROCEDURE_PATH}/edit`);
    await createEditorDriver(secondTab).replaceText('## 3. Deliver', '## 3. Ship');
    await expect.poll(readText).toMatch(/Get ready[^]*Ship/);
    await secondTab.close();

    await open(`${PROCEDURE_PATH}/edit`, 'operator');
    expect(await readText()).toContain('## 1. Prepare');
    await open(`${PROCEDURE_PATH}/edit`, 'editor');
    await waitForText('Valid. It will be version 1.0.1');
    await page.getByLabel('Why').fill('Clearer titles');
    await page.keyboard.press('Enter');
    await page.waitForURL(/tray/);
    await page.goBack();
    await waitForText('You have proposed this draft');

    await operator('tray.decide', { id: (await operator('tray.list')).items[0].id, approve: true });
    await waitForText('No changes yet');
    await expect.poll(readText).toMatch(/version: 1\.0\.1[^]*Get ready[^]*Ship/);
    expect(await page.getByRole('button', { name: 'Discard' }).count()).toBe(0);
  });

  it('previews an edit, and keeps it after its rejection although its author has saved that version since', async () => {
    const { page, operator, saveProcedure, open, waitForText, pressByRole, confirmDialog } = await startHub();
    const { readText, replaceText } = createEditorDriver(page);
    await saveProcedure(buildRelease());
    await open(`${PROCEDURE_PATH}/edit`);
    await replaceText(/## 1. Prepare([^]*)Publish the package/, '## 1. Get ready$1Upload one\narchive');
    expect(await isEditorLoaded(page)).toBe(true);
    await expect.poll(() => page.locator('.cm-lineNumbers').innerText()).toMatch(/\d+\n\d+/);
    await page.locator('.editor-panel').getByText('Get ready').waitFor();
    await pressByRole('link', /^Changes/);
    await expect.poll(() => page.locator('ins').allTextContents()).toEqual(['Get ready', 'Upload one\narchive']);
    await page.getByLabel('Why').fill('A clearer title');
    await page.keyboard.press('Enter');
    await page.waitForURL(/tray/);
    await operator('tray.decide', { id: (await operator('tray.list')).items[0].id, approve: false });
    await saveProcedure(buildRelease({ version: '1.0.1' }, ['Prepare', 'Test', 'Ship']), { proposer: operator });

    await page.goBack();

    await waitForText('Your proposal of this draft was rejected');
    expect(await readText()).toContain('Get ready');
    await pressByRole('button', 'Discard the draft');
    await confirmDialog('Discard the draft');
    await waitForText('No changes yet');
  });

  it('says who changed an outdated edit, carries it over, and marks errors and conflicts at their lines', async () => {
    const hub = await startHub();
    const { page, saveProcedure, open, waitForText, pressByRole } = hub;
    const { textbox, readText, replaceText } = createEditorDriver(page);
    const proposeButton = page.getByRole('button', { name: 'Propose' });
    await saveProcedure(buildRelease());
    await open(`${PROCEDURE_PATH}/edit`);
    await replaceText(/## 1. Prepare([^]*)## 3. Deliver/, '## 1. Get ready$1## 3. Publish');

    const proposer = await hub.addPrincipal('editor', { name: 'reviewer' });
    await saveProcedure(buildRelease({ version: '1.0.1' }, ['Prepare', 'Verify', 'Ship']), { proposer });
    await waitForText('Version 1.0.1, proposed by reviewer');
    await page.locator('ins', { hasText: 'Verify' }).first().waitFor();
    expect(await proposeButton.isDisabled()).toBe(true);
    await pressByRole('button', 'Carry my edit over to 1.0.1');
    await waitForText('Both edits changed these lines');
    await expect.poll(readText).toMatch(/Get ready[^]*Verify[^]*<{7} your edit\n## 3. Publish\n={7}\n## 3. Ship\n>{7}/);

    await replaceText(/<{7}.*\n(.*\n)[^]*>{7}.*\n/, '$1\n- **Automation:** never\n');
    await replaceText('\nPublish the package.\n', '');
    await waitForText('Step 3: Automation must be manual or agent_assisted or automatable');
    await pressByRole('button', /^Line \d+$/);
    await page.locator('.cm-inline-fault', { hasText: 'Step 3: Automation' }).waitFor();
    await hub.expectAccessible();
    await page.keyboard.press('Shift+End');
    await page.keyboard.type('- **Automation:** manual');
    await waitForText('Valid. It will be version');
    await textbox.press('Tab');
    expect(await page.locator('.editor-panel:focus').count()).toBe(1);

    await hub.closeServer();
    await waitForText('Not checked, because Heed cannot be reached');
    expect(await proposeButton.isDisabled()).toBe(true);
  });
});
