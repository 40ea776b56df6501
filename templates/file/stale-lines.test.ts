import { appendFileSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { DAY } from '../../src/core/duration.ts';
import { createFileFixture } from '../../test/support/file-watches.ts';
import { writeTestFile } from '../../test/support/files.ts';

const OLD_LOG = 'start\nDONE\n';
const AMBIGUOUS_ITEM = { outcome: 'failed', data: { ambiguous: true } };

const replaceByRename = (path, content) => renameSync(writeTestFile(`${path}.new`, content), path);

function replaceWithBackup(path, suffix, content) {
  renameSync(path, path + suffix);
  writeFileSync(path, content);
}

/** Like `touch -m`, leaves the atime before the mtime. */
const touchMtime = (path) => utimesSync(path, 1e9, 2e9);

async function createWatchedLog(params = {}, content = OLD_LOG, name = 'log') {
  const heed = await createFileFixture();
  const path = heed.writeNow('log', content);
  await heed.advanceClock(DAY);
  const watch = await heed.watchFile(name, { text: 'DONE', from: 'end', ...params });
  /** Changes the file while the daemon is down, so that no check sees an intermediate state. */
  async function checkAfterChange(change) {
    await heed.restartDaemon(async () => change(path));
    return heed.checkLater(watch);
  }
  return { checkAfterChange };
}

describe('an ignored line', () => {
  it.each([
    ['sed -i', {}, (path) => replaceByRename(path, 'edited\nDONE\nmore\n')],
    ['sed -i, within the rewrite timeout', { from: 'auto' }, (path) => replaceByRename(path, `${OLD_LOG}more\n`)],
    ['sed -i, with repeat', { repeat: 'yes' }, (path) => replaceByRename(path, `${OLD_LOG}more\n`)],
    ['a save in place', {}, (path) => writeFileSync(path, 'edited\nDONE\n')],
    ['a save with a backup', {}, (path) => replaceWithBackup(path, '~', `${OLD_LOG}more\n`)],
  ])('is ambiguous after %s', async (_description, params, change) => {
    const { checkAfterChange } = await createWatchedLog(params);
    expect((await checkAfterChange(change)).last_item).toMatchObject({
      ...AMBIGUOUS_ITEM,
      body: expect.stringMatching(/may have kept this line:\nDONE$/),
    });
  });

  it.each(
    ['auto', 'end']
      .flatMap((from) => [
        ['touch -m', from, touchMtime],
        ['sed -i on the line', from, (path) => replaceByRename(path, 'DONE in 42s\n')],
        ['sed -i.bak on the line', from, (path) => replaceWithBackup(path, '.bak', 'DONE in 42s\n')],
      ])
      .concat([['an edit of the line in place', 'end', (path) => writeFileSync(path, 'DONE in 42s\n')]]),
  )('is ambiguous in a one-line log after %s, with from=%s', async (_description, from, change) => {
    const { checkAfterChange } = await createWatchedLog({ from }, 'DONE in 41s\n');
    expect((await checkAfterChange(change)).last_item).toMatchObject(AMBIGUOUS_ITEM);
  });

  it('does not prevent met if it is a failure that the text overwrites', async () => {
    const { checkAfterChange } = await createWatchedLog({ fail_text: 'ERROR' }, 'ERROR\n');
    expect((await checkAfterChange((path) => writeFileSync(path, 'DONE\n'))).last_item.outcome).toBe('met');
  });

  it.each([
    ['many matching lines', Array.from({ length: 100 }, (_, index) => `DONE ${index}\n`).join(''), 'lo?'],
    ['a size over the sampling limit', `${'x'.repeat(99)}\n`.repeat(170_000) + 'DONE 98\nDONE 99\n', 'log'],
  ])('is ambiguous after a log with %s is trimmed to its tail', async (_description, content, name) => {
    const { checkAfterChange } = await createWatchedLog({}, content, name);
    const { last_item } = await checkAfterChange((path) => replaceByRename(path, 'DONE 98\nDONE 99\n'));
    expect(last_item).toMatchObject(AMBIGUOUS_ITEM);
  });

  it.each([
    ['empty', (path) => writeFileSync(path, '')],
    ['missing', (path) => rmSync(path)],
  ])('is new when it returns to a file that was %s', async (_description, change) => {
    const { checkAfterChange } = await createWatchedLog();
    expect((await checkAfterChange(change)).state).toBe('enabled');
    expect((await checkAfterChange((path) => replaceByRename(path, OLD_LOG))).last_item.outcome).toBe('met');
  });

  it.each([
    ['the same line is appended', {}, (path) => appendFileSync(path, 'DONE\n')],
    ['a rotation brings a different line', {}, (path) => replaceWithBackup(path, '.1', 'DONE 2\n')],
    ['the log is rewritten within the timeout', { from: 'auto' }, (path) => writeFileSync(path, 'again\nDONE\n')],
  ])('does not prevent met if %s', async (_description, params, change) => {
    const { checkAfterChange } = await createWatchedLog(params);
    expect((await checkAfterChange(change)).last_item.outcome).toBe('met');
  });
});

it.each([
  ['auto', AMBIGUOUS_ITEM],
  ['end', AMBIGUOUS_ITEM],
  ['start', { outcome: 'met' }],
])('applies from=%s to an old log that is moved to the path', async (from, expectedItem) => {
  const { writeNow, watchFile, checkLater, getPath } = await createFileFixture();
  const oldPath = writeNow('old', OLD_LOG);
  utimesSync(oldPath, 1e9, 1e9);
  const watch = await watchFile('log', { text: 'DONE', from });
  renameSync(oldPath, getPath('log'));
  expect((await checkLater(watch)).last_item).toMatchObject(expectedItem);
});
