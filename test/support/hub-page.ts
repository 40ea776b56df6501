import { join } from 'node:path';
import axe from 'axe-core';
import { expect } from 'vitest';

const TIMEOUT_MS = 20_000;
export const VIEWPORTS = { desktop: { width: 1280, height: 800 }, phone: { width: 390, height: 800 } };
/** What the Tab key can reach, except a busy control, which ignores Enter. An open dialog hides the other controls. */
const PRESSABLE_SELECTOR =
  ':is(dialog[open], body:not(:has(dialog[open]))) :not(:disabled, [tabindex="-1"], [aria-busy=true])';
const COLOR_SCHEMES = ['light', 'dark'];

/** Runs in the page. A toast expires within seconds, so a test on a busy host could miss it in the document. */
function recordAnnouncements() {
  window.announcements = [];
  const textsByRegion = new WeakMap();
  new MutationObserver(() => {
    for (const region of document.querySelectorAll('[role=status], [aria-live]')) {
      if (textsByRegion.get(region) !== region.textContent) window.announcements.push(region.textContent);
      textsByRegion.set(region, region.textContent);
    }
  }).observe(document, { subtree: true, childList: true, characterData: true });
}

/** Runs in the page. Preact runs effects in a timer after the next frame, and this timer follows that one. */
const waitForEffects = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

/** Opens a page in a new browser context, and records its uncaught errors and policy violations in `pageErrors`. */
export async function openHubPage(browser) {
  const context = await browser.newContext({
    viewport: VIEWPORTS.desktop,
    ignoreHTTPSErrors: true,
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  context.setDefaultTimeout(TIMEOUT_MS);
  await context.addInitScript(recordAnnouncements);
  const page = await context.newPage();
  const pageErrors = [];
  page.on('pageerror', (error) => pageErrors.push(error.message));
  page.on('console', (message) => /Content Security/.test(message.text()) && pageErrors.push(message.text()));

  const waitUntilLoaded = () =>
    page.waitForFunction(() => document.querySelector('main h1') !== null && !document.querySelector('.loading'));

  /** Activates a control by keyboard, once the keyboard can reach it. */
  const pressControl = (locator) => locator.and(page.locator(PRESSABLE_SELECTOR)).first().press('Enter');

  async function listViolations() {
    if (!(await page.evaluate('Boolean(window.axe)'))) await page.evaluate(axe.source);
    const violations = [];
    // Only contrast depends on the theme.
    for (const [colorScheme, options] of Object.entries({ dark: { runOnly: ['color-contrast'] }, light: {} })) {
      await page.emulateMedia({ colorScheme });
      const result = await page.evaluate(
        (axeOptions) => window.axe.run({ ...axeOptions, resultTypes: ['violations'] }).then((all) => all.violations),
        options,
      );
      violations.push(...result.map(({ id, nodes }) => `${id} (${colorScheme}): ${nodes[0].html}`));
    }
    return violations;
  }

  return {
    page,
    pageErrors,
    waitUntilLoaded,
    waitForText: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),

    /** Waits until a toast or another live region has shown a text that starts with `prefix`, since the page loaded. */
    waitForAnnouncement: (prefix) =>
      expect
        .poll(() => page.evaluate(() => window.announcements))
        .toContainEqual(expect.toSatisfy((text) => text.startsWith(prefix), `starts with "${prefix}"`)),

    /** Waits until only the field `label` has an error, and has taken the focus, which would redirect later input. */
    async waitForFieldError(label, expectedMessage) {
      const errors = page.locator('[aria-invalid=true] + div [role=alert]');
      await expect.poll(() => errors.allInnerTexts()).toEqual([expectedMessage]);
      await page.evaluate(waitForEffects);
      await page.getByLabel(label, { exact: true }).and(page.locator('[aria-invalid=true]:focus')).waitFor();
    },

    pressByRole: (role, name) => pressControl(page.getByRole(role, { name })),
    /** Presses the button `name` in the open dialog. */
    confirmDialog: (name) => pressControl(page.getByRole('dialog').getByRole('button', { name })),
    readClipboard: () => page.evaluate(() => navigator.clipboard.readText()),

    /** Fails on any axe violation, in either theme. */
    expectAccessible: async () => expect(await listViolations(), page.url()).toEqual([]),

    /** Saves the page at both widths and in both themes, if HEED_SCREENSHOTS names a directory. */
    async saveScreenshots(name) {
      const outputDirectory = process.env.HEED_SCREENSHOTS;
      if (!outputDirectory) return;
      for (const [viewportName, viewport] of Object.entries(VIEWPORTS).toReversed()) {
        await page.setViewportSize(viewport);
        for (const colorScheme of COLOR_SCHEMES.toReversed()) {
          await page.emulateMedia({ colorScheme });
          const path = join(outputDirectory, `${name}-${viewportName}-${colorScheme}.png`);
          await page.screenshot({ path, fullPage: true });
        }
      }
    },
  };
}

/** Signs in as the sign-in form does, without rendering it. */
export async function signInWithToken(page, url, secret) {
  if (!page.url().startsWith(`${url}/`)) await page.goto(`${url}/healthz`);
  await page.evaluate(async (body) => {
    const response = await fetch('/api/v1/sign-in', { method: 'POST', body });
    localStorage.setItem('heed.csrf', (await response.json()).csrf);
  }, JSON.stringify({ secret }));
}
