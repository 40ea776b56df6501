// Expands the small store into the large store by editing the database file while the daemon is stopped.
import { DatabaseSync } from 'node:sqlite';
import { queryValue } from '../../src/core/sqlite.ts';
import { scaleSize } from '../measure.js';
import { copyRows, listTablesWithColumn } from './copy-rows.js';
import { WATCHES_PER_AGENT } from './seed.js';

export const LIVE_WATCH_COUNT = scaleSize(100_000);
const ENDED_WATCH_COUNT = 10_000;
const PROCEDURE_COUNT = 10_000;
const DONE_RUN_COUNT = 5000;
const OPEN_RUN_COUNT = 100;
const DECISION_COUNT = 20_000;
const AUDIT_ENTRY_COUNT = 200_000;

const queryNumber = (db, query) => Number(queryValue(db, query));
const countRows = (db, table) => queryNumber(db, `select count(*) from ${table}`);
const buildSuffixSql = (column) => `${column} || '_' || copy.n`;

/** Copies an agent's seeded watches, with their rows in every table. */
function copyWatches(db, agentId, { set, ...copyOptions }) {
  db.exec(
    `create temp table seeded as select flow_id from watches where agent_id = '${agentId}' and package = 'seeded'`,
  );
  for (const table of listTablesWithColumn(db, 'flow_id')) {
    const changes = { flow_id: buildSuffixSql('flow_id'), ...(table === 'inbox_items' && set) };
    copyRows(db, table, { ...copyOptions, where: 'flow_id in seeded', set: changes });
  }
  const where = `substr(event_key, 1, instr(event_key, ':') - 1) in seeded`;
  copyRows(db, 'outbox', {
    ...copyOptions,
    where,
    set: { event_key: `replace(event_key, ':', '_' || copy.n || ':')` },
  });
  db.exec('drop table seeded');
}

export function addAgents(db, sourceAgentId) {
  const copyOptions = { copies: Math.ceil(LIVE_WATCH_COUNT / WATCHES_PER_AGENT), idToSuffix: sourceAgentId };
  copyRows(db, 'principals', { ...copyOptions, where: `id = '${sourceAgentId}'` });
  copyRows(db, 'inbox_counters', { ...copyOptions, where: `agent_id = '${sourceAgentId}'` });
  copyWatches(db, sourceAgentId, copyOptions);
}

/** Gives the agent that makes the timed calls a long history of ended watches and acknowledged items. */
function addAgentHistory(db, agentId) {
  const copies = scaleSize(ENDED_WATCH_COUNT / WATCHES_PER_AGENT);
  const lastSeq = queryNumber(db, `select last_seq from inbox_counters where agent_id = '${agentId}'`);
  copyWatches(db, agentId, { copies, set: { seq: `seq + copy.n * ${lastSeq}`, visibility: 'null' } });
  db.exec(`update inbox_counters set last_seq = ${lastSeq * (copies + 1)} where agent_id = '${agentId}'`);
}

/** The copies retain the original's digests, so they can be read but not synced with a checkout. */
export function addProcedures(db, flowId, copies) {
  const copyOptions = { copies, idToSuffix: flowId };
  const originalId = queryNumber(db, `select id from procedures where flow_id = '${flowId}'`);
  const id = `${queryNumber(db, 'select max(id) from procedures')} + copy.n`;
  copyRows(db, 'procedures', { ...copyOptions, where: `id = ${originalId}`, set: { id } });
  for (const table of listTablesWithColumn(db, 'procedure_id'))
    copyRows(db, table, { ...copyOptions, where: `procedure_id = ${originalId}`, set: { procedure_id: id } });
}

function addRuns(db, runId, copies) {
  for (const table of listTablesWithColumn(db, 'run_id'))
    copyRows(db, table, { copies, idToSuffix: runId, where: `run_id = '${runId}'` });
}

function addDecisions(db) {
  const where = `status != 'pending' and subject like '%flow_short%'`;
  const getCopyCount = (total, rows) => Math.ceil(scaleSize(total) / countRows(db, rows));
  const copies = getCopyCount(DECISION_COUNT, `tray_items where ${where}`);
  copyRows(db, 'tray_items', { copies, where, set: { id: buildSuffixSql('id') } });
  copyRows(db, 'audit', { copies: getCopyCount(AUDIT_ENTRY_COUNT, 'audit') });
}

/** Returns the resulting row counts of the main tables. */
export function enlargeStore(path, { agentId, otherAgentId, doneRunId, openRunId }) {
  const db = new DatabaseSync(path);
  try {
    // In WAL mode, every page would be written twice.
    db.exec('pragma journal_mode = memory');
    db.exec('pragma cache_size = -256000');
    db.exec('begin');
    addAgents(db, otherAgentId);
    addAgentHistory(db, agentId);
    addProcedures(db, 'flow_short', scaleSize(PROCEDURE_COUNT));
    addRuns(db, doneRunId, scaleSize(DONE_RUN_COUNT));
    addRuns(db, openRunId, scaleSize(OPEN_RUN_COUNT));
    addDecisions(db);
    db.exec('commit');
    db.exec('pragma journal_mode = wal');
    const tables = ['watches', 'inbox_items', 'checks', 'procedures', 'procedure_versions', 'runs'];
    return Object.fromEntries(tables.map((table) => [table, countRows(db, table)]));
  } finally {
    db.close();
  }
}
