import { chromium } from 'playwright-core';

const OFFLINE_FLAGS = [
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-first-run',
];

export const launchBrowser = (executablePath) => chromium.launch({ executablePath, args: OFFLINE_FLAGS });

export async function signInToHub(page, url, secret) {
  await page.goto(url);
  await page.getByLabel('Passphrase or token').fill(secret);
  await page.getByRole('button', { name: 'Sign in' }).click();
}
