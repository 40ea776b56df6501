import { copyFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createTempDirectory } from '../../test/support/files.ts';
import { listenOnLoopback } from '../../test/support/listen.ts';
import { readFirstLine, startProcess, stopProcess } from '../../test/support/local-processes.ts';
import { hasProgram } from '../../test/support/programs.ts';
import { findFreePort } from '../../test/support/servers.ts';
import { listOwnersWithLsof, listPortOwners } from './listeners.ts';
import { readDirectoryWithLsof, readWorkingDirectory } from './process-context.ts';
import { HAS_PROCFS, listPids, readFromPs, readProcess } from './process-info.ts';

it.runIf(hasProgram('ps'))('reads a running, a zombie and a reaped process with ps', async () => {
  const parent = startProcess('sh', ['-c', 'sleep 60 & echo $!; exec sleep 600']);
  const pid = Number(await readFirstLine(parent));
  await expect.poll(() => [pid, parent.pid].map((id) => readFromPs(id).name)).toEqual(['sleep', 'sleep']);
  const info = readFromPs(pid);
  expect(info).toMatchObject({ parentPid: parent.pid, hasExited: false, startTime: expect.stringMatching(/^\d+$/) });

  process.kill(pid, 'SIGKILL');
  await expect.poll(() => readFromPs(pid).hasExited).toBe(true);

  await stopProcess(parent);
  expect(readFromPs(parent.pid)).toBeUndefined();
});

it.runIf(HAS_PROCFS)('reads a process whose name looks like the fields that follow it', () => {
  const program = join(createTempDirectory(), 'a) Z 1 (b');
  copyFileSync('/bin/sh', program);
  const { pid } = startProcess(program, []);
  expect(readProcess(pid)).toMatchObject({ name: 'a) Z 1 (b', parentPid: process.pid, hasExited: false });
});

it.for([listPortOwners, ...(hasProgram('lsof') ? [listOwnersWithLsof] : [])])(
  'finds the process that listens on a port (%o)',
  async (listOwners) => {
    const ports = [];
    for (let index = 0; index < 5; index++) ports.push(await listenOnLoopback(createServer()));
    expect(ports.map((port) => listOwners(port))).toEqual(ports.map(() => [process.pid]));
    expect(listOwners(await findFreePort())).toEqual([]);
  },
);

it.for([readWorkingDirectory, ...(hasProgram('lsof') ? [readDirectoryWithLsof] : [])])(
  "reads a process's working directory (%o)",
  (readDirectory) => expect(readDirectory(process.pid)).toEqual({ path: process.cwd(), isDeleted: false }),
);

it.runIf(HAS_PROCFS)('lists pids in descending order, apart from one wraparound', () => {
  const pids = listPids();
  expect(pids).toContain(process.pid);
  expect(pids.filter((pid, index) => pid > pids[index - 1]).length).toBeLessThanOrEqual(1);
});
