import { expect, it } from 'vitest';
import { describeHub, MARKUP } from '../support/hub-fixture.ts';
import { addWaitFixture } from '../support/waits.ts';

describeHub('the Templates page', (startHub) => {
  it('shows each version with its card, script and live watches, and lets only the operator revoke it', async () => {
    const hub = await addWaitFixture(await startHub());
    const { page, open, waitForText, pressByRole } = hub;
    const flow_id = await hub.setWait('backfill');
    await hub.registerTemplate({ version: 2 }, `// ${MARKUP}`);

    for (const role of ['viewer', 'editor']) {
      await open('templates/probe/1', role);
      await waitForText('Code hash');
      expect(await page.locator('main').getByRole('button').count()).toBe(0);
    }

    await open('templates/probe/abc');
    await waitForText('No such version');
    await pressByRole('link', 'Open the newest version');
    await page.waitForURL(/probe\/2$/);

    await pressByRole('link', 'Templates');
    await expect
      .poll(async () => (await page.locator('main li', { hasText: 'probe' }).allInnerTexts()).join())
      .toMatch(/pending\s+probe version 2.*approved\s+probe version 1.*1 live watch/s);
    await pressByRole('link', 'probe version 2');
    await pressByRole('link', 'Script');
    await waitForText(`// ${MARKUP}`);
    await page.getByRole('combobox', { name: 'Version' }).selectOption('1');
    await pressByRole('link', 'Live watches (1)');
    await waitForText('backfill is ready');

    await hub.pressByRole('button', 'Revoke');
    await waitForText('1 live watch will stop');
    await hub.confirmDialog('Revoke');

    await pressByRole('button', 'Approve');
    expect(await hub.operator('flow.get', { flow_id })).toMatchObject({ wait_status: 'revoked' });
    await hub.confirmDialog('Approve');
    await hub.waitForAnnouncement('Approved.');
  });
});
