import { existsSync, readFileSync, symlinkSync, truncateSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { DAY } from '../../src/core/duration.ts';
import { startScript } from '../support/exec.ts';
import { writeTestFile } from '../support/files.ts';
import { createInitializedCliFixture, createStoppedCliFixture } from '../support/cli-fixture.ts';
import { buildFileWaitCommand } from '../support/local-processes.ts';

const MIB = 1024 * 1024;

function setAge(path, days) {
  const time = new Date(Date.now() - days * DAY);
  utimesSync(path, time, time);
  return path;
}

/** Starts the daemon. It prunes logs newest first, so once the oldest is gone every other has been considered. */
async function pruneUntilDeleted(run, oldestLog) {
  await run(['inbox']);
  await expect.poll(() => existsSync(oldestLog)).toBe(false);
}

it('prunes old logs at both directory levels, and no other file', async () => {
  const { run, home, baseDirectory } = await createStoppedCliFixture();
  const writeOldFile = (name, days = 15) => setAge(writeTestFile(join(`${home}-logs`, name), 'x'), days);
  const outside = setAge(writeTestFile(join(baseDirectory, 'outside', 'make.run_000000000005.log')), 15);
  const oldest = writeOldFile('make.run_000000000001.log', 16);
  const expired = ['project/make.run_000000000002.log', 'project/make.run_000000000002.log.1'].map((name) =>
    writeOldFile(name),
  );
  const retained = [
    outside,
    writeOldFile('make.run_000000000003.log', 13),
    ...['build.log', 'project/notes.txt', 'make.run_000000000001.log.bak', 'a/b/make.run_000000000004.log'].map(
      (name) => writeOldFile(name),
    ),
  ];
  symlinkSync(dirname(outside), join(`${home}-logs`, 'link'));
  await pruneUntilDeleted(run, oldest);
  expect([...expired, ...retained].filter((path) => existsSync(path))).toEqual(retained);
});

it('prunes the oldest logs beyond the total size', async () => {
  const { run, home } = await createStoppedCliFixture();
  const logs = [1, 2, 3].map((days) => {
    const path = writeTestFile(join(`${home}-logs`, `make.run_00000000000${days}.log`));
    truncateSync(path, 400 * MIB);
    return setAge(path, days);
  });
  await pruneUntilDeleted(run, logs[2]);
  expect(logs.map((path) => existsSync(path))).toEqual([true, true, false]);
});

it('never prunes the log of a running command, even one whose name has been run again', async () => {
  const { run, home } = await createInitializedCliFixture();
  const script = `echo started; ${buildFileWaitCommand('flag')}`;
  const logs = [(await startScript(run, script)).log, (await startScript(run, script)).log];
  for (const log of logs) await expect.poll(() => readFileSync(log, 'utf8')).toBe('started\n');
  for (const log of logs) setAge(log, 15);
  await run(['stop']);
  await pruneUntilDeleted(run, setAge(writeTestFile(join(`${home}-logs`, 'make.run_000000000001.log')), 16));
  expect(logs.map((path) => existsSync(path))).toEqual([true, true]);
});
