import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { HARNESS_NAMES } from '../../src/contract/enums.ts';
import { getBuiltFilePath } from '../../src/core/installation.ts';
import { quoteShellArgument } from '../../src/core/text.ts';
import { ADAPTERS } from '../../src/harnesses/adapters/index.ts';
import { createCliFixture } from '../support/cli-fixture.ts';
import { createTestDatabase } from '../support/database.ts';
import {
  createDirectory,
  createTempDirectory,
  createTestRepo,
  readDirectoryTree,
  writeTestFile,
} from '../support/files.ts';
import { writeReleasedFiles } from '../support/released-connection.ts';
import { restoreReleasedHome } from '../support/released-home.ts';

const [DOWN, ENTER, CTRL_C] = ['\u001b[B', '\r', '\u0003'];
const PASSPHRASE = 'a long passphrase';

/** Runs `heed init` on a pseudo-terminal, and types each of `answers` once its question has appeared. */
async function runInit({ project, env }, answers, { flags = [], cwd = project } = {}) {
  const command = [process.execPath, getBuiltFilePath('heed.cjs'), 'init', ...flags].map(quoteShellArgument).join(' ');
  const child = spawn('script', ['-qec', command, '/dev/null'], {
    cwd,
    env: { ...env, TERM: 'xterm', GH_TOKEN: 'a-dummy-token' },
  });
  onTestFinished(() => void child.kill());
  const closed = once(child, 'close');
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (chunk) => (output += chunk));
  for (const [question, keys] of answers) {
    await expect.poll(() => output).toContain(question);
    child.stdin.write(keys);
  }
  const [status] = await closed;
  const text = stripVTControlCharacters(output).replaceAll('\r', '');
  const summary = /^Project: [^]*?^`heed init --verbose`.*/m.exec(text)?.[0] ?? '';
  const summaryLineCount = summary.split('\n').reduce((count, line) => count + Math.ceil(line.length / 80), 0);
  return { status, text, summary: summary.replaceAll('\n  ', ' '), summaryLineCount };
}

it('names what remains to do in a home of 0.1.0', async () => {
  const { baseDirectory, home, run } = createCliFixture();
  const { projectA } = await restoreReleasedHome(baseDirectory, await createTestDatabase(createDirectory(home)));
  writeReleasedFiles(home, projectA.path);

  const { stdout, stderr } = await run(['init'], { cwd: projectA.path });
  expect(stdout).toContain('already set up');
  expect(stderr).toMatch(/new bundled templates.*heed tray\n.*out of date: Claude Code/);
});

describe.runIf(process.platform === 'linux')('in a terminal', () => {
  it('changes nothing until the last of three answers, and then only what its summary names', async () => {
    const heed = createCliFixture();
    const { baseDirectory, project, home, daemon, json } = heed;
    createTestRepo(project).git('remote', 'add', 'origin', 'git@github.com:acme/widget.git');
    writeTestFile(join(project, 'go.mod'));
    for (const name of HARNESS_NAMES) createDirectory(baseDirectory, ADAPTERS[name].detectionPaths[0]);
    const before = readDirectoryTree(project);
    const answers = [
      ['like this?', DOWN + ENTER],
      ['Choose a passphrase', PASSPHRASE + ENTER],
    ];

    const cancelled = await runInit(heed, [...answers, ['Repeat the passphrase', CTRL_C]]);
    expect(cancelled).toMatchObject({ status: 1, text: expect.stringContaining('Nothing was changed.') });
    expect(readDirectoryTree(project)).toEqual(before);
    expect([daemon(), existsSync(join(home, 'projects'))]).toEqual([undefined, false]);

    const { status, summary, summaryLineCount } = await runInit(heed, [
      ...answers,
      ['Repeat the passphrase', PASSPHRASE + ENTER],
    ]);
    const changedFiles = Object.entries(readDirectoryTree(project))
      .filter(([name, text]) => text !== false && text !== before[name])
      .map(([name]) => name.replace(/^(\.heed\/flows)\/.*/, '$1'));
    expect(status).toBe(0);
    expect(summaryLineCount).toBeLessThanOrEqual(25);
    expect(changedFiles).toEqual(expect.arrayContaining(HARNESS_NAMES.map((name) => ADAPTERS[name].hookFile)));
    expect(changedFiles.filter((name) => !summary.includes(name))).toEqual([]);
    for (const text of ['api.github.com', 'gitlab.com', 'local ports 1-65535', 'go test ./...', 'acme/widget'])
      expect(summary).toContain(text);
    const credentials = await json(['credential', 'list', '--token-stdin'], { input: PASSPHRASE });
    expect(credentials).toMatchObject({ credentials: [{ name: 'github' }] });

    // A second project, whose operator declines the harnesses.
    const cwd = createDirectory(baseDirectory, 'second');
    const flags = ['--root', baseDirectory, '--allow-host', 'example.org'];
    for (let index = 0; index < 30; index++)
      flags.push('--root', createTempDirectory(), '--allow-host', `host-${index}.example.org`);
    flags.push('--root', project);
    const second = await runInit(
      heed,
      [
        ['passphrase or token', PASSPHRASE + ENTER],
        ['like this?', DOWN + DOWN + ENTER],
      ],
      { cwd, flags },
    );
    expect(second.status).toBe(0);
    expect(second.summary).toMatch(/Warning: .* other projects.*\n- Warning: .* includes the whole home directory/);
    const [, hosts, omittedCount] = /may fetch from (.*), \[(\d+) not shown\]/.exec(second.summary);
    expect(hosts.split(', ').length + Number(omittedCount)).toBe(31);
    expect(second.summaryLineCount).toBeLessThanOrEqual(25);
    expect(readDirectoryTree(cwd)).toEqual({});
  });

  it('keeps the options of a connected harness, and shows its changed lines with --verbose', async () => {
    const heed = createCliFixture();
    const { operator_token } = await heed.json(['init', '--yes']);
    await heed.run(['connect', 'claude-code', '--headless']);
    writeTestFile(join(heed.project, '.mcp.json'), '{}');
    const answers = [
      ['passphrase or token', operator_token + ENTER],
      ['like this?', DOWN + ENTER],
    ];

    const { text } = await runInit(heed, answers, { flags: ['--verbose', '--allow-host', 'example.org'] });
    expect(text).toMatch(/example\.org \(new\)[^]*\+\+\+ \.mcp\.json[^]*Claude Code is connected/);
    expect(readFileSync(join(heed.project, '.claude/settings.local.json'), 'utf8')).toContain('hook claude-code hold');
  });
});
