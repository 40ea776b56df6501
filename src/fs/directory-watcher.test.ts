import { EventEmitter } from 'node:events';
import { appendFileSync, mkdirSync, renameSync, rmSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { createTempDirectory } from '../../test/support/files.ts';
import { DirectoryWatcher } from './directory-watcher.ts';

const WATCH_LIMIT_ERROR = Object.assign(new Error('System limit for number of file watchers reached'), {
  code: 'ENOSPC',
});
const createStubWatcher = () => Object.assign(new EventEmitter(), { close() {} });

const createLimitedWatch = (remainingCount) => (path, listener) => {
  if (remainingCount-- > 0) return watch(path, listener);
  throw WATCH_LIMIT_ERROR;
};

const WATCH_FACTORIES = {
  'allows no watchers': () => createLimitedWatch(0),
  'allows one watcher': () => createLimitedWatch(1),
  'fails each watcher asynchronously': () => () => {
    const watcher = createStubWatcher();
    queueMicrotask(() => watcher.emit('error', WATCH_LIMIT_ERROR));
    return watcher;
  },
  'drops every event': () => createStubWatcher,
};

function createWatcherFixture(scenario) {
  const watchRoot = createTempDirectory();
  const onWatchError = vi.fn<(error: unknown) => void>();
  const directoryWatcher = new DirectoryWatcher(
    onWatchError,
    WATCH_FACTORIES[scenario](),
    scenario === 'drops every event',
  );
  const subscribe = (name, isRecursive = false) => {
    const listener = vi.fn<() => void>();
    onTestFinished(directoryWatcher.subscribe(join(watchRoot, name), watchRoot, isRecursive, listener));
    const detectsChange = async (applyChange) => {
      await yieldToEventLoop();
      listener.mockClear();
      applyChange();
      return vi.waitUntil(() => listener.mock.calls.length > 0, { timeout: 20_000 });
    };
    return { listener, detectsChange };
  };
  return { watchRoot, subscribe, onWatchError };
}

describe.each(Object.keys(WATCH_FACTORIES))('on a system that %s', (scenario) => {
  it('reports the creation, growth and deletion of a file, and does not notify a sibling', async () => {
    const { watchRoot, subscribe, onWatchError } = createWatcherFixture(scenario);
    mkdirSync(join(watchRoot, 'logs'));
    const { detectsChange } = subscribe('logs/build.log');
    const sibling = subscribe('logs/other.log');
    const logPath = join(watchRoot, 'logs/build.log');
    expect(await detectsChange(() => writeFileSync(logPath, 'one\n'))).toBe(true);
    sibling.listener.mockClear();
    expect(await detectsChange(() => appendFileSync(logPath, 'two\n'))).toBe(true);
    expect(await detectsChange(() => rmSync(logPath))).toBe(true);
    expect(sibling.listener).not.toHaveBeenCalled();
    expect(onWatchError.mock.calls.length > 0).toBe(scenario !== 'drops every event');
  });

  it('reports a file in directories that are created later', async () => {
    const { watchRoot, subscribe } = createWatcherFixture(scenario);
    const { detectsChange } = subscribe('a/b/done');
    expect(await detectsChange(() => mkdirSync(join(watchRoot, 'a/b'), { recursive: true }))).toBe(true);
    expect(await detectsChange(() => writeFileSync(join(watchRoot, 'a/b/done'), 'yes'))).toBe(true);
  });

  it('reports changes after the watch root is deleted and recreated', async () => {
    const { watchRoot, subscribe } = createWatcherFixture(scenario);
    const { detectsChange } = subscribe('done');
    expect(await detectsChange(() => rmSync(watchRoot, { recursive: true }))).toBe(true);
    expect(await detectsChange(() => mkdirSync(watchRoot))).toBe(true);
    expect(await detectsChange(() => writeFileSync(join(watchRoot, 'done'), 'yes'))).toBe(true);
  });

  it('reports a ref in a new subdirectory of a recursive subscription', async () => {
    const { watchRoot, subscribe } = createWatcherFixture(scenario);
    mkdirSync(join(watchRoot, 'refs/heads'), { recursive: true });
    const { detectsChange } = subscribe('refs', true);
    const ref = join(watchRoot, 'refs/heads/team/topic');
    expect(await detectsChange(() => mkdirSync(join(watchRoot, 'refs/heads/team')))).toBe(true);
    expect(
      await detectsChange(() => {
        writeFileSync(`${ref}.lock`, 'abc');
        renameSync(`${ref}.lock`, ref);
      }),
    ).toBe(true);
  });
});
