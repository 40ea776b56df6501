import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { createTempDirectory } from '../../test/support/files.ts';
import { checkReportQueue } from '../cli/commands/doctor/machine-checks.ts';
import { Refusal } from '../contract/refusal.ts';
import { HOUR, SECOND } from '../core/duration.ts';
import { Connection } from './connection.ts';
import { ReportQueue } from './report-queue.ts';
import { waitForReport, waitUnlessHung } from './report-wait.ts';

function createFixture() {
  const daemon = new Connection({ HEED_HOME: createTempDirectory() });
  const queue = new ReportQueue(daemon.home);
  const addReport = (session, name, fields = {}) =>
    queue.add({ session, request: { name, body: { session, ...fields } }, occurredAt: Date.now() });
  onTestFinished(() => vi.useRealTimers());
  const advanceTime = (durationMs) => vi.setSystemTime(Date.now() + durationMs);
  return { queue, addReport, advanceTime, daemon };
}

it('sends reports in order, except a stop that a later turn supersedes and damaged files', async () => {
  const { queue, addReport, advanceTime } = createFixture();
  advanceTime(0);
  addReport('a', 'session.stop');
  addReport('b', 'session.stop');
  for (const text of ['', '{a}', 'null'])
    writeFileSync(join(queue.directory, `${addReport('b', 'session.close')}.new`), text);
  addReport('a', 'session.open', { working: true });
  advanceTime(SECOND);
  const requests = [];
  await queue.drain(
    () =>
      async (name, { session, elapsed_ms }) =>
        requests.push([name, session, elapsed_ms]),
  );
  expect(requests).toEqual([
    ['session.stop', 'b', SECOND],
    ['session.open', 'a', SECOND],
  ]);
  expect(queue.list()).toEqual([]);
});

it('keeps a report through an outage, and drops one that is refused', async () => {
  const { queue, addReport } = createFixture();
  const drainWithError = (code) => queue.drain(() => () => Promise.reject(new Refusal(code, code)));
  addReport('a', 'session.close');
  await expect(drainWithError('internal')).rejects.toThrow('internal');
  expect(queue.list()).toHaveLength(1);
  await drainWithError('unauthenticated');
  expect(queue.list()).toEqual([]);
});

it('drops the oldest reports of a queue that exceeds 3,000', () => {
  const { queue, addReport } = createFixture();
  queue.createDirectory();
  for (let index = 0; index < 3000; index++) writeFileSync(join(queue.directory, `${1e12 + index}.0.a.new`), '');
  const oldestId = queue.list()[0].id;
  const addedIds = [];
  while (queue.has(oldestId) && addedIds.length < 2000) addedIds.push(addReport('a', 'session.stop'));
  const ids = queue.list().map(({ id }) => id);
  expect(ids).toHaveLength(3000);
  expect(ids.slice(-addedIds.length)).toEqual(addedIds);
});

it("counts a wait's timeout from the oldest report, and allows a daemon that has received it longer", async () => {
  const { queue, addReport, advanceTime, daemon } = createFixture();
  addReport('a', 'session.stop');
  // The clock then stands still, so a wait that had a timeout of its own would never end.
  advanceTime(2 * SECOND);
  const id = addReport('b', 'session.stop');
  expect(checkReportQueue(daemon)).toEqual([]);
  await expect(waitForReport(daemon, id)).rejects.toMatchObject({ code: 'daemon_unavailable' });

  const lastAttempt = waitForReport(daemon, id, { isLastAttempt: true });
  queue.markReceived();
  const slowWait = waitForReport(daemon, id);
  await queue.drain(() => async () => ({}));
  await expect(Promise.all([lastAttempt, slowWait])).resolves.toHaveLength(2);
});

it('fails the check of heed doctor, and abandons a request, if the running daemon has overdue reports', async () => {
  const { addReport, advanceTime, daemon } = createFixture();
  daemon.home.write('daemon.json', JSON.stringify({ pid: process.pid }));
  addReport('a', 'session.stop');
  advanceTime(HOUR);
  expect(checkReportQueue(daemon)).toMatchObject([{ state: 'fault' }]);
  expect(await waitUnlessHung(daemon, HOUR, new Promise(() => {}))).toBeUndefined();
});
