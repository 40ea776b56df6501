// W1 on DBOS with minimal overhead: one in-process step with one statement. The memory metric excludes PostgreSQL.
import assert from 'node:assert/strict';
import { stat } from 'node:fs/promises';
import { DBOS } from '@dbos-inc/dbos-sdk';
import { Pool } from 'pg';
import { runConcurrently } from '../measure.js';
import { INPUT_CONTENT, writeInputFile } from '../workload-watches.js';
import { KEY_COUNT } from '../w1-speed.js';

const CONCURRENCY = 128;

const COUNT_AND_NOTIFY_SQL = `with counted as (
    insert into counters values ($1, 1) on conflict (key) do update set count = counters.count + 1 returning count)
  insert into notices select $2, $1, count, $3 from counted`;

const TOTALS_SQL = `select (select sum(count) from counters)::integer as counted,
  (select count(distinct (key, count)) from notices where size = $1)::integer as notices`;

export async function withDbos(callback, directory, url) {
  const path = writeInputFile(directory);
  const pool = new Pool({ connectionString: url });
  await pool.query(`create table counters (key integer primary key, count integer);
    create table notices (run text primary key, key integer, count integer, size integer)`);
  const runStep = async (key) => {
    const { size } = await stat(path);
    await pool.query({ name: 'w1', text: COUNT_AND_NOTIFY_SQL, values: [key, DBOS.workflowID, size] });
  };
  const runWorkflow = DBOS.registerWorkflow((key) => DBOS.runStep(() => runStep(key), { name: 'step' }), {
    name: 'w1',
  });
  DBOS.setConfig({
    name: 'bench',
    systemDatabaseUrl: url,
    runAdminServer: false,
    enableOTLP: false,
    logLevel: 'error',
  });
  await DBOS.launch();
  try {
    let requestCount = 0;
    const runOnce = (index) => {
      requestCount++;
      return runWorkflow(index % KEY_COUNT);
    };
    await callback({
      pids: [process.pid],
      loads: { unbatched: (runCount) => runConcurrently(runCount, CONCURRENCY, runOnce) },
      runOnce,
      fsyncSkipReason: "they are made by PostgreSQL's processes",
    });
    assert.deepEqual((await pool.query(TOTALS_SQL, [INPUT_CONTENT.length])).rows, [
      { counted: requestCount, notices: requestCount },
    ]);
  } finally {
    await DBOS.shutdown();
    await pool.end();
  }
}
