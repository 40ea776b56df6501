import { appendFileSync, mkdirSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { describe, expect, it } from 'vitest';
import { DAY, MINUTE } from '../../src/core/duration.ts';
import { createFileFixture } from '../../test/support/file-watches.ts';

describe('exists', () => {
  it.each(['app.tgz', '*.tgz'])('waits for as long as %s grows', async (name) => {
    const { writeNow, watchFile, checkAfter } = await createFileFixture();
    const watch = await watchFile(name, { settle_ms: MINUTE });
    for (let size = 1; size <= 12; size++) {
      writeNow('app.tgz', 'x'.repeat(size));
      expect((await checkAfter(watch, MINUTE / 2)).result).toContain(`${name} is being written`);
    }
    expect((await checkAfter(watch, MINUTE)).last_item.outcome).toBe('met');
  });

  it.each([
    ['a heartbeat file', 10, 'ended'],
    ['a preallocated file', 100_000, 'enabled'],
  ])('distinguishes the writes that keep the size of %s', async (_description, size, expectedState) => {
    const { writeNow, watchFile, checkAfter, advanceClock, clock } = await createFileFixture();
    const path = writeNow('out', 'x'.repeat(size));
    const watch = await watchFile('out', { settle_ms: 2 * MINUTE });
    await advanceClock(1.5 * MINUTE);
    utimesSync(path, new Date(clock.now()), new Date(clock.now()));
    expect((await checkAfter(watch, MINUTE)).state).toBe(expectedState);
  });

  it('is met at once for a marker, and for an old file, whose age it gives', async () => {
    const { writeNow, watchFile, advanceClock } = await createFileFixture();
    writeNow('flag', '');
    expect((await watchFile('flag', { settle_ms: 0 })).last_item.title).toBe('flag exists');
    await advanceClock(DAY);
    expect((await watchFile('flag')).last_item.title).toBe('flag exists (last written 1d ago)');
    expect((await watchFile('flag', { from: 'end' })).result).toContain('waiting for a new or rewritten file');
  });
});

describe('quiet', () => {
  it.each(['log', 'l*'])('restarts the period of %s at each write, also during downtime', async (name) => {
    const { writeNow, watchFile, checkAfter, restartDaemon } = await createFileFixture();
    const watch = await watchFile(name, { until: 'quiet', quiet_for: '60s' });
    expect((await checkAfter(watch, DAY)).state).toBe('enabled');
    const path = writeNow('log', 'a');
    expect((await checkAfter(watch, 40_000)).state).toBe('enabled');
    await restartDaemon(async () => appendFileSync(path, 'b'));
    expect((await checkAfter(watch, 40_000)).state).toBe('enabled');
    expect((await checkAfter(watch, 40_000)).last_item.title).toContain('has been quiet for 60s');
  });

  it.each([
    ['auto', 2 * MINUTE, 3 * MINUTE],
    ['auto', DAY, 5 * MINUTE],
    ['end', 2 * MINUTE, 5 * MINUTE],
    ['start', 2 * MINUTE, 3 * MINUTE],
  ])('with from=%s and a write %i ms ago, is met after %i ms', async (from, ageMs, expectedDelayMs) => {
    const { writeNow, watchFile, checkAfter, advanceClock } = await createFileFixture();
    writeNow('log', 'a');
    await advanceClock(ageMs);
    const watch = await watchFile('log', { quiet_for: '5m', from });
    expect((await checkAfter(watch, expectedDelayMs - MINUTE / 2)).state).toBe('enabled');
    expect((await checkAfter(watch, MINUTE)).last_item.outcome).toBe('met');
  });

  it('gives a writer that starts with the watch time to write', async () => {
    const { writeNow, watchFile, checkLater, advanceClock } = await createFileFixture();
    writeNow('log', 'a');
    await advanceClock(6 * MINUTE);
    const watch = await watchFile('log', { quiet_for: '5m' });
    expect(watch.state).toBe('enabled');
    expect((await checkLater(watch)).last_item.outcome).toBe('met');
  });

  it('fails for a directory', async () => {
    const { watchFile, getPath } = await createFileFixture();
    mkdirSync(getPath('out'));
    expect((await watchFile('out', { quiet_for: '1s' })).last_item.title).toContain('watch DIRECTORY/*');
  });
});

describe('rotation by rename', () => {
  it.each([
    ['DONE', 'met'],
    ['ERROR', 'failed'],
  ])('finds %s that was written just before it, during downtime', async (text, outcome) => {
    const { writeNow, watchFile, checkAfter, restartDaemon } = await createFileFixture();
    const path = writeNow('log', 'starting\n');
    const watch = await watchFile('log', { text: 'DONE', fail_text: 'ERROR' });
    await restartDaemon(async () => {
      appendFileSync(path, `${text} 1\n`);
      renameSync(path, `${path}.1`);
      writeFileSync(path, 'DONE 2\n');
    });
    expect((await checkAfter(watch)).last_item).toMatchObject({
      outcome,
      body: `${text} 1`,
      data: { path: `${path}.1` },
    });
  });

  it('is woken by a write through the old descriptor, after two rotations', async () => {
    const { writeNow, watchFile, checkAfter, getPath, takeNextItem } = await createFileFixture();
    const path = writeNow('log', 'DONE old\n');
    await using descriptor = await open(path, 'a');
    const watch = await watchFile('log', { text: 'DONE', from: 'end' });
    renameSync(path, getPath('log.1'));
    writeNow('log', '');
    await checkAfter(watch);
    renameSync(getPath('log.1'), getPath('log.2'));
    renameSync(path, getPath('log.1'));
    writeNow('log.unrelated', 'DONE unrelated\n');
    expect((await checkAfter(watch)).state).toBe('enabled');
    await descriptor.write('DONE new\n');
    expect((await takeNextItem()).body).toBe('DONE new');
  });

  it('does not let a custom template read beside its path', async () => {
    const { writeNow, runScript, root } = await createFileFixture();
    const { result } = await runScript(
      `const cursor = await fs.seekEnd(params.path);
       return fs.search(params.path, [{ text: 'x' }], { cursor, formerName: 'log' }).catch((error) => error.data.code);`,
      { fs: { read: ['$params.path'] }, params: { path: { type: 'path', under: [root] } } },
      { path: writeNow('log', 'x') },
    );
    expect(result).toBe('denied');
  });
});

describe('text', () => {
  it.each([
    ['^a', 'enabled'],
    ['a$', 'enabled'],
    ['^a+$', 'enabled'],
    ['\\ba', 'enabled'],
    ['^Ba', 'ended'],
    ['aZ$', 'ended'],
    ['\\QaZ', 'ended'],
  ])('anchors %s at the ends of a 3 MiB line', async (text, expectedState) => {
    const { writeNow, watchFile } = await createFileFixture();
    writeNow('log', `B${'a'.repeat(3 * 1024 * 1024)}Z\n`);
    expect((await watchFile('log', { until: 'matches', text, from: 'start' })).state).toBe(expectedState);
  });

  it.each([
    ['UTF-16LE', Buffer.from('all DONE\n', 'utf16le')],
    ['UTF-16BE', Buffer.from('Сборка завершена: DONE\n', 'utf16le').swap16()],
    [
      'UTF-8 and then UTF-16',
      Buffer.concat([Buffer.from('start\n'.repeat(200)), Buffer.from('DONE\n'.repeat(5), 'utf16le')]),
    ],
  ])('fails for %s without a byte-order mark', async (_description, content) => {
    const { writeNow, watchFile, checkAfter } = await createFileFixture();
    const watch = await watchFile('log', { text: 'DONE' });
    writeNow('log', content);
    expect(await checkAfter(watch)).toMatchObject({
      result: expect.stringContaining('log is not UTF-8 text'),
      last_item: { outcome: 'failed' },
    });
  });

  it('waits in a log that starts with NUL bytes, as after copytruncate', async () => {
    const { writeNow, watchFile } = await createFileFixture();
    writeNow('log', `${'\0'.repeat(301)}starting\n`);
    expect((await watchFile('log', { text: 'DONE' })).state).toBe('enabled');
  });

  it('until=lacks fails for Latin-1 that may hold the text', async () => {
    const { writeNow, watchFile } = await createFileFixture();
    writeNow('log', Buffer.from('échec\n', 'latin1'));
    expect((await watchFile('log', { until: 'lacks', text: 'échec' })).last_item.outcome).toBe('failed');
  });

  it.each([
    [{ text: 'terminé' }, 'terminé\n'],
    [{ text: 'DONE', fail_text: 'échec' }, 'échec\nDONE\n'],
  ])('fails for %j in Latin-1', async (params, content) => {
    const { writeNow, watchFile, checkAfter } = await createFileFixture();
    const watch = await watchFile('log', params);
    writeNow('log', Buffer.from(content, 'latin1'));
    expect((await checkAfter(watch)).last_item).toMatchObject({
      outcome: 'failed',
      title: expect.stringContaining('not UTF-8 text'),
    });
  });

  it('says in each reading that non-ASCII text is not found in Latin-1', async () => {
    const { writeNow, watchFile, checkAfter } = await createFileFixture();
    const path = writeNow('log', Buffer.from('démarrage\n', 'latin1'));
    const watch = await watchFile('log', { until: 'matches', text: 'terminé$' });
    expect(watch.result).toContain('only ASCII text is found');
    appendFileSync(path, 'more\n');
    expect((await checkAfter(watch)).result).toContain('only ASCII text is found');
  });

  it('until=lacks waits for the output of a command that emptied the file', async () => {
    const { writeNow, watchFile, checkAfter, checkLater } = await createFileFixture();
    writeNow('status', '');
    const watch = await watchFile('status', { until: 'lacks', text: 'BUSY' });
    expect((await checkAfter(watch, 1000)).state).toBe('enabled');
    writeNow('status', 'BUSY\n');
    expect((await checkLater(watch)).state).toBe('enabled');
    writeNow('status', '');
    expect((await checkLater(watch)).last_item.title).toContain('does not contain "BUSY" (it is empty)');
  });

  it.each([
    ['a pause', 'exit 1', 200],
    ['a full output buffer', '\nexit 1'.padStart(4096, 'x'), DAY],
  ])('waits for the rest of a line after %s', async (_description, content, delayMs) => {
    const { writeNow, watchFile, checkAfter, checkLater } = await createFileFixture();
    const path = writeNow('log', content);
    const watch = await watchFile('log', { until: 'matches', text: 'exit 1$', from: 'start' });
    expect((await checkAfter(watch, delayMs)).result).toContain('Waiting for the rest of that line');
    appendFileSync(path, '27\n');
    expect((await checkLater(watch)).state).toBe('enabled');
  });

  it('does not deny in its reading the lines that a repeating watch reported', async () => {
    const { writeNow, watchFile, checkAfter } = await createFileFixture();
    writeNow('log', 'DONE\n');
    const watch = await watchFile('log', { text: 'DONE', repeat: 'yes' });
    expect((await checkAfter(watch)).result).toContain('has no new line with');
  });

  it('until=lacks fails for a failure text after the text', async () => {
    const { writeNow, watchFile, checkAfter } = await createFileFixture();
    const path = writeNow('log', 'PENDING\n');
    const watch = await watchFile('log', { until: 'lacks', text: 'PENDING', fail_text: 'ERROR' });
    appendFileSync(path, 'ERROR\n');
    expect((await checkAfter(watch)).last_item).toMatchObject({ outcome: 'failed', body: 'ERROR' });
  });

  it.each(['no', 'yes'])('fails for any one failure text (repeat: %s)', async (repeat) => {
    const { writeNow, watchFile, checkAfter } = await createFileFixture();
    const watch = await watchFile('log', { text: 'DONE', fail_text: 'ERROR\nFAILED', repeat });
    writeNow('log', '1 FAILED\nDONE\n');
    expect((await checkAfter(watch)).last_item.title).toBe('log has the failure text "FAILED"');
  });

  it('says that a failure text with | is literal', async () => {
    const { watchFile } = await createFileFixture();
    const { result } = await watchFile('log', { text: 'DONE', fail_text: 'ERROR|FAILED' });
    expect(result).toContain('"ERROR|FAILED" is literal: repeat --fail-text');
  });
});
