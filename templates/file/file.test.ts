import { appendFileSync, mkdirSync, renameSync, rmSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createDirectory, writeTestFile } from '../../test/support/files.ts';
import { createTestDaemon } from '../../test/support/test-daemon.ts';

/** Creates a watch on the file `name` with the initial `content`. `every` is 1d, so only a change triggers a check. */
async function createFileWatchFixture(params, content, name = 'build.log') {
  const heed = await createTestDaemon({ realTime: true });
  const path = join(heed.root, name);
  if (content !== undefined) writeTestFile(path, content);
  const createWatch = () => heed.createBundledWatch('file', { path, every: '1d', ...params });
  const watch = await createWatch();
  const triggerCheck = () => heed.operator('flow.check', { flow_id: watch.flow_id });
  const replaceFile = (text) => renameSync(writeTestFile(`${path}.new`, text), path);
  return { ...heed, path, watch, createWatch, triggerCheck, replaceFile };
}

const buildContainsParams = (text, overrides) => ({ until: 'contains', text, ...overrides });

describe('existence', () => {
  it.each([
    [{ until: 'exists' }, 'x'],
    [{ until: 'missing' }, undefined],
    [buildContainsParams('DONE'), 'all DONE\n'],
    [{ until: 'lacks', text: 'TODO' }, 'clean\n'],
  ])('%j is met without a change when the condition is already true', async (params, content) => {
    const { takeNextItem, waitForCheck, watch } = await createFileWatchFixture(params, content);
    expect(await takeNextItem()).toMatchObject({ outcome: 'met', action: 'wake' });
    expect((await waitForCheck(watch.flow_id)).state).toBe('ended');
  });

  it('reports a missing file, then its creation, when its parent directories are created later', async () => {
    const { watch, root, path, takeNextItem, triggerCheck } = await createFileWatchFixture({}, undefined, 'a/b/done');
    expect(watch.result).toBe('done does not exist');
    for (const directory of ['a', 'a/b']) {
      mkdirSync(join(root, directory));
      await triggerCheck();
    }
    rmSync(join(root, 'a'), { recursive: true });
    writeTestFile(path, 'ok');
    expect(await takeNextItem()).toMatchObject({ outcome: 'met', title: 'done exists' });
  });

  it('debounces a file that is created empty and written shortly afterwards', async () => {
    const { createBundledWatch, root, operator, listUnreadItems, clock, takeNextItem } = await createTestDaemon();
    const path = join(root, 'report');
    const { flow_id } = await createBundledWatch('file', { path });
    writeTestFile(path, '');
    utimesSync(path, new Date(clock.now()), new Date(clock.now()));
    expect((await operator('flow.check', { flow_id })).result).toBe('report is being written');
    writeFileSync(path, 'the whole report');
    expect(await listUnreadItems()).toEqual([]);
    await operator('flow.check', { flow_id });
    clock.advance(1000);
    expect((await takeNextItem()).data.size).toBe(16);
  });

  it('detects the removal of a file', async () => {
    const { path, takeNextItem } = await createFileWatchFixture({ until: 'missing' }, 'locked');
    rmSync(path);
    expect(await takeNextItem()).toMatchObject({ outcome: 'met', title: 'build.log is gone' });
  });
});

describe('changes', () => {
  it('reports each of two atomic replacements of the file', async () => {
    const { replaceFile, takeNextItem } = await createFileWatchFixture({ until: 'changed', repeat: 'yes' }, 'one');
    for (const text of ['two', 'three']) {
      replaceFile(text);
      const item = await takeNextItem();
      expect(item.data.change).toBe('changed');
      expect(item.data.size).toBe(text.length);
      expect(item.outcome).toBeUndefined();
    }
  });

  it('keeps only the latest unread notice of each kind of change', async () => {
    const { replaceFile, listUnreadItems } = await createFileWatchFixture({ until: 'changed', repeat: 'yes' });
    const listChanges = async () => (await listUnreadItems()).map(({ data }) => `${data.change} ${data.size}`);
    for (const text of ['a', 'bb', 'ccc', 'dddd']) {
      replaceFile(text);
      await expect.poll(async () => (await listChanges()).at(-1)).toContain(` ${text.length}`);
    }
    expect(await listChanges()).toEqual(['created 1', 'changed 4']);
  });

  it.each([
    [undefined, 'created'],
    ['', 'changed'],
  ])('uses %j as the baseline', async (content, change) => {
    const { path, takeNextItem } = await createFileWatchFixture({ until: 'changed' }, content);
    writeTestFile(path, 'first line');
    expect(await takeNextItem()).toMatchObject({ outcome: 'met', data: { change } });
  });

  it('ignores a change of mtime alone', async () => {
    const { path, triggerCheck, listUnreadItems, watch } = await createFileWatchFixture({ until: 'changed' }, 'aaa');
    utimesSync(path, 1000, 1000);
    expect((await triggerCheck()).result).toBe(watch.result);
    expect(await listUnreadItems()).toEqual([]);
  });

  it('detects an edit that preserves size and mtime', async () => {
    const { path, triggerCheck, takeNextItem } = await createFileWatchFixture({ until: 'changed' }, 'aaa');
    utimesSync(path, 1000, 1000);
    await triggerCheck();
    writeFileSync(path, 'bbb');
    utimesSync(path, 1000, 1000);
    expect((await takeNextItem()).outcome).toBe('met');
  });

  it('detects a new directory entry', async () => {
    const { createBundledWatch, root, takeNextItem } = await createTestDaemon({ realTime: true });
    await createBundledWatch('file', { path: createDirectory(root, 'drop'), until: 'changed', every: '1d' });
    writeTestFile(join(root, 'drop/new'));
    expect((await takeNextItem()).title).toBe('drop was changed');
  });

  it('preserves its baseline across a restart and a repeated creation', async () => {
    const { path, createWatch, restartDaemon, takeNextItem } = await createFileWatchFixture(
      { until: 'changed' },
      'before',
    );
    await restartDaemon(async () => writeFileSync(path, 'after'));
    await createWatch();
    expect(await takeNextItem()).toMatchObject({ outcome: 'met', incarnation: 1 });
  });

  it('resets its baseline when it is reopened', async () => {
    const { path, createWatch, agent, watch, triggerCheck, listUnreadItems } = await createFileWatchFixture(
      { until: 'changed' },
      'before',
    );
    await agent('flow.instance.end', { flow_id: watch.flow_id });
    writeFileSync(path, 'while nobody watched');
    await createWatch();
    await triggerCheck();
    expect(
      (await agent('flow.history', { flow_id: watch.flow_id, limit: 1 })).runs[0].calls.map((call) => call.kind),
    ).not.toContain('again');
    expect(await listUnreadItems()).toEqual([]);
  });

  it('resumes change detection after a restart', async () => {
    const { path, restartDaemon, takeNextItem, listChecks, watch, executeSql } = await createFileWatchFixture(
      buildContainsParams('DONE'),
      '',
    );
    let checkCountBefore;
    await restartDaemon(async () => {
      checkCountBefore = (await executeSql('select number from checks')).length;
    });
    await expect.poll(async () => (await listChecks(watch.flow_id)).length).toBeGreaterThan(checkCountBefore);
    appendFileSync(path, 'DONE\n');
    expect((await takeNextItem()).outcome).toBe('met');
  });
});

describe('lines', () => {
  const SMALL_LOG = 'noise line\n'.repeat(100);
  const LARGE_LOG = SMALL_LOG.repeat(1000);

  it.each([
    [
      'truncated',
      SMALL_LOG,
      ({ path }) => {
        truncateSync(path);
        appendFileSync(path, 'READY\n');
      },
    ],
    [
      'truncated and regrown past its old size',
      SMALL_LOG,
      ({ path }) => writeFileSync(path, `READY\n${SMALL_LOG}${SMALL_LOG}`),
    ],
    [
      'rotated',
      SMALL_LOG,
      ({ path }) => {
        renameSync(path, `${path}.1`);
        writeTestFile(path, `READY\n${SMALL_LOG}`);
      },
    ],
    [
      'replaced by a longer one with the same start and end',
      LARGE_LOG,
      ({ replaceFile }) => replaceFile(`${LARGE_LOG.slice(0, 550_000)}READY${LARGE_LOG.slice(550_005)}more\n`),
    ],
  ])('finds the line in a log that is %s', async (_description, content, change) => {
    const fixture = await createFileWatchFixture(buildContainsParams('READY'), content);
    await fixture.triggerCheck();
    change(fixture);
    expect((await fixture.takeNextItem()).body).toContain('READY');
  });

  it('finds text that is split across two writes and has no line terminator', async () => {
    const { path, triggerCheck, takeNextItem } = await createFileWatchFixture(buildContainsParams('DONE'), 'build DO');
    await triggerCheck();
    appendFileSync(path, 'NE');
    expect((await takeNextItem()).body).toBe('build DONE');
  });

  it.each([
    ['a byte-order mark', Buffer.from('\ufeffcafé ready\n')],
    ['CRLF', Buffer.from('first\r\ncafé ready\r\n')],
    ['UTF-16 from PowerShell', Buffer.from('\ufeffਅĀ\r\ncafé ready\r\n', 'utf16le')],
    ['big-endian UTF-16', Buffer.from('\ufeffĀਅ\ncafé ready\n', 'utf16le').swap16()],
    ['colour codes', Buffer.from('\u001b[32mcafé\u001b[0m ready\n')],
    ['a progress bar', Buffer.from('10%\r99%\rcafé ready\n')],
    ['decomposed accents', Buffer.from('cafe\u0301 ready\n')],
    ['binary noise', Buffer.concat([Buffer.of(0, 0xff, 0xc3, 10), Buffer.from('café ready\n')])],
  ])('matches a line in a log with %s', async (_description, content) => {
    const { takeNextItem } = await createFileWatchFixture({ until: 'matches', text: '^café ready$' }, content);
    expect((await takeNextItem()).body.normalize()).toBe('café ready');
  });

  it.each([
    ['ERROR 1\nDONE\n', 'failed'],
    ['DONE\nERROR 1\n', 'met'],
    ['DONE with ERROR\n', 'failed'],
  ])('resolves on the earlier match of text and fail_text in %j', async (content, outcome) => {
    const params = buildContainsParams('DONE', { fail_text: 'ERROR', from: 'start' });
    const { takeNextItem } = await createFileWatchFixture(params, content);
    expect((await takeNextItem()).outcome).toBe(outcome);
  });

  it('until=lacks is met when the text is removed, but not when the file is missing', async () => {
    const { watch, replaceFile, triggerCheck, takeNextItem } = await createFileWatchFixture({
      until: 'lacks',
      text: 'TODO',
    });
    expect(watch.state).toBe('enabled');
    replaceFile('a TODO\n');
    expect((await triggerCheck()).result).toContain('has "TODO"');
    replaceFile('done\n');
    expect((await takeNextItem()).title).toBe('build.log does not contain "TODO"');
  });

  it('batches matching lines with repeat=yes', async () => {
    const { takeNextItem, watch } = await createFileWatchFixture(
      buildContainsParams('WARN', { repeat: 'yes' }),
      'WARN a\nfine\nWARN b\n',
    );
    expect(await takeNextItem()).toMatchObject({ body: 'WARN a\nWARN b', data: { count: 2 } });
    expect(watch.state).toBe('enabled');
  });

  it('detects text and fail_text in lines that are truncated between two notices', async () => {
    const { createBundledWatch, root, operator, takeNextItem, advanceClock } = await createTestDaemon();
    const path = writeTestFile(join(root, 'log'), 'WARN a\n');
    const { flow_id } = await createBundledWatch('file', {
      path,
      ...buildContainsParams('WARN', { repeat: 'yes', fail_text: 'FATAL', from: 'start' }),
    });
    await takeNextItem();
    appendFileSync(path, 'WARN b\n');
    await operator('flow.check', { flow_id });
    truncateSync(path);
    await advanceClock(6000);
    expect((await takeNextItem()).body).toBe('WARN b');
    appendFileSync(path, 'FATAL\n');
    // The change may trigger the check that ends the watch first, and `flow.check` is then refused.
    await Promise.allSettled([operator('flow.check', { flow_id })]);
    truncateSync(path);
    expect((await takeNextItem()).outcome).toBe('failed');
  });

  it.each(['no', 'yes'])('waits for the remainder of a partial line (repeat: %s)', async (repeat) => {
    const { createBundledWatch, root, takeNextItem } = await createTestDaemon();
    const path = writeTestFile(join(root, 'log'), 'DONE');
    await createBundledWatch('file', {
      path,
      ...buildContainsParams('DONE', { fail_text: 'ERROR', repeat, from: 'start' }),
    });
    appendFileSync(path, ' with ERROR\n');
    expect(await takeNextItem()).toMatchObject({ outcome: 'failed', body: 'DONE with ERROR' });
  });

  it('until=lacks fails for a file that cannot be decoded as text', async () => {
    const { takeNextItem } = await createFileWatchFixture(
      { until: 'lacks', text: 'TODO' },
      Buffer.from('a TODO\n', 'utf16le'),
    );
    expect(await takeNextItem()).toMatchObject({ outcome: 'failed', title: expect.stringContaining('not UTF-8 text') });
  });

  it.each([
    [{ until: 'contains' }, 'requires text'],
    [{ until: 'changed', text: 'x' }, 'does not accept text'],
    [{ until: 'changed', from: 'end' }, 'does not accept from'],
    [{ until: 'quiet' }, 'requires quiet_for'],
    [{ quiet_for: '10' }, 'such as 90s'],
    [{ text: 'x', quiet_for: '10s' }, 'does not accept quiet_for'],
    [{ until: 'matches', text: '(unclosed' }, 'not an RE2 regular expression'],
  ])('fails immediately for %j', async (params, expectedReason) => {
    const { takeNextItem } = await createFileWatchFixture(params);
    expect(await takeNextItem()).toMatchObject({
      outcome: 'failed',
      title: expect.stringContaining(expectedReason),
    });
  });
});
