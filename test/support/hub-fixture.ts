import { afterAll, beforeAll, describe, expect, onTestFinished, vi } from 'vitest';
import { issueToken } from '../../src/access/tokens.ts';
import { launchBrowser } from './browser.js';
import { openHubPage, signInWithToken, VIEWPORTS } from './hub-page.ts';
import { serveTestDaemon } from './hub-server.ts';
import { chromiumPath } from './programs.ts';
import { createTestDaemon } from './test-daemon.ts';

/** Text that must be displayed, and never become an element. */
export const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';

async function startHubFixture(browser, hubPage, daemonOptions) {
  const heed = await createTestDaemon({ realTime: true, ...daemonOptions });
  // `harness.check` reads the user's settings, and must not read those of the user who runs the tests.
  for (const name of ['HOME', 'CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'XDG_CONFIG_HOME'])
    vi.stubEnv(name, heed.baseDirectory);
  onTestFinished(() => void vi.unstubAllEnvs());
  const server = await serveTestDaemon(heed);
  const { page, pageErrors, waitUntilLoaded } = hubPage;
  onTestFinished(async () => {
    await page.goto('about:blank');
    await page.setViewportSize(VIEWPORTS.desktop);
    expect(pageErrors.splice(0)).toEqual([]);
  });

  const peopleByRole = { operator: heed.operator };
  /** Returns the caller of the one person who has `role`. */
  const getPerson = async (role) => (peopleByRole[role] ??= await heed.addPrincipal(role));
  const createToken = ({ id }, role) => heed.store.write((tx) => issueToken(tx, { id, role }, heed.clock.now()));

  let signedInAs;
  /** Loads /hub/`path` as the person who has `role`, and waits for its data. */
  async function open(path, role = 'operator', url = server.url) {
    if (signedInAs !== `${role} ${url}`)
      await signInWithToken(page, url, await createToken(await getPerson(role), role));
    signedInAs = `${role} ${url}`;
    await page.goto(`${url}/hub/${path}`);
    await waitUntilLoaded();
  }

  return { ...heed, ...hubPage, browser, url: server.url, closeServer: server.close, getPerson, createToken, open };
}

/**
 * Declares a suite whose tests share one Chromium page. `defineTests` receives `startHub`, which takes the options of
 * `createTestDaemon` and starts a daemon for one test. Each daemon has its own port, and so its own browser storage.
 */
export function describeHub(subject, defineTests) {
  describe.skipIf(!chromiumPath)(`Hub: ${subject}`, () => {
    let browser, hubPage;
    beforeAll(async () => {
      browser = await launchBrowser(chromiumPath);
      hubPage = await openHubPage(browser);
    });
    afterAll(() => browser?.close());
    defineTests((daemonOptions) => startHubFixture(browser, hubPage, daemonOptions));
  });
}
