import { expect, it } from 'vitest';
import { buildVerifiedStep, createRunFixture } from '../../../test/support/runs.ts';

it('retracts the unread notice of a takeover only for the session that takes the run back', async () => {
  const { submitStep, listUnreadItems } = await createRunFixture([buildVerifiedStep('human_review')], {
    start: { session: 'first' },
  });

  for (const session of ['second', 'third', 'first']) await submitStep({ session });

  expect(await listUnreadItems({ session: 'first' })).toEqual([]);
  for (const session of ['second', 'third'])
    expect(await listUnreadItems({ session })).toMatchObject([{ data: { status: 'taken_over' } }]);
});
