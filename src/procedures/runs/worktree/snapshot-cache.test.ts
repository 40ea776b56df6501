import { chmodSync, readdirSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { buildStep } from '../../../../test/support/bundles.ts';
import { createTestRepo, waitUntilCacheable, writeTestFile } from '../../../../test/support/files.ts';
import { buildVerifiedStep, createRunFixture } from '../../../../test/support/runs.ts';

function writeWithFixedMtime(path, text) {
  utimesSync(writeTestFile(path, text), 1e9, 1e9);
}

/** Creates a run whose first step is proven, and whose snapshot is cached. */
async function createCachedRun() {
  const prepare = async ({ root, repo }) => {
    for (const name of ['a/same.ts', 'b/same.ts', 'assumed.ts', 'skipped.ts', 'module/inner.ts'])
      writeWithFixedMtime(join(root, name), name);
    writeTestFile(join(root, '.gitignore'), '*.log\n');
    const nestedRepo = createTestRepo(join(root, 'module'));
    nestedRepo.git('add', '.');
    nestedRepo.commit('inner');
    repo.git('add', '.');
    repo.commit('files');
    repo.git('update-index', '--assume-unchanged', 'assumed.ts');
    repo.git('update-index', '--skip-worktree', 'skipped.ts');
    repo.git('config', 'core.trustctime', 'false');
  };
  const heed = await createRunFixture([buildVerifiedStep('test_pass', { command: ['true'] }), buildStep('End')], {
    prepare,
  });
  const readCache = async () => (await heed.dumpTables()).runs[0].snapshot_cache;
  async function verifyAndCache() {
    await waitUntilCacheable();
    await heed.verifyTests();
  }
  await verifyAndCache();
  expect(JSON.parse(await readCache())).toHaveProperty('treeHash');
  return { ...heed, verifyAndCache, readCache };
}

it('detects each change that keeps the size and mtime, or that git hides', async () => {
  const { root, repo, getStepState, verifyAndCache, writeProjectFile } = await createCachedRun();
  const editInPlace = (name) => () => writeWithFixedMtime(join(root, name), name.toUpperCase());
  const changes = {
    'the same size and mtime': editInPlace('a/same.ts'),
    'assume-unchanged': editInPlace('assumed.ts'),
    'skip-worktree': editInPlace('skipped.ts'),
    'a file of a submodule': editInPlace('module/inner.ts'),
    'swapped directories'() {
      for (const [from, to] of ['ac', 'ba', 'cb']) renameSync(join(root, from), join(root, to));
    },
    'an executable bit': () => chmodSync(join(root, 'a/same.ts'), 0o755),
    'a new file': () => writeProjectFile('new/directory/file.ts'),
    'a new ignore rule': () => writeProjectFile('.git/info/exclude', 'new\n'),
    'an ignored file that is added'() {
      writeProjectFile('added.log');
      repo.git('add', '--force', 'added.log');
    },
    'a deletion': () => rmSync(join(root, 'assumed.ts')),
  };
  for (const [title, applyChange] of Object.entries(changes)) {
    applyChange();
    await waitUntilCacheable();
    expect(await getStepState(), title).toMatchObject({ stale: true, verified: false });
    await verifyAndCache();
  }
});

it('keeps a proof through a restart, a rewrite and a corrupt index, and detects an edit while stopped', async () => {
  const { root, home, getStepState, restartDaemon, writeProjectFile } = await createCachedRun();
  await restartDaemon();
  expect(await getStepState()).toMatchObject({ verified: true });
  for (const name of readdirSync(join(home, 'file-hashes'))) {
    const path = join(home, 'file-hashes', name);
    writeFileSync(path, readFileSync(path).fill(0, 48, 64));
  }
  writeProjectFile('a/same.ts', 'a/same.ts');
  await waitUntilCacheable();
  expect(await getStepState()).toMatchObject({ verified: true });
  await restartDaemon(() => writeWithFixedMtime(join(root, 'b/same.ts'), 'B/SAME.TS'));
  expect(await getStepState()).toMatchObject({ stale: true });
});

it('lists an edit that core.trustctime hides, and a commit, in the change, and deletes the cache at the end', async () => {
  const { root, repo, agent, run_id, readCache, verifyAndCache } = await createCachedRun();
  const readChange = async () => JSON.parse(await readCache()).change.value;
  // Git compares whole seconds.
  await sleep(1000 - (Date.now() % 1000) + 20);
  writeWithFixedMtime(join(root, 'a/same.ts'), 'A/SAME.TS');
  await verifyAndCache();
  expect(await readChange()).toMatchObject({ working: { files: [{ path: 'a/same.ts' }] }, committed: { files: [] } });
  repo.git('-c', 'core.trustctime=true', 'commit', '-m', 'edit', 'a/same.ts');
  await waitUntilCacheable();
  await agent('run.get', { run_id });
  expect(await readChange()).toMatchObject({ committed: { files: [{ path: 'a/same.ts' }] } });
  await agent('run.abandon', { run_id, reason: 'test' });
  expect(await readCache()).toBeNull();
});

it('returns the stored run after refresh_timeout_ms, and then notifies the runner of the stale proof', async () => {
  const { agent, run_id, submitStep, writeProjectFile, takeNextItem } = await createCachedRun();
  await takeNextItem();
  await submitStep();
  writeProjectFile('a/same.ts', 'edited');
  const reply = await agent('run.get', { run_id, refresh_timeout_ms: 0 });
  expect(reply).toMatchObject({ is_refreshing: true, next: { is_waiting: true } });
  expect(JSON.stringify(await takeNextItem())).toContain('the files have changed since the tests ran');
  expect(await agent('run.get', { run_id, refresh_timeout_ms: 60_000 })).not.toHaveProperty('is_refreshing');
});
