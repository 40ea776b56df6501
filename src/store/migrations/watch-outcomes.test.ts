import { expect, it, onTestFinished } from 'vitest';
import { createTestDatabase } from '../../../test/support/database.ts';
import { createTempDirectory } from '../../../test/support/files.ts';
import { insertReleasedRows } from '../../../test/support/released-home.ts';

const buildWatchRow = (flow_id, phase) => ({
  flow_id,
  kind: 'watch',
  package: 'file',
  version: 1,
  agent_id: 'agent_1',
  phase,
  revoked: 0,
  incarnation: 2,
  seq: 1,
  expires_at: 900,
  opened_at: 100,
  state_epoch: 1,
  params: '{"text":"DONE"}',
  plan: '{}',
});

const buildItemRow = ([flow_id, incarnation, content], index) => ({
  agent_id: 'agent_1',
  seq: index + 1,
  flow_id,
  incarnation,
  content: JSON.stringify({ kind: 'digest', action: 'wake', ...content }),
  at: 500,
});

it("takes the outcome of each of 0.1.0's finished watches from its items", async () => {
  const database = await createTestDatabase(createTempDirectory());
  const phases = { ended: 'ended', expired: 'expired', failed: 'ended', live: 'open', met: 'ended' };
  await insertReleasedRows(database, {
    watches: Object.entries(phases).map(([watchId, phase]) => buildWatchRow(watchId, phase)),
    inbox_items: [
      ['ended', 1, { links: [], outcome: 'met' }],
      ['failed', 2, { links: [], outcome: 'failed' }],
      ['met', 2, { data: { a: 1, outcome: 'failed' }, links: [], outcome: 'met' }],
    ].map(buildItemRow),
  });
  const store = await database.open();
  onTestFinished(() => store.close());

  const rows = await store.read((db) => db.selectFrom('watches').selectAll().orderBy('flow_id').execute());

  expect(rows).toMatchObject([
    { outcome: null, closed_at: 100, search_text: 'ended {"text":"done"}' },
    { outcome: null, closed_at: 900 },
    { outcome: 'failed', closed_at: 500 },
    { outcome: null, closed_at: null },
    { outcome: 'met', closed_at: 500 },
  ]);
});
