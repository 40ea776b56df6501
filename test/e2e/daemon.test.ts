import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { describe, expect, it } from 'vitest';
import { buildDraft } from '../support/bundles.ts';
import { writeTestFile } from '../support/files.ts';
import {
  createCliFixture,
  createInitializedCliFixture,
  createStoppedCliFixture,
  installCopy,
  isServing,
} from '../support/cli-fixture.ts';
import { buildVerifiedStep } from '../support/runs.ts';

describe('after kill -9', () => {
  it('each watch delivers exactly one item, including a time watch that became due during the downtime', async () => {
    const { json, run, crash, project } = await createInitializedCliFixture();
    const lineWatch = await json(['watch', 'file', 'build.log', '--until', 'contains', '--text', 'DONE']);
    const laterWatch = await json(['watch', 'file', 'later']);
    const timeWatch = await json(['watch', 'time', '--in', '3s']);
    await crash();
    appendFileSync(join(project, 'build.log'), 'DONE\n');
    await expect.poll(Date.now).toBeGreaterThanOrEqual(Date.parse(timeWatch.params.at));

    const listItemOutcomes = async () =>
      (await json(['inbox'])).items.map((item) => `${item.flow_id} ${item.outcome}`).toSorted();
    await expect
      .poll(listItemOutcomes)
      .toEqual([lineWatch, timeWatch].map((watch) => `${watch.flow_id} met`).toSorted());
    await crash();
    await run(['inbox']);
    writeTestFile(join(project, 'later'), 'x');
    await expect
      .poll(listItemOutcomes)
      .toEqual([lineWatch, laterWatch, timeWatch].map((watch) => `${watch.flow_id} met`).toSorted());
    expect((await json(['watch', 'list'])).flows).toEqual([]);
  });

  it('a wait restarts the daemon and continues', async () => {
    const { start, crash, project } = await createInitializedCliFixture();
    const { output, done } = start(['watch', 'file', 'flag', '--wait']);
    await expect.poll(() => output.stderr).toContain('Watching');
    await crash();
    writeTestFile(join(project, 'flag'), 'x');
    expect(await done).toMatchObject({ status: 0, stdout: expect.stringContaining('flag exists') });
  });
});

describe('the daemon', () => {
  it('starts once for eight concurrent cold starts', async () => {
    const { run, home } = await createStoppedCliFixture();
    const argumentLog = join(home, 'arguments.log');
    const preload = join(home, 'log-arguments.cjs');
    writeFileSync(preload, `require('fs').appendFileSync(${JSON.stringify(argumentLog)}, process.argv[2] + '\\n');`);
    const env = { NODE_OPTIONS: `--require ${JSON.stringify(preload)}` };
    const results = await Promise.all(Array.from({ length: 8 }, () => run(['inbox'], { env })));
    expect(readFileSync(argumentLog, 'utf8').match(/^serve$/gm)).toEqual(['serve']);
    expect(results.map(({ status, stderr }) => [status, stderr])).toEqual(results.map(() => [0, '']));
    expect(
      readFileSync(join(home, 'daemon.log'), 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).msg),
    ).toEqual(['started']);
  });

  it('refuses a second heed serve on the same home', async () => {
    const { json } = await createInitializedCliFixture();
    expect((await json(['serve'])).code).toBe('state_conflict');
  });

  it('is replaced by a newer client and kept by an older one, at the same address', async () => {
    const { run, json, baseDirectory, daemon, project } = await createInitializedCliFixture();
    const newerCommand = installCopy(join(baseDirectory, 'newer'), { version: '99.0.0' });
    const { flow_id } = await json(['watch', 'file', 'flag']);
    const originalDaemon = daemon();

    expect((await run(['inbox'], { command: newerCommand })).status).toBe(0);
    const replacement = daemon();
    expect(replacement).toMatchObject({
      url: originalDaemon.url,
      pid: expect.not.toSatisfy((pid) => pid === originalDaemon.pid),
      version: '99.0.0',
    });
    writeTestFile(join(project, 'flag'), 'x');
    expect((await run(['wait', flow_id])).status).toBe(0);
    expect(daemon()).toEqual(replacement);
  });

  it('stays stopped while a client waits, and the wait resumes when it restarts', async () => {
    const { run, start, project, daemon } = await createInitializedCliFixture();
    const { output, done } = start(['watch', 'file', 'flag', '--wait']);
    await expect.poll(() => output.stderr).toContain('Watching');
    await run(['watch', 'list']);
    await run(['stop']);
    await expect.poll(() => output.stderr).toContain('The daemon has stopped');
    expect((await run(['status'])).status).toBe(1);
    expect(daemon()).toBeUndefined();
    writeTestFile(join(project, 'flag'), 'x');
    start(['serve']);
    expect((await done).status).toBe(0);
  });

  it('does not signal an unrelated process whose pid is in a stale daemon.json', async () => {
    const { run, home, daemon } = await createInitializedCliFixture();
    const staleDaemonInfo = { ...daemon(), pid: process.pid };
    await run(['stop']);
    writeFileSync(join(home, 'daemon.json'), JSON.stringify(staleDaemonInfo));
    expect((await run(['stop'])).stdout).toBe('The daemon was not running.\n');
    expect((await run(['inbox'])).status).toBe(0);
  });

  it('reports the cause when it cannot start', async () => {
    const { run, home } = createCliFixture();
    writeTestFile(join(home, 'config.json'), '{"prot": 1}');
    expect(await run(['init', '--yes'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('prot is not a known field'),
    });
  });

  it('exits with status 1 when start-up fails after the store has opened', async () => {
    const { run, home } = await createStoppedCliFixture();
    const database = new DatabaseSync(join(home, 'heed.db'));
    database.exec('drop table commands');
    database.close();
    const result = await run(['serve'], { timeout: 20_000, killSignal: 'SIGKILL' });
    expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining('no such table: commands') });
  });

  it('exits with status 1 when it cannot save its flags', async () => {
    const { run, home, daemon } = createCliFixture();
    writeTestFile(join(home, 'flags.json/file'), '');
    const result = await run(['serve'], { timeout: 20_000, killSignal: 'SIGKILL' });
    expect(result.status).toBe(1);
    expect(daemon()).toBeUndefined();
  });

  it('exits when its home is deleted', async () => {
    const { home, url } = await createInitializedCliFixture();
    rmSync(home, { recursive: true });
    await expect.poll(() => isServing(url)).toBe(false);
    expect(existsSync(home)).toBe(false);
  });
});

it('keeps its locks when a test proof runs in a directory that contains its home', async () => {
  const { run, json, baseDirectory, asOperator } = await createInitializedCliFixture(undefined, ['--root', '..']);
  const cwd = baseDirectory;
  await asOperator(['init', '--yes'], { cwd });
  const steps = [buildVerifiedStep('test_pass', { command: ['true'] }), buildVerifiedStep('human_review')];
  writeTestFile(join(baseDirectory, 'flow.json'), JSON.stringify(buildDraft({}, steps)));
  await asOperator(['approve', (await json(['flow', 'propose', 'flow.json'], { cwd })).proposal_id]);
  await run(['flow', 'run', 'start', 'flow_release'], { cwd });
  expect((await json(['flow', 'run', 'verify'], { cwd })).run?.step_states[0].proof).toBe('attested');
  expect((await run(['serve'], { timeout: 10_000 })).stderr).toContain('already has a daemon');
});
