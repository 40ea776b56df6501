import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { withProgress, type ProgressCallback } from './progress.ts';

beforeEach(() => {
  vi.useFakeTimers();
  vi.stubEnv('TERM', 'xterm');
});
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

/** Returns each successive text of the progress line. */
async function captureLines(
  work: (onProgress: ProgressCallback) => void,
  { isTTY = true, columns = 80 } = {},
): Promise<string[]> {
  const lines: string[] = [];
  const terminal = { isTTY, columns, write: (text: string) => lines.push(text.replace('\r\x1b[K', '')) };
  await withProgress('Copying rows', work, terminal).catch(() => lines.push('failed'));
  return lines;
}

function runSlowWork(onProgress: ProgressCallback): void {
  onProgress(1000, 4000);
  vi.advanceTimersByTime(2000);
}

it('shows the progress of slow work, then clears the line', async () => {
  expect((await captureLines(runSlowWork)).slice(-2)).toEqual(['Copying rows: 1,000 of 4,000 (25%), 2 s', '']);
  expect(vi.getTimerCount()).toBe(0);
});

it('clears the line before a failure is reported', async () => {
  const lines = await captureLines((onProgress) => {
    runSlowWork(onProgress);
    throw new Error('the disk is full');
  });
  expect(lines.slice(-2)).toEqual(['', 'failed']);
});

it('truncates the line to the terminal width', async () => {
  expect(await captureLines(runSlowWork, { columns: 8 })).toContain('Copying');
});

it('writes nothing for fast work', async () => {
  expect(await captureLines((onProgress) => onProgress(1, 1))).toEqual([]);
});

it('writes nothing to a pipe', async () => {
  expect(await captureLines(runSlowWork, { isTTY: false })).toEqual([]);
});
