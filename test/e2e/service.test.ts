import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { writeShellScript } from '../support/files.ts';
import { createInitializedCliFixture } from '../support/cli-fixture.ts';

// On macOS the service uses launchd, which these tests do not mock.
describe.runIf(process.platform === 'linux')('the login service', () => {
  it('installs a service whose command starts the daemon', async () => {
    const { run, baseDirectory, daemon, env, start } = await createInitializedCliFixture();
    writeShellScript(join(baseDirectory, 'bin/systemctl'), `echo "$@" >> '${baseDirectory}/calls'\n`);
    const options = { env: { PATH: `${baseDirectory}/bin:${env.PATH}` } };
    const unitPath = join(baseDirectory, '.config/systemd/user/heed.service');
    await run(['service', 'install'], options);
    expect(readFileSync(join(baseDirectory, 'calls'), 'utf8')).toBe('--user daemon-reload\n--user enable --now heed\n');
    expect(daemon()).toBeUndefined();
    const [, command] = /^ExecStart=(.*)$/m.exec(readFileSync(unitPath, 'utf8'));
    spawn('sh', ['-c', command], { stdio: 'ignore', env: { PATH: env.PATH } });
    await expect.poll(daemon).toBeDefined();
    await start(['service', 'uninstall'], options).done;
    expect(existsSync(unitPath)).toBe(false);
    expect((await run(['service', 'uninstall'], options)).stdout).toBe('No service is installed.\n');
  });

  it('installs no service, and keeps the daemon running, when systemctl fails', async () => {
    const { run, baseDirectory, daemon, env } = await createInitializedCliFixture();
    writeShellScript(join(baseDirectory, 'bin/systemctl'), 'echo no bus >&2; exit 1');
    const { status, stderr } = await run(['service', 'install'], { env: { PATH: `${baseDirectory}/bin:${env.PATH}` } });
    expect(status).toBe(1);
    expect(stderr).toMatch(/not installed.*no bus/);
    expect(daemon()).toEqual(expect.any(Object));
    expect((await run(['doctor'])).stdout).toContain('heed service install');
  });
});
