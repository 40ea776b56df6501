import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Home } from '../../src/client/home.ts';
import { planConnection } from '../../src/harnesses/connect.ts';
import { buildDraft } from '../support/bundles.ts';
import { createDirectory, writeTestFile } from '../support/files.ts';
import { describeHub } from '../support/hub-fixture.ts';

describeHub('Settings and Audit', (startHub) => {
  it('allows and removes a directory, a port and a host, and removes a project', async () => {
    const hub = await startHub();
    const { page, baseDirectory, operator, open, pressByRole, confirmDialog, saveScreenshots } = hub;
    const directory = createDirectory(baseDirectory, 'builds');
    await operator('project.init', { project: createDirectory(baseDirectory, 'website'), starters: false });
    await open('settings');
    async function allowBound(noun, value) {
      await pressByRole('button', `Allow a ${noun}`);
      await page.locator('dialog input:focus').waitFor();
      await page.keyboard.insertText(value);
      await page.keyboard.press('Enter');
      await page.getByRole('dialog').getByText(value).first().waitFor();
      await saveScreenshots(`settings-allow-${noun}`);
      await page.keyboard.press('Enter');
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    }

    await allowBound('directory', directory);
    await allowBound('port', '8123');
    await allowBound('host', 'status.example.test');

    const bounds = await operator('bounds.list');
    expect(bounds).toMatchObject({ ports: [{ vault_id: 'default', port: 8123 }], hosts: ['status.example.test'] });
    expect(bounds.directories.filter(({ source }) => source === 'person')).toMatchObject([
      { vault_id: 'default', path: directory },
    ]);
    await saveScreenshots('settings-projects');

    for (const target of [directory, 'localhost:8123', 'status.example.test', 'project website']) {
      await pressByRole('button', `Remove ${target}`);
      await confirmDialog('Remove');
      await hub.waitForAnnouncement(`Removed ${target.replace('project ', '')}`);
    }

    expect(await operator('bounds.list')).toMatchObject({ ports: [], hosts: [] });
    expect((await operator('project.list')).projects).toHaveLength(1);
    expect((await operator('bounds.list')).directories.map(({ path }) => path)).not.toContain(directory);
  });

  it('changes a credential, the webhook, a gate and a policy, and never shows a secret', async () => {
    const hub = await startHub();
    const { page, operator, open, pressByRole, confirmDialog, waitForText, saveScreenshots } = hub;
    await open('settings?tab=credentials');

    await pressByRole('button', 'Set a credential');
    await page.getByLabel('Name').fill('github');
    await page.getByLabel('Secret', { exact: true }).fill('a dummy value');
    await page.getByLabel('Repositories').fill('not a/repository!');
    await confirmDialog('Save');
    await hub.waitForFieldError('Repositories', 'Repositories must be OWNER or OWNER/NAME.');
    await saveScreenshots('settings-credential-form');
    await page.getByLabel('Repositories').fill('acme/api, acme/web');
    await confirmDialog('Save');
    await waitForText(/^Used for acme\/api, acme\/web on github.com/);
    expect(await page.content()).not.toContain('a dummy value');
    await saveScreenshots('settings-credentials');
    await pressByRole('button', 'Remove github');
    await confirmDialog('Remove');
    await waitForText('No credentials');

    await pressByRole('link', 'Webhook');
    await pressByRole('button', 'Set the webhook');
    await page.getByLabel('URL').fill(`${new URL(page.url()).origin}/healthz?key=private`);
    await confirmDialog('Save');
    expect(await page.locator('dialog pre').textContent()).toMatch(/^whsec_/);
    await confirmDialog('Done');
    await page.getByRole('button', { name: 'Turn off' }).waitFor();
    expect(await page.content()).not.toContain('private');
    await saveScreenshots('settings-webhook');
    await pressByRole('button', 'Turn off');
    await confirmDialog('Turn off');
    await waitForText('No webhook is set');

    await pressByRole('link', 'Gates');
    await page.getByRole('button', { name: 'Open capture' }).dblclick({ delay: 100 });
    await page.getByRole('button', { name: 'Close capture' }).waitFor();
    await saveScreenshots('settings-gates');

    await pressByRole('link', 'Policies');
    await pressByRole('button', 'Edit the policy');
    await page.getByRole('dialog', { name: 'Edit the policy of project' }).waitFor();
    // The second click of a double click on the opening button.
    await page.getByLabel('Forbid capture').dispatchEvent('click', { detail: 2 });
    expect(await page.getByLabel('Forbid capture').isChecked()).toBe(false);
    await page.getByLabel('value_match').press('Space');
    await page.getByLabel('Sessions before a suggestion').fill('4');
    await saveScreenshots('settings-policy-form');
    await confirmDialog('Save');
    await pressByRole('button', 'Allow tools');
    await page.getByRole('textbox', { name: 'Tools' }).fill('make\ncargo\ncurl');
    await confirmDialog('Allow');
    await pressByRole('button', 'Remove curl');
    await confirmDialog('Remove');
    await hub.waitForAnnouncement('Removed curl.');
    await saveScreenshots('settings-policies');

    const [{ policy, tools }] = (await operator('vault.list')).vaults;
    expect(policy).toEqual({ forbid_kinds: ['value_match'], capture_min_sessions: 4 });
    expect(tools.toSorted()).toEqual(['cargo', 'make']);
    const gateEntries = (await operator('audit.list')).entries.filter(({ subject }) => subject === 'capture');
    expect(gateEntries).toMatchObject([{ action: 'gate.open' }]);
  });

  it('shows the health of a harness, and checks it again', async () => {
    const { page, root, home, open, pressByRole, saveScreenshots } = await startHub();
    const edits = planConnection(new Home(home), root, 'claude-code', {});
    for (const { name, after } of edits) writeTestFile(join(root, name), after);
    await open('settings?tab=harnesses');
    const readHealth = () => page.locator('main li', { hasText: 'Claude Code' }).first().textContent();
    expect(await readHealth()).toBe('okClaude Codeconnected');

    rmSync(join(root, '.mcp.json'));
    await pressByRole('button', 'Check again');

    await expect.poll(readHealth).toMatch(/^fault.*lacks Heed's MCP server. Run: heed connect claude-code$/);
    await saveScreenshots('settings-harnesses');
  });

  it('describes each audit entry in a sentence, with its whole reason and a link', async () => {
    const { page, baseDirectory, agent, operator, open, pressByRole, waitForText, saveScreenshots } = await startHub();
    const directory = createDirectory(baseDirectory, 'builds');
    const reason = `${'The second step repeats the first. '.repeat(12)}Merge them.`;
    await operator('bounds.allow', { roots: [directory], vault_id: 'default' });
    await operator('principal.add', { name: 'reviewer', role: 'editor' });
    await operator('vault.policy', { forbid_capture: true });
    await operator('vault.policy', { capture_min_sessions: 4 });
    const { proposal_id: id } = await agent('procedure.propose', { ...buildDraft(), intent: 'a test' });
    await operator('tray.decide', { id, approve: false, reason });

    await open('audit');

    await expect
      .poll(async () => (await page.locator('main li p').allTextContents()).slice(0, 5))
      .toEqual([
        'operator rejected Add flow_release 1.0.0',
        'operator changed the policy of project: sessions before a suggestion = 4',
        'operator changed the policy of project: forbid capture = yes',
        'operator added reviewer (editor)',
        `operator allowed ${directory} for project`,
      ]);
    expect(await page.locator('blockquote').textContent()).toBe(reason);
    await saveScreenshots('audit');
    await pressByRole('link', 'Add flow_release');
    await waitForText('operator rejected this on');
  });
});
