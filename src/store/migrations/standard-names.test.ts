import { expect, it, onTestFinished } from 'vitest';
import { createTestDatabase } from '../../../test/support/database.ts';
import { createTempDirectory } from '../../../test/support/files.ts';
import { insertReleasedRows } from '../../../test/support/released-home.ts';

const checkLease = { flow_id: 'w', number: 1, fence: 1, version: 1, incarnation: 1, final: 0, started_at: 0 };
const occurrence = { vault_id: 'v', person_id: 'p', signal: 's', hash: 'h', session: 's', at: 0 };

/** Each entry has a table's old name, its new name, a row of 0.1.0 and the values expected under the new names. */
const TABLES = [
  ['progress', 'watch_schedules', { flow_id: 'w', keeper: 'first' }, { assigned_daemon_id: 'first' }],
  [
    'claims',
    'check_leases',
    { ...checkLease, plan: '{}', trigger: '{}', holder: 'second', halted: 'ended' },
    { owner_daemon_id: 'second', cancel_reason: 'ended' },
  ],
  ['interests', 'watch_subscribers', { flow_id: 'w', session: 's', agent_id: 'a', note: 'n' }, { note: 'n' }],
  ['sightings', 'signal_occurrences', { ...occurrence, times: 3 }, { occurrence_count: 3 }],
  ['declined', 'rejected_proposals', { topic: 't' }, { topic: 't' }],
  ['inbox_counters', 'inbox_counters', { agent_id: 'a', last_seq: 9, nudged_seq: 7 }, { notified_seq: 7 }],
  ['inbox_items', 'inbox_items', { agent_id: 'a', seq: 1, content: '{}', offer: 'own', at: 0 }, { visibility: 'own' }],
  [
    'commands',
    'commands',
    { agent_id: 'a', name: 'n', run: 'r', log: 'l', holds: 4, held_by: 'third' },
    { hold_count: 4, daemon_id: 'third' },
  ],
  ['secrets', 'secrets', { name: 'n', sealed: 'bytes' }, { ciphertext: 'bytes' }],
];

it('keeps the rows of 0.1.0 in every renamed table and column', async () => {
  const database = await createTestDatabase(createTempDirectory());
  await insertReleasedRows(database, Object.fromEntries(TABLES.map(([oldName, , row]) => [oldName, [row]])));

  const store = await database.open();
  onTestFinished(() => store.close());

  for (const [, newName, , expectedValues] of TABLES) {
    const rows = await store.read((db) => db.selectFrom(newName).selectAll().execute());
    expect(rows, newName).toMatchObject([expectedValues]);
  }
});
