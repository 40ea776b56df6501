import { appendFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { writeTestFile, createTempDirectory } from '../../test/support/files.ts';
import { withOpenFile } from '../fs/file-chunks.ts';
import { searchLines } from './line-search.ts';

async function searchFile(path, cursor, all = false) {
  const scanned = { characters: 0, maxLength: 0 };
  const matcher = (text) => {
    scanned.characters += text.length;
    scanned.maxLength = Math.max(scanned.maxLength, text.length);
    return text.includes('NEEDLE');
  };
  const scope = { runStep: (work) => work() };
  return {
    ...(await withOpenFile(path, (fd, stats) => searchLines(scope, fd, stats, { matchers: [matcher], cursor, all }))),
    ...scanned,
  };
}

it('searches a gigabyte with no line break in small chunks, and then only what is appended', async () => {
  const path = writeTestFile(join(createTempDirectory(), 'huge.log'));
  truncateSync(path, 2 ** 30);
  const first = await searchFile(path, null);
  expect(first.count).toBe(0);
  expect(first.characters).toBeGreaterThanOrEqual(2 ** 30);
  expect(first.maxLength).toBeLessThan(2 ** 20);
  appendFileSync(path, '\nthe NEEDLE\n');
  const second = await searchFile(path, first.cursor);
  expect(second.matches).toEqual([{ pattern: 0, line: 'the NEEDLE', partial: false }]);
  expect(second.characters).toBeLessThan(2 ** 20);
});

it('finds text that spans a chunk boundary or two appends', async () => {
  const path = join(createTempDirectory(), 'log');
  const splitArbitrary = fc.record({
    chunks: fc.integer({ min: 0, max: 2 }),
    shift: fc.integer({ min: -8, max: 8 }),
    cut: fc.integer({ min: 0, max: 5 }),
    filler: fc.constantFrom('x', 'line\n', 'é'),
  });
  await fc.assert(
    fc.asyncProperty(splitArbitrary, async ({ chunks, shift, cut, filler }) => {
      writeTestFile(path, Buffer.alloc(Math.max(chunks * 256 * 1024 + shift, 0), filler));
      appendFileSync(path, 'NEEDLE'.slice(0, cut));
      const before = await searchFile(path, null);
      appendFileSync(path, 'NEEDLE'.slice(cut));
      expect(before.count).toBe(0);
      expect((await searchFile(path, before.cursor)).count).toBe(1);
      expect((await searchFile(path, null)).count).toBe(1);
    }),
    { seed: 7, numRuns: 150 },
  );
});

it('counts each matching line once across searches', async () => {
  const path = writeTestFile(join(createTempDirectory(), 'log'), 'NEEDLE\n'.repeat(50_000));
  const first = await searchFile(path, null, true);
  appendFileSync(path, 'hay\nNEEDLE again\n');
  const second = await searchFile(path, first.cursor, true);
  expect(first.count).toBe(50_000);
  expect(first.matches).toHaveLength(20);
  expect(second.count).toBe(1);
});
