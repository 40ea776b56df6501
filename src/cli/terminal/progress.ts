import { SECOND } from '../../core/duration.ts';

/** Measured from process start, so that a fast command shows no progress and a slow command shows every stage. */
const INITIAL_DELAY_MS = 300;
const REDRAW_INTERVAL_MS = 100;
const CLEAR_LINE = '\r\x1b[K';

/** Reports that `completedCount` of `total` items are complete. */
export type ProgressCallback = (completedCount: number, total?: number) => void;

type Terminal = Pick<NodeJS.WriteStream, 'isTTY' | 'columns'> & { write(text: string): unknown };

function describeCount(completedCount: number, total: number | undefined): string {
  const countText = completedCount.toLocaleString('en');
  return total
    ? `${countText} of ${total.toLocaleString('en')} (${Math.floor((100 * completedCount) / total)}%)`
    : countText;
}

/** Shows a one-line progress indicator on `terminal` while `work` runs, and clears it on success or failure. */
export async function withProgress<T>(
  label: string,
  work: (onProgress: ProgressCallback) => Promise<T> | T,
  terminal: Terminal = process.stderr,
): Promise<T> {
  if (!terminal.isTTY || process.env['TERM'] === 'dumb') return work(() => {});
  const startedAt = performance.now();
  let count: Parameters<ProgressCallback> | undefined;
  let drawnAt: number | undefined;
  const draw = (): void => {
    const now = performance.now();
    if (now < (drawnAt === undefined ? INITIAL_DELAY_MS : drawnAt + REDRAW_INTERVAL_MS)) return;
    drawnAt = now;
    const line = `${label}: ${count ? `${describeCount(count[0], count[1])}, ` : ''}${Math.floor((now - startedAt) / SECOND)} s`;
    // `CLEAR_LINE` cannot erase a line that has wrapped.
    terminal.write(CLEAR_LINE + line.slice(0, (terminal.columns || Infinity) - 1));
  };
  // Synchronous work starves the timer, so the line is also drawn at the start and on each progress report.
  draw();
  const timer = setInterval(draw, REDRAW_INTERVAL_MS);
  try {
    return await work((...latestCount) => {
      count = latestCount;
      draw();
    });
  } finally {
    clearInterval(timer);
    if (drawnAt !== undefined) terminal.write(CLEAR_LINE);
  }
}
