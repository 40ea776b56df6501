import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createCheckBlocker } from '../support/check-blocker.ts';
import { createTestRepo } from '../support/files.ts';
import { approveKeyedTemplate, buildEventTriggerFields, NOTIFY_SCRIPT } from '../support/templates.ts';
import { createTestDaemon } from '../support/test-daemon.ts';
import { createSiteFixture, SITE_HOST } from '../support/web-fixtures.ts';

/** Calls `listener` with each new worker thread, until the test ends or the returned function is called. */
function subscribeToWorkers(listener) {
  const unsubscribe = () => void process.off('worker', listener);
  process.on('worker', listener);
  onTestFinished(unsubscribe);
  return unsubscribe;
}

/** Terminates every sandbox worker as it starts, until the returned function is called. */
const injectWorkerFailures = () => subscribeToWorkers((worker) => void worker.terminate());

it('finishes a check whose sandbox worker was killed, and sends its item once', async () => {
  const workers = [];
  subscribeToWorkers((worker) => workers.push(worker));
  const { root, installTemplate, instantiateWatch, waitForCheck, listUnreadItems } = await createTestDaemon();
  const checkBlocker = createCheckBlocker(root);
  await installTemplate(checkBlocker.grant, `${NOTIFY_SCRIPT} ${checkBlocker.pause} return 7;`);
  const { flow_id } = await instantiateWatch();
  await checkBlocker.reached();
  const killedWorkers = workers.splice(0);
  await Promise.all(killedWorkers.map((worker) => worker.terminate()));
  checkBlocker.release();
  expect(await waitForCheck(flow_id)).toMatchObject({ result: 7, last_run: { state: 'succeeded' } });
  expect(killedWorkers.length).toBeGreaterThan(0);
  expect(workers.length).toBeGreaterThan(0);
  expect(await listUnreadItems()).toHaveLength(1);
});

it('keeps an event while sandbox workers fail, reports the failures, and then delivers it once', async () => {
  const restoreWorkers = injectWorkerFailures();
  const { operator, agent, listUnreadItems } = await createTestDaemon();
  const topic = { module: 'ci', name: 'build' };
  await approveKeyedTemplate(operator, { id: 'build', ...buildEventTriggerFields(topic) }, NOTIFY_SCRIPT);
  await agent('flow.instantiate', { template: 'build', version: 1, params: { key: 'k' }, expires_in: '1h' });
  const getItemKinds = async () => (await listUnreadItems()).map(({ kind }) => kind);

  await operator('event.publish', {
    events: [{ ...topic, version: 1, headers: { key: 'k' }, event_key: '1', body: 1 }],
  });
  await expect.poll(getItemKinds).toEqual(['failing']);
  restoreWorkers();

  await expect.poll(getItemKinds).toEqual(['failing', 'digest', 'recovered']);
});

it('ends a watch whose check is being retried', async () => {
  injectWorkerFailures();
  const { agent, operator, installTemplate, instantiateWatch } = await createTestDaemon();
  await installTemplate({}, 'return 1;');
  const { flow_id } = await instantiateWatch();
  await expect.poll(async () => (await agent('flow.get', { flow_id })).consecutive_failures).toBeGreaterThan(0);
  expect((await operator('daemon.statistics', {})).running_checks).toBe(1);

  await agent('flow.instance.end', { flow_id });

  await expect.poll(async () => (await operator('daemon.statistics', {})).running_checks).toBe(0);
});

it('fails a check at its deadline when a server does not respond, and recovers when it does', async () => {
  const { serve, runScript, runCheck } = await createSiteFixture();
  let resolveResponse;
  serve(() => new Promise((resolve) => (resolveResponse = resolve)));
  const grant = { net: { fetch: [{ host: SITE_HOST }] }, deadline: '1s' };
  const watch = await runScript(`return (await net.fetch('https://${SITE_HOST}/')).body;`, grant);
  expect(watch.error.code).toBe('deadline');
  serve('back');
  resolveResponse?.({ body: 'back' });
  await expect.poll(async () => (await runCheck(watch)).result).toBe('back');
});

it('fails a check at its deadline when git hangs, kills the git process, and recovers', async () => {
  const { root, runScript, runCheck } = await createTestDaemon();
  const { path, git } = createTestRepo(join(root, 'repo'));
  git('tag', 'v1');
  const fifoPath = join(path, '.git/packed-refs');
  execFileSync('mkfifo', [fifoPath]);
  const grant = { params: { repo: { type: 'repo', under: [root] } }, git: { read: ['$params.repo'] }, deadline: '1s' };
  const { flow_id, error } = await runScript('return git.describeTags(params.repo);', grant, { repo: path });
  expect(error.code).toBe('deadline');
  await expect.poll(() => execFileSync('ps', ['-eww', '-o', 'args']).toString()).not.toContain(path);
  rmSync(fifoPath);
  await expect.poll(async () => (await runCheck({ flow_id })).result?.tags).toEqual(['v1']);
});
