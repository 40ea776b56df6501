import { appendFileSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { DAY, MINUTE } from '../../src/core/duration.ts';
import { createFileFixture } from '../../test/support/file-watches.ts';
import { writeTestFile } from '../../test/support/files.ts';

const DONE_UNLESS_ERROR = { text: 'DONE', fail_text: 'ERROR' };

async function createLogFixture(content, ageMs = 0) {
  const heed = await createFileFixture();
  const path = heed.writeNow('build.log', content);
  await heed.advanceClock(ageMs);
  return { ...heed, path, watchLog: (params) => heed.watchFile('build.log', { ...DONE_UNLESS_ERROR, ...params }) };
}

function expectAmbiguous({ last_item }, ...expectedTexts) {
  expect(last_item).toMatchObject({ outcome: 'failed', data: { ambiguous: true } });
  expect(last_item.title).toMatch(/cannot tell.*--from start.*--from end/);
  for (const expectedText of expectedTexts) expect(last_item.body).toContain(expectedText);
}

describe('by default', () => {
  it.each([
    ['DONE', 'met'],
    ['ERROR', 'failed'],
  ])('counts %s in a recent file, with its line number and age', async (text, outcome) => {
    const { watchLog } = await createLogFixture(`${'10%\r99%\n'.repeat(100_000)}${text}\n`, 5 * MINUTE);
    const { last_item } = await watchLog();
    expect(last_item).toMatchObject({ outcome, body: text, data: { line_number: 100_001 } });
    expect(last_item.title).toMatch(/already there, at line 100001; created .+ ago, last written 5m/);
  });

  it.each([
    ['an old text', 'x\nDONE\n', DAY, {}, ['last written 1d ago', 'line 2: DONE']],
    ['an old unterminated text', 'DONE', DAY, {}, ['line 1: DONE']],
    ['an old failure text', 'ERROR\n', 11 * MINUTE, {}, ['line 1: ERROR']],
    ['an old text, with repeat', 'DONE\n', DAY, { repeat: 'yes' }, ['line 1: DONE']],
    ['the text and then the failure text', 'DONE\nERROR\n', 0, {}, ['both', 'line 1: DONE', 'line 2: ERROR']],
    ['the failure text and then the text', 'ERROR\nDONE\n', 0, {}, ['both', 'line 1: ERROR', 'line 2: DONE']],
    ['a file dated in the future', 'DONE\n', -DAY, {}, ['in the future']],
  ])('fails for %s', async (_description, content, ageMs, params, expectedTexts) => {
    const { watchLog, checkLater } = await createLogFixture(content, ageMs);
    const watch = await watchLog(params);
    expect(watch).toMatchObject({ state: 'enabled', result: expect.stringContaining('cannot tell') });
    expectAmbiguous(await checkLater(watch), ...expectedTexts);
  });

  it('fails for an old file that was written recently', async () => {
    const { watchLog, checkLater, writeNow } = await createLogFixture('', DAY);
    writeNow('build.log', 'DONE\nstarting\n');
    expectAmbiguous(await checkLater(await watchLog()), 'created 1d ago');
  });

  it.each([
    ['appended to', (path) => appendFileSync(path, 'starting\n')],
    ['touched', (path) => utimesSync(path, 2e9, 2e9)],
  ])('fails for an old file that is only %s', async (_description, change) => {
    const { watchLog, checkLater, path } = await createLogFixture('DONE\n', DAY);
    const watch = await watchLog();
    change(path);
    expectAmbiguous(await checkLater(watch), 'line 1: DONE');
  });

  it.each([
    ['truncated', (path) => writeFileSync(path, '')],
    ['removed', (path) => rmSync(path)],
    ['renamed', (path) => renameSync(path, `${path}.1`)],
  ])('waits for the new run if the old file is %s in time', async (_description, change) => {
    const { watchLog, checkLater, path } = await createLogFixture('DONE 1\n', DAY);
    const watch = await watchLog();
    change(path);
    expect((await checkLater(watch)).state).toBe('enabled');
    appendFileSync(path, 'DONE 2\n');
    expect((await checkLater(watch)).last_item).toMatchObject({ title: 'build.log contains "DONE"', body: 'DONE 2' });
  });

  it('waits in an old file that lacks the text', async () => {
    const { watchLog, checkLater, path } = await createLogFixture('starting\n', DAY);
    const watch = await watchLog();
    appendFileSync(path, 'DONE\n');
    expect((await checkLater(watch)).last_item).toMatchObject({ outcome: 'met', title: 'build.log contains "DONE"' });
  });
});

describe('a watch that is set again', () => {
  it('does not report a line twice, but counts a later line', async () => {
    const { watchLog, checkLater, path, restartDaemon } = await createLogFixture('');
    const watch = await watchLog();
    appendFileSync(path, 'DONE 1\n');
    expect((await checkLater(watch)).last_item.outcome).toBe('met');
    await restartDaemon();
    expectAmbiguous(await checkLater(await watchLog()), 'already reported', 'line 1: DONE 1');
    appendFileSync(path, 'x\nDONE 2\n');
    expect((await watchLog()).last_item).toMatchObject({ outcome: 'met', body: 'DONE 2', data: { line_number: 3 } });
  });

  it('counts the same line in a file that was created again', async () => {
    const { watchLog, path, writeNow } = await createLogFixture('DONE\n');
    await watchLog();
    renameSync(writeNow('new.log', 'DONE\n'), path);
    expect(await watchLog()).toMatchObject({ state: 'ended', last_item: { outcome: 'met', incarnation: 2 } });
  });

  it('counts the text in a file that was overwritten after a reported failure', async () => {
    const { watchLog, path } = await createLogFixture('start\nERROR\n');
    await watchLog({ fail_text: 'ERROR' });
    writeFileSync(path, 'start\nDONE\n');
    expect((await watchLog({ fail_text: 'ERROR' })).last_item).toMatchObject({ outcome: 'met', incarnation: 2 });
  });

  it.each([
    ['touch -m', (path) => utimesSync(path, 1e9, new Date(Date.now() + 1000))],
    ['an edit of that line', (path) => writeFileSync(path, 'DONE 2\n')],
  ])('does not count a reported line after %s', async (_description, change) => {
    const { watchLog, checkLater, path } = await createLogFixture('DONE 1\n');
    await watchLog();
    change(path);
    expectAmbiguous(await checkLater(await watchLog()), 'already reported');
  });

  it('does not repeat the lines of a repeating watch', async () => {
    const { watchLog, path, agent } = await createLogFixture('DONE 1\n');
    const { flow_id } = await watchLog({ repeat: 'yes' });
    await agent('flow.instance.end', { flow_id });
    appendFileSync(path, 'DONE 2\n');
    expect((await watchLog({ repeat: 'yes' })).last_item.body).toBe('DONE 2');
  });
});

describe('from', () => {
  it('start counts old text, each time', async () => {
    const { watchLog } = await createLogFixture('DONE\nERROR\n', DAY);
    for (const incarnation of [1, 2]) {
      const { last_item } = await watchLog({ from: 'start' });
      expect(last_item).toMatchObject({ outcome: 'met', incarnation, title: expect.stringContaining('1d ago') });
    }
  });

  it.each(['DONE 1\nERROR\n', 'DONE 1'])('end ignores %j, also after a touch and a restart', async (content) => {
    const { watchLog, checkLater, path, restartDaemon } = await createLogFixture('x\n'.repeat(100_000) + content);
    const watch = await watchLog({ from: 'end' });
    await restartDaemon(async () => utimesSync(path, 2e9, 2e9));
    expect((await checkLater(watch)).result).toContain('has no new line with "DONE"');
    appendFileSync(path, '\nDONE 2\n');
    expect((await checkLater(watch)).last_item).toMatchObject({ outcome: 'met', body: 'DONE 2' });
  });

  it('end does not treat the rest of an unterminated line as a line', async () => {
    const { watchLog, checkLater, path } = await createLogFixture('not ');
    const watch = await watchLog({ from: 'end', until: 'matches', text: '^DONE' });
    appendFileSync(path, 'DONE\nDONE 2\n');
    expect((await checkLater(watch)).last_item.body).toBe('DONE 2');
  });

  // Only on Linux can the first watch read the file without changing its atime.
  it.runIf(process.platform === 'linux')(
    'end finds a rewrite with the same content ambiguous, for each of two watches',
    async () => {
      const { watchLog, checkLater, path, restartDaemon } = await createLogFixture('DONE\n');
      const watches = [await watchLog({ from: 'end' }), await watchLog({ from: 'end', fail_text: '' })];
      await restartDaemon(async () => writeFileSync(path, 'DONE\n'));
      for (const watch of watches) expect((await checkLater(watch)).last_item.data.ambiguous).toBe(true);
    },
  );
});

describe('a log of heed exec with dropped output', () => {
  const LOG_NAME = 'dev.run_0123456789ab.log';

  it('is ambiguous where it has lines from before the rotation', async () => {
    const { writeNow, watchFile, checkLater } = await createFileFixture();
    writeNow(LOG_NAME, 'DONE\n[…]\nlater\n');
    expectAmbiguous(await checkLater(await watchFile(LOG_NAME, { text: 'DONE' })), 'before a rotation');
  });

  it('does not make ignored lines look new', async () => {
    const { writeNow, watchFile, checkLater } = await createFileFixture();
    const path = writeNow(LOG_NAME, 'DONE\n');
    const watch = await watchFile(LOG_NAME, { text: 'DONE', from: 'end' });
    renameSync(writeTestFile(`${path}.new`, 'DONE\n[…]\nlater\n'), path);
    expect((await checkLater(watch)).last_item).toMatchObject({
      outcome: 'failed',
      title: expect.stringContaining('was dropped'),
    });
  });

  it.each(['[…]', '[↻]'])('is met from the end, when %s precedes the watch', async (marker) => {
    const { writeNow, watchFile, checkLater } = await createFileFixture();
    const path = writeNow(LOG_NAME, `${marker}\n`);
    const watch = await watchFile(LOG_NAME, { ...DONE_UNLESS_ERROR, from: 'end' });
    appendFileSync(path, 'DONE\n');
    expect((await checkLater(watch)).last_item.outcome).toBe('met');
  });
});

it('resumes a repeating watch from the cursor that 0.1.0 stored', async () => {
  const { watchLog, checkLater, path, restartDaemon, executeSql } = await createLogFixture('DONE 1\n', DAY);
  const watch = await watchLog({ repeat: 'yes', from: 'end' });
  await restartDaemon(async () => {
    const [{ entries }] = await executeSql('select entries from kv');
    const [{ cursor }] = JSON.parse(new Map(JSON.parse(entries)).get('state')).positions;
    const state = JSON.stringify({ cursor: { ...cursor, file_id: undefined }, toldAt: 0 });
    await executeSql(`update kv set entries = '${JSON.stringify([['state', state]])}'`);
    appendFileSync(path, 'DONE 2\n');
  });
  expect((await checkLater(watch)).last_item).toMatchObject({ body: 'DONE 2', data: { count: 1 } });
});
