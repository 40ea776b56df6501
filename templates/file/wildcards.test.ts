import { appendFileSync, linkSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { DAY } from '../../src/core/duration.ts';
import { createFileFixture } from '../../test/support/file-watches.ts';
import { writeTestFile } from '../../test/support/files.ts';
import { createTestDaemon, getRefusal } from '../../test/support/test-daemon.ts';

describe('exists', () => {
  it('is woken by a match in a directory that is created later', async () => {
    const { createBundledWatch, root, takeNextItem } = await createTestDaemon({ realTime: true });
    const watch = await createBundledWatch('file', { path: join(root, 'dist/*.tgz'), every: '1d', settle_ms: 50 });
    expect(watch.result).toBe('dist/*.tgz matches no file');
    for (const name of ['.hidden.tgz', 'a.tgz.part', 'nested/b.tgz', 'app.tgz'])
      writeTestFile(join(root, 'dist', name), 'x');
    expect(await takeNextItem()).toMatchObject({
      outcome: 'met',
      title: 'dist/*.tgz matches 1 file',
      data: { paths: [join(root, 'dist/app.tgz')] },
    });
  });

  it('counts a recent file once', async () => {
    const { writeNow, watchFile, checkLater } = await createFileFixture();
    writeNow('a.tgz', 'x');
    const { last_item } = await checkLater(await watchFile('*.tgz'));
    expect(last_item).toMatchObject({ outcome: 'met', title: 'project/*.tgz matches 1 file (already there)' });
    expect((await checkLater(await watchFile('*.tgz'))).last_item).toMatchObject({
      outcome: 'failed',
      body: expect.stringContaining('already reported'),
    });
    writeNow('b.tgz', 'x');
    expect((await checkLater(await watchFile('*.tgz'))).last_item.body).toMatch(/^b\.tgz: 1 byte[^\n]*$/);
  });

  it('fails for old files, unless from is given', async () => {
    const { writeNow, watchFile, checkLater, advanceClock } = await createFileFixture();
    writeNow('old.tgz', 'x');
    await advanceClock(DAY);
    const { last_item } = await checkLater(await watchFile('*.tgz'));
    expect(last_item).toMatchObject({ outcome: 'failed', title: expect.stringContaining('cannot tell') });
    expect(last_item.body).toMatch(/old\.tgz: created .+ ago, last written 1d ago/);
    expect((await watchFile('*.tgz', { from: 'start' })).last_item.outcome).toBe('met');

    const watch = await watchFile('*.tgz', { from: 'end' });
    expect((await checkLater(watch)).state).toBe('enabled');
    writeNow('new.tgz', 'xy');
    expect((await checkLater(watch)).last_item.body).toBe('new.tgz: 2 bytes');
  });

  it('waits for the new run if the old files are removed in time', async () => {
    const { writeNow, watchFile, checkLater, advanceClock } = await createFileFixture();
    const oldPath = writeNow('app.tgz', 'x');
    await advanceClock(DAY);
    const watch = await watchFile('*.tgz');
    rmSync(oldPath);
    expect((await checkLater(watch)).state).toBe('enabled');
    writeNow('app.tgz', 'x');
    expect((await checkLater(watch)).last_item.outcome).toBe('met');
  });

  it('treats the name of an existing file as literal', async () => {
    const { writeNow, watchFile, checkLater } = await createFileFixture();
    const path = writeNow('a*', 'x');
    writeNow('ab', 'x');
    const watch = await watchFile('a*', { until: 'missing' });
    rmSync(path);
    expect((await checkLater(watch)).last_item.outcome).toBe('met');
  });
});

it('searches each match for text, but not through a symbolic link', async () => {
  const { writeNow, watchFile, checkLater, getPath, baseDirectory } = await createFileFixture();
  const firstPath = writeNow('logs/1.log', 'DONE old\n');
  const watch = await watchFile('logs/?.log', { text: 'DONE', from: 'end' });
  symlinkSync(writeTestFile(join(baseDirectory, 'secret'), 'DONE secret\n'), getPath('logs/0.log'));
  appendFileSync(firstPath, 'more\n');
  expect((await checkLater(watch)).result).toBe('logs/?.log (1 file) has no new line with "DONE"');
  const secondPath = writeNow('logs/2.log', 'DONE new\n');
  expect((await checkLater(watch)).last_item).toMatchObject({ body: '2.log: DONE new', data: { path: secondPath } });
});

it.each([{ until: 'missing' }, { until: 'lacks', text: 'TODO' }, { until: 'changed' }])(
  'applies %j to the set of matches',
  async (params) => {
    const { writeNow, watchFile, checkLater } = await createFileFixture();
    const paths = [writeNow('a.txt', 'TODO\n'), writeNow('b.txt', params.text ? 'fine\n' : 'x')];
    const watch = await watchFile('*.txt', params);
    writeNow('other', 'x');
    expect((await checkLater(watch)).state).toBe('enabled');
    for (const path of paths.slice(0, params.until === 'missing' ? 2 : 1)) rmSync(path);
    expect((await checkLater(watch)).last_item.outcome).toBe('met');
  },
);

it("expands a custom template's wildcard only inside a granted directory", async () => {
  const { writeNow, runScript, root, getPath } = await createFileFixture();
  const matchPath = writeNow('a.log', 'x');
  const script = `return (await fs.glob(${JSON.stringify(getPath('*.log'))})).map((file) => file.path);`;
  const fields = { fs: { read: ['$params.path'] }, params: { path: { type: 'path', under: [root] } } };
  expect((await runScript(script, fields, { path: root })).result).toEqual([matchPath]);
  expect((await runScript(script, fields, { path: getPath('*.log') })).result).toEqual([]);
});

it('refuses an unsupported or oversized pattern, and creates nothing', async () => {
  const { writeNow, watchFile, getPath, agent, checkLater } = await createFileFixture();
  const sourcePath = writeNow('source', '');
  mkdirSync(getPath('many'));
  const earlierWatch = await watchFile('many/*', { until: 'changed', repeat: 'yes' });
  for (let index = 0; index <= 1000; index++) linkSync(sourcePath, getPath(`many/${index}`));
  for (const [pattern, expectedReason] of [
    ['many/*', 'matches more than 1,000 files'],
    ['*/app.tgz', 'only within the last segment'],
    ['dist/**', 'only within the last segment'],
    ['*.{tgz,zip}', 'the only wildcards are'],
    ['../*', 'heed allow'],
  ])
    expect((await getRefusal(watchFile(pattern))).message).toContain(expectedReason);
  expect((await agent('flow.list', {})).flows).toHaveLength(1);
  expect((await checkLater(earlierWatch)).last_item.title).toContain('matches more than 1,000 files');
});
