import { utimesSync } from 'node:fs';
import { expect, it } from 'vitest';
import { buildVerifiedStep, createRunFixture } from '../../test/support/runs.ts';

async function submitFileStep(params, name, mtime?) {
  const heed = await createRunFixture([buildVerifiedStep('artifact_exists', { watch: 'file', params })]);
  const path = heed.writeProjectFile(name, 'OK\n');
  if (mtime) utimesSync(path, mtime, mtime);
  const { flow_id } = (await heed.submitStep()).run.step_states[0].waiting;
  const { outcome } = await heed.takeNextItem({ flow_id });
  return { outcome, status: (await heed.getRun()).run.status };
}

it.each([
  [{ path: 'dist/*.tgz', settle_ms: 0 }, 'dist/app.tgz'],
  [{ path: 'log', until: 'quiet', quiet_for: '1s' }, 'log'],
  [{ path: 'log', text: 'OK' }, 'log'],
])('%j proves a step with a file of this run', async (params, name) => {
  expect(await submitFileStep(params, name)).toEqual({ outcome: 'met', status: 'done' });
});

it.each([
  [{ path: 'dist/*.tgz' }, 'dist/app.tgz'],
  [{ path: 'log', text: 'OK' }, 'log'],
])('%j does not prove a step with a file dated 2001', async (params, name) => {
  const { outcome, status } = await submitFileStep(params, name, new Date('2001-01-01'));
  expect(outcome).toBe('failed');
  expect(status).not.toBe('done');
});
