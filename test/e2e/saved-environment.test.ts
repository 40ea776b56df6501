import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { writeShellScript, writeTestFile } from '../support/files.ts';
import { REPO, startGithubMock } from '../support/github-mock.js';
import { listenOnLoopback } from '../support/listen.ts';
import { createStoppedCliFixture } from '../support/cli-fixture.ts';
import { FAKE_GITHUB_TOKEN } from '../support/web-fixtures.ts';

const PROXY_PASSWORD = 'proxy-password';

/** `shellEnv` has a proxy, a private CA and a token. A command has none of them unless it is given `shellEnv`. */
async function createFixture() {
  const github = await startGithubMock();
  onTestFinished(() => github.close());
  const proxiedHosts = [];
  const proxy = createServer().on('connect', (request, socket) => {
    proxiedHosts.push(request.url);
    socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
  });
  await listenOnLoopback(proxy);
  const config = JSON.stringify({ connect_to: [`api.github.com=${github.address}`] });
  const heed = await createStoppedCliFixture(({ home }) => writeTestFile(join(home, 'config.json'), config));
  const shellEnv = {
    HTTPS_PROXY: `http://user:${PROXY_PASSWORD}@127.0.0.1:${proxy.address().port}`,
    NODE_EXTRA_CA_CERTS: writeTestFile(join(heed.baseDirectory, 'ca.pem'), github.ca),
    GH_TOKEN: FAKE_GITHUB_TOKEN,
  };
  await heed.asOperator(['credential', 'set', 'github', '--from-env'], { env: shellEnv });
  const getSavedNames = async () =>
    (await heed.json(['doctor'])).checks.find(({ name }) => name === 'environment')?.detail.split(': ')[1];
  return {
    ...heed,
    shellEnv,
    getSavedNames,
    async expectSettingsInUse() {
      const watch = await heed.json(['watch', 'github-release', '--repo', REPO]);
      expect(watch.last_run).toMatchObject({ state: 'succeeded' });
      expect(github.requests.at(-1).headers.authorization).toBe(`Bearer ${FAKE_GITHUB_TOKEN}`);
      await heed.asOperator(['notify', 'set', `https://127.0.0.1:${proxy.address().port}`]);
      await heed.run(['watch', 'file', '.', '--notify', 'me']);
      await expect.poll(() => proxiedHosts).toContain(`127.0.0.1:${proxy.address().port}`);
    },
  };
}

it('applies the settings that heed init saved to a daemon that starts with an empty environment', async () => {
  const { run, shellEnv, expectSettingsInUse } = await createFixture();
  await run(['init', '--yes'], { env: shellEnv });
  await run(['stop']);
  await expectSettingsInUse();
});

it.runIf(process.platform === 'linux')("applies the installing shell's settings to the login service", async () => {
  const { run, baseDirectory, env, shellEnv, daemon, expectSettingsInUse } = await createFixture();
  writeShellScript(join(baseDirectory, 'bin/systemctl'), 'exit 0');
  await run(['service', 'install'], { env: { ...shellEnv, PATH: `${baseDirectory}/bin:${env.PATH}` } });
  const [, command] = /^ExecStart=(.*)$/m.exec(
    readFileSync(join(baseDirectory, '.config/systemd/user/heed.service'), 'utf8'),
  );
  spawn('sh', ['-c', command], { stdio: 'ignore', env: { PATH: env.PATH } });
  await expect.poll(daemon).toBeDefined();

  await expectSettingsInUse();
  const filesWithSecrets = readdirSync(baseDirectory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .filter((entry) =>
      [FAKE_GITHUB_TOKEN, PROXY_PASSWORD].some((secret) =>
        readFileSync(join(entry.parentPath, entry.name)).includes(secret),
      ),
    );
  expect(filesWithSecrets).toEqual([]);
});

it('erases a saved setting that is set to the empty string', async () => {
  const { run, shellEnv, getSavedNames } = await createFixture();
  await run(['init', '--yes'], { env: shellEnv });
  await run(['init', '--yes'], { env: { HTTPS_PROXY: '' } });
  expect(await getSavedNames()).toBe('GH_TOKEN, NODE_EXTRA_CA_CERTS');
});

it('erases a saved token when its credential is removed', async () => {
  const { asOperator, getSavedNames } = await createFixture();
  await expect.poll(getSavedNames).toBe('GH_TOKEN');
  await asOperator(['credential', 'remove', 'github']);
  await expect.poll(getSavedNames).toBeUndefined();
});
