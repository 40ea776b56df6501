const TABLE_NAMES = {
  progress: 'watch_schedules',
  claims: 'check_leases',
  interests: 'watch_subscribers',
  sightings: 'signal_occurrences',
  declined: 'rejected_proposals',
};

/** Each entry is a table's new name, a column's old name and its new name. */
const COLUMN_NAMES = [
  ['watch_schedules', 'keeper', 'assigned_daemon_id'],
  ['check_leases', 'holder', 'owner_daemon_id'],
  ['check_leases', 'halted', 'cancel_reason'],
  ['signal_occurrences', 'times', 'occurrence_count'],
  ['inbox_counters', 'nudged_seq', 'notified_seq'],
  ['inbox_items', 'offer', 'visibility'],
  ['commands', 'holds', 'hold_count'],
  ['commands', 'held_by', 'daemon_id'],
  ['daemons', 'life', 'instance_id'],
  ['secrets', 'sealed', 'ciphertext'],
];

/** SQLite cannot rename an index, so each is dropped and created again. */
const INDEX_DEFINITIONS = {
  progress_by_due: 'schedules_by_due on watch_schedules (next_due_at) where next_due_at is not null',
  progress_by_keeper:
    'schedules_by_daemon on watch_schedules (assigned_daemon_id, pinned) where assigned_daemon_id is not null',
  interests_by_session: 'subscribers_by_session on watch_subscribers (agent_id, session)',
  inbox_offered: 'inbox_visible on inbox_items (agent_id, seq) where visibility is not null',
  tokens_by_holder: 'tokens_by_principal on tokens (principal_id)',
};

export const renameTablesAndColumns = (): string[] => [
  ...Object.entries(TABLE_NAMES).map(([oldName, newName]) => `alter table ${oldName} rename to ${newName}`),
  ...COLUMN_NAMES.map(([table, oldName, newName]) => `alter table ${table} rename column ${oldName} to ${newName}`),
  ...Object.entries(INDEX_DEFINITIONS).flatMap(([oldName, definition]) => [
    `drop index ${oldName}`,
    `create index ${definition}`,
  ]),
];
