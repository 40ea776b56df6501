import { expect, it } from 'vitest';
import { PAGE_ROUTES } from '../../hub/routes.ts';
import { crawlHub, seedMarkup } from '../support/hub-crawler.ts';
import { describeHub } from '../support/hub-fixture.ts';
import { VIEWPORTS } from '../support/hub-page.ts';
import { serveTestDaemon } from '../support/hub-server.ts';
import { startTlsProxy } from '../support/tls-proxy.ts';

const MAX_FIRST_LOAD_BYTES = 100_000;
const VIEWS_WITH_MARKUP = [
  'overview',
  'tray',
  'watches',
  'watches/*',
  'watches/commands/*/*',
  'procedures',
  'procedures/*/*',
  'runs',
  'runs/*/*',
  'people',
  'audit',
];

/** Seeds the daemon of `hub`, and serves it behind a TLS proxy. */
async function serveBehindProxy(hub) {
  await seedMarkup(hub);
  let server;
  const publicUrl = await startTlsProxy(() => server.url);
  const startServer = async () => (server = await serveTestDaemon(hub, { publicUrl }));
  await startServer();
  return { publicUrl, startServer, stopServer: () => server.close() };
}

describeHub('every page', (startHub) => {
  it("behind a TLS proxy, is accessible to the operator, fits a phone, and shows users' markup as text", async () => {
    const hub = await startHub();
    const { publicUrl } = await serveBehindProxy(hub);
    await hub.page.setViewportSize(VIEWPORTS.phone);
    await hub.open('', 'operator', publicUrl);

    const visits = await crawlHub(hub, hub.expectAccessible);

    expect(visits.map(({ viewKey }) => viewKey)).toEqual(expect.arrayContaining(['watches/new', 'settings?harnesses']));
    expect(visits.filter(({ hasMarkupText }) => hasMarkupText).map(({ viewKey }) => viewKey)).toEqual(
      expect.arrayContaining(VIEWS_WITH_MARKUP),
    );
    await hub.pressByRole('button', 'Menu');
    await hub.pressByRole('link', 'Audit');
    await hub.page.getByRole('navigation', { name: 'Pages' }).waitFor({ state: 'hidden' });
  });

  it("behind a TLS proxy, opens for an editor and a viewer, without an operator's controls", async () => {
    const hub = await startHub();
    const { publicUrl } = await serveBehindProxy(hub);
    for (const role of ['editor', 'viewer']) {
      await hub.open('', role, publicUrl);
      const buttonLabels = new Set();

      await crawlHub(hub, async (href) => {
        if (!/^\/hub\/(people|settings)/.test(href)) return;
        for (const label of await hub.page.locator('main button').allTextContents()) buttonLabels.add(label);
      });

      expect([...buttonLabels], role).toEqual([
        'Set my passphrase',
        'Sign out everywhere',
        'New token',
        'Revoke tokens',
      ]);
    }
  });

  it('behind a TLS proxy, reports an outage, and recovers', async () => {
    const hub = await startHub();
    const { page, operator, open, waitForText, pressByRole } = hub;
    const { publicUrl, startServer, stopServer } = await serveBehindProxy(hub);
    await open('settings?tab=gates', 'operator', publicUrl);
    await pressByRole('button', 'Open capture');
    await page.getByRole('button', { name: 'Close capture' }).waitFor();

    await stopServer();
    await waitForText('Heed cannot be reached, so');
    expect(await page.locator('main li').count()).toBeGreaterThan(0);
    await operator('gate.set', { gate: 'capture', open: false });
    await startServer();

    await page.getByRole('button', { name: 'Open capture' }).waitFor();
    await page.getByText('Heed cannot be reached').waitFor({ state: 'detached' });
  });

  it('loads under 100 KB at first, and reaches every page by keyboard', async () => {
    const { page, open } = await startHub();
    await open('');
    const byteCount = await page.evaluate(() =>
      performance.getEntries().reduce((sum, { transferSize = 0 }) => sum + transferSize, 0),
    );
    expect(byteCount).toBeGreaterThan(10_000);
    expect(byteCount).toBeLessThan(MAX_FIRST_LOAD_BYTES);

    for (const { shortcutKey, label } of PAGE_ROUTES.toReversed()) {
      await page.keyboard.type(`g${shortcutKey}`);
      await page.getByRole('heading', { level: 1, name: label }).waitFor();
    }
  });
});
