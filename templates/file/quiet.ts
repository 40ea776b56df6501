import { DAY, parseDuration } from '../../src/core/duration.ts';
import { failWatch, resolveWatch } from '../shared/report.ts';
import { loadState, saveState } from '../shared/state.ts';
import { REWRITE_TIMEOUT_MS } from './ambiguity.ts';
import { describeTime, MAX_RECENT_AGE_MS } from './file-age.ts';
import type { Params } from './params.ts';
import { formatPathName, describeTarget, getFileVersion, type Target } from './target.ts';

interface State {
  fingerprint: string;
  /** When the quiet period started, in Unix milliseconds. */
  since: number;
  /** The period started with the watch, because the last write may be from an earlier run. */
  isLeftover?: boolean;
}

function getInitialPeriod({ from }: Params, lastWriteTime: number, quietMs: number): Omit<State, 'fingerprint'> {
  const currentTime = Date.now();
  if (from !== 'auto') return { since: from === 'start' ? lastWriteTime : currentTime };
  if (currentTime - lastWriteTime > Math.max(quietMs, MAX_RECENT_AGE_MS))
    return { since: currentTime, isLeftover: true };
  return { since: Math.max(lastWriteTime, currentTime + REWRITE_TIMEOUT_MS - quietMs) };
}

export async function checkQuiet(params: Params, target: Target): Promise<string> {
  const { path, quiet_for } = params;
  const name = formatPathName(path);
  // The first check validated `quiet_for`.
  const quietMs = parseDuration(quiet_for) ?? Infinity;
  const files = target.files.filter((file) => file.kind === 'file');
  // A write to a file does not change its directory, which would therefore look quiet.
  if (!target.isWildcard && files.length < target.files.length)
    return failWatch(`${name} is not a regular file. For the files in a directory, watch DIRECTORY/*`);

  const currentTime = Date.now();
  const fingerprint = await text.hash(files.map(getFileVersion).join());
  const lastWriteTime = Math.max(0, ...files.map((file) => file.mtime_ms));
  const previous = trigger.first
    ? { fingerprint, ...getInitialPeriod(params, lastWriteTime, quietMs) }
    : await loadState<State>();
  const state: State = previous?.fingerprint === fingerprint ? previous : { fingerprint, since: currentTime };
  state.since = Math.min(state.since, currentTime);
  await saveState(state);
  if (files.length === 0) return describeTarget({ ...target, files });

  const lastWrite = `last written ${describeTime(lastWriteTime)}`;
  const remainingMs = state.since + quietMs - currentTime;
  if (remainingMs <= 0)
    return resolveWatch('met', {
      title: `${name} has been quiet for ${quiet_for} (${lastWrite})`,
      data: { path, mtime_ms: lastWriteTime },
    });
  await again(Math.min(remainingMs, DAY));
  const leftoverHint = `, perhaps by an earlier run, so the ${quiet_for} began when the watch was set; --from start counts from the last write`;
  return `${name} was ${lastWrite}${state.isLeftover ? leftoverHint : ''}`;
}
