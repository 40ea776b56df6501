import { expect, it } from 'vitest';
import { AckTracker } from './ack-tracker.ts';

it('neither aborts nor acknowledges two calls that share a cancelled request id', async () => {
  const ackTracker = new AckTracker();
  const calls = [2, 2, 3].map((id) => ackTracker.open({ id, signal: new AbortController().signal }));
  ackTracker.handleMessage({ method: 'notifications/cancelled', params: { requestId: 2 } });
  const acknowledgedSeqs = [];
  const recordCall = async (name, { seqs }) => name === 'inbox.ack' && acknowledgedSeqs.push(...seqs);
  for (const [index, call] of calls.entries()) {
    call.addReservation(recordCall, { seqs: [index], reserved_until: 1 });
    call[Symbol.dispose]();
  }
  await ackTracker.flush();
  expect(calls.map(({ signal }) => signal.aborted)).toEqual([false, false, false]);
  expect(acknowledgedSeqs).toEqual([2]);
});
