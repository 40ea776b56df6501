// A page just under the response size limit, whose last line changes.
import assert from 'node:assert/strict';
import { startHttpsMock } from '../../test/support/https-mock.js';
import { withDaemon } from '../daemon.js';
import { formatLatencies, runSequentially, reportResult, scaleSize } from '../measure.js';
import { createWatch, waitForWake } from './watch-client.js';

const HOST = 'large.example.test';
const PAGE_BYTES = scaleSize(5_000_000);

export async function measureLargePage() {
  let rows = '';
  for (let index = 0; rows.length < PAGE_BYTES; index++)
    rows += `<div class="row"><a href="/${index}">Entry ${index}</a> of a list</div>\n`;
  let revision = 0;
  const mock = await startHttpsMock(() => ({ body: `<html><body>${rows}<p>Edition ${revision}</p>` }));
  const runScenario = async ({ operator, agent }) => {
    await operator('bounds.allow', { hosts: [HOST] });
    const samples = await runSequentially(5, async (index) => {
      const watch = await createWatch(agent, 'url', { url: `https://${HOST}/${index}` });
      revision++;
      // A page change triggers no event, so `flow.check` replaces the scheduled check.
      const start = performance.now();
      const [{ receivedAt, data }] = await Promise.all([
        waitForWake(watch),
        operator('flow.check', { flow_id: watch.flow_id }),
      ]);
      assert.equal(data.change, 'changed');
      return receivedAt - start;
    });
    reportResult(`Check to wake: a ${(PAGE_BYTES / 1e6).toFixed(1)} MB page has changed`, formatLatencies(samples));
  };
  await withDaemon(runScenario, { mock, hosts: [HOST] });
}
