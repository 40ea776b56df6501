// Expands the seeded workspace to 100,000 live watches and 10,000 procedures, by copying rows.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import { queryValue } from '../../src/core/sqlite.ts';
import { approvePackage } from '../daemon.js';
import { runConcurrently, scaleSize } from '../measure.js';
import { importProcedures } from '../procedures.js';
import { addAgents, addProcedures, LIVE_WATCH_COUNT } from '../wide/enlarge.js';
import { buildTemplateSource, buildWatchRequest, WATCHES_PER_AGENT } from '../wide/seed.js';

const PROCEDURE_COUNT = scaleSize(10_000, 20);
const DISTINCT_PROCEDURE_COUNT = 10;
const ENDED_WATCHES_PER_AGENT = 10;

/** Adds the agent that is copied. Each of its watches has one check and one item, which it has read. */
async function addSourceAgent(daemon) {
  await approvePackage(daemon.operator, buildTemplateSource('seeded'));
  const [agent] = await daemon.addAgents(1);
  async function addWatch() {
    const { flow_id } = await agent('flow.instantiate', { ...buildWatchRequest('seeded'), note: 'Continue the task' });
    await agent('flow.get', { flow_id, wait_ms: 30_000 });
    return { flow_id };
  }
  await runConcurrently(ENDED_WATCHES_PER_AGENT, 10, async () => agent('flow.instance.end', await addWatch()));
  await runConcurrently(WATCHES_PER_AGENT, 50, addWatch);
  const { items } = await agent('inbox.wait', { timeout_ms: 0, limit: 1000 });
  await agent('inbox.ack', { seqs: items.map(({ seq }) => seq) });
  return (await agent('whoami', {})).id;
}

/** Restarts `daemon` on the large store, and returns the row counts. */
export async function enlargeWorkspace(daemon) {
  const agentId = await addSourceAgent(daemon);
  await importProcedures(daemon.operator, 0, DISTINCT_PROCEDURE_COUNT);
  daemon.heed('stop');
  const db = new DatabaseSync(join(daemon.env.HEED_HOME, 'heed.db'));
  db.exec('pragma cache_size = -256000');
  db.exec('begin');
  addAgents(db, agentId);
  for (let index = 0; index < DISTINCT_PROCEDURE_COUNT; index++)
    addProcedures(db, `flow_p${index}`, Math.ceil(PROCEDURE_COUNT / DISTINCT_PROCEDURE_COUNT));
  db.exec('commit');
  const countRows = (table) => queryValue(db, `select count(*) from ${table}`);
  const rowCounts = { watches: countRows('watches'), procedures: countRows('procedures') };
  db.close();
  daemon.heed('gate');
  // Allows the HTTP client to detect that its connections to the stopped daemon are closed.
  await sleep(100);
  assert((await daemon.operator('daemon.statistics', {})).live_watches > LIVE_WATCH_COUNT);
  return rowCounts;
}
