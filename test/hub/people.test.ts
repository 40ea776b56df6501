import { createServer } from 'node:http';
import { expect, it } from 'vitest';
import { buildDraft } from '../support/bundles.ts';
import { describeHub } from '../support/hub-fixture.ts';
import { listenOnLoopback } from '../support/listen.ts';

async function postOperation(url, name, body, headers) {
  const response = await fetch(`${url}/api/v1/ops/${name}`, { method: 'POST', headers, body: JSON.stringify(body) });
  return { status: response.status, body: await response.json() };
}

const callWhoami = (url, token) => postOperation(url, 'whoami', {}, { authorization: `Bearer ${token}` });

describeHub('People and sign-in', (startHub) => {
  it('adds an agent for another person once on a double click, and copies its token', async () => {
    const hub = await startHub();
    const { page, url, operator, getPerson, open, pressByRole, saveScreenshots } = hub;
    const editor = await getPerson('editor');
    await open('people');
    await pressByRole('button', 'Add');
    await page.getByLabel('Name').fill('project');
    await page.getByLabel('Role').selectOption('agent');
    await page.getByLabel('Owner').selectOption(editor.id);
    await page.getByLabel('Name').press('Enter');
    await hub.waitForText('A principal named project already exists');
    await hub.expectAccessible();
    await saveScreenshots('people-add');

    await page.getByLabel('Name').fill('builder');
    await page.getByRole('dialog').getByRole('button', { name: 'Add' }).dblclick();
    await pressByRole('button', 'Copy');

    await hub.waitForAnnouncement('Copied');
    await saveScreenshots('people-token');
    expect((await callWhoami(url, await hub.readClipboard())).body.name).toBe('builder');
    const { principals } = await operator('principal.list');
    expect(principals.filter(({ owner_id }) => owner_id === editor.id)).toMatchObject([
      { name: 'builder', owner_name: 'editor 1' },
    ]);
    await page.locator('main li', { hasText: 'builder' }).last().waitFor();
    expect(await page.getByRole('button', { name: 'New token for builder', includeHidden: true }).count()).toBe(0);
  });

  it('issues a new token, revokes and removes, by keyboard alone', async () => {
    const { page, url, agent, getPerson, createToken, open, waitForAnnouncement } = await startHub();
    const editor = await getPerson('editor');
    const [editorToken, agentToken] = [await createToken(editor, 'editor'), await createToken(agent, 'agent')];
    await open('people');
    async function confirmByKeyboard(name) {
      await page.getByRole('button', { name }).press('Enter');
      await page.getByRole('dialog').waitFor();
      await page.keyboard.press('Tab');
      await page.keyboard.press('Enter');
    }

    await confirmByKeyboard('New token for editor 1');
    const issuedToken = await page.locator('dialog pre').textContent();
    await page.keyboard.press('Escape');
    await expect.poll(() => page.evaluate(() => document.activeElement.ariaLabel)).toBe('New token for editor 1');
    expect((await callWhoami(url, issuedToken)).body.id).toBe(editor.id);
    expect((await callWhoami(url, editorToken)).status).toBe(401);

    await confirmByKeyboard('Revoke tokens of project');
    await waitForAnnouncement('Revoked project.');
    expect((await callWhoami(url, agentToken)).status).toBe(401);

    await confirmByKeyboard('Revoke tokens of editor 1');
    await waitForAnnouncement('Revoked editor 1.');
    expect((await callWhoami(url, issuedToken)).status).toBe(401);
    await page.getByRole('button', { name: 'Add' }).press('Enter');
    await page.getByLabel('Role').selectOption('agent');
    await expect.poll(() => page.getByLabel('Owner').locator('option').allTextContents()).toEqual(['operator']);
    await page.keyboard.press('Escape');

    await confirmByKeyboard('Remove editor 1');
    await page.locator('main li', { hasText: 'editor 1' }).waitFor({ state: 'detached' });
  });

  it("refuses an agent's token, signs in with a new passphrase, and signs out this browser only", async () => {
    const hub = await startHub();
    const { page, url, agent, operator, createToken, open, pressByRole, confirmDialog, waitForText } = hub;
    await open('people');
    await pressByRole('button', 'Set my passphrase');
    for (const label of ['New passphrase', 'Confirmation']) await page.getByLabel(label).fill('short');
    await confirmDialog('Save');
    await hub.waitForFieldError('New passphrase', 'New passphrase must be at least 8 characters.');
    for (const label of ['New passphrase', 'Confirmation']) await page.getByLabel(label).fill('long enough');
    await confirmDialog('Save');
    await confirmDialog('Done');
    const submitSecret = async (secret) => {
      await page.getByLabel('Passphrase or token').fill(secret);
      await page.keyboard.press('Enter');
    };

    await submitSecret(await createToken(agent, 'agent'));
    await waitForText("That is not a person's token.");
    await hub.expectAccessible();
    await hub.saveScreenshots('sign-in');

    const operatorToken = await createToken(operator, 'operator');
    const otherSignIn = await operator('hub.sign_in', { secret: operatorToken });
    await submitSecret('long enough');
    await pressByRole('button', /^Sign out$/);
    await waitForText('Sign in to Heed');
    expect((await callWhoami(url, otherSignIn.token)).status).toBe(200);

    await submitSecret(operatorToken);
    await pressByRole('button', 'Sign out everywhere');
    await confirmDialog('Sign out everywhere');
    await waitForText('Sign in to Heed');
    expect((await callWhoami(url, otherSignIn.token)).status).toBe(401);
  });

  it('refuses a decision with only the cookie, from another origin, or after signing out', async () => {
    const { page, url, agent, operator, open, pressByRole, waitForText } = await startHub();
    const { proposal_id: id } = await agent('procedure.propose', { ...buildDraft(), intent: 'a test' });
    await open('people');
    const cookie = (await page.context().cookies()).find(({ name }) => name === `heed_${new URL(url).port}`);
    const csrfToken = await page.evaluate(() => localStorage.getItem('heed.csrf'));
    const approveWithCookie = (header) =>
      postOperation(
        url,
        'tray.decide',
        { id, approve: true },
        { cookie: `${cookie.name}=${cookie.value}`, 'x-heed-csrf': header },
      );
    expect(cookie).toMatchObject({ httpOnly: true, sameSite: 'Strict' });
    expect((await approveWithCookie('')).status).toBe(401);

    const otherServer = createServer((_request, response) => response.end('another server on this machine'));
    await page.goto(`http://127.0.0.1:${await listenOnLoopback(otherServer)}/`);
    await page.evaluate(
      ([targetUrl, body]) =>
        fetch(targetUrl, { method: 'POST', mode: 'no-cors', credentials: 'include', body }).catch(() => {}),
      [`${url}/api/v1/ops/tray.decide`, JSON.stringify({ id, approve: true })],
    );

    await open('people');
    await pressByRole('button', /^Sign out$/);
    await waitForText('Sign in to Heed');
    expect((await approveWithCookie(csrfToken)).status).toBe(401);
    expect((await operator('tray.get', { id })).status).toBe('pending');
  });
});
