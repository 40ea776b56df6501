import { expect } from 'vitest';
import { Home } from '../../src/client/home.ts';
import { ReportQueue } from '../../src/client/report-queue.ts';
import { canSkipDaemon } from '../../src/harnesses/skip-markers.ts';

/** Lists the operations that hooks have queued for `session`. A hook adds a 'probe' whenever it needs the daemon. */
export function listQueuedOperations(heed, session, remoteUrl?) {
  const queue = new ReportQueue(new Home(heed.home), remoteUrl);
  const reports = queue.list().map((entry) => queue.read(entry));
  return reports.filter((report) => report?.session === session).map(({ request }) => request?.name ?? 'probe');
}

/** Waits until the daemon has applied the reports of `session`, and has recorded that it has nothing for `roles`. */
export const waitForSkipMarker = (heed, session, roles = ['prompt', 'tool', 'stop']) =>
  expect
    .poll(() => [
      ...listQueuedOperations(heed, session),
      ...roles.filter((role) => !canSkipDaemon(new Home(heed.home), session, role)),
    ])
    .toEqual([]);
