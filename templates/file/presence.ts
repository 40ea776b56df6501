import { catchNotFound } from '../shared/errors.ts';
import { loadState, saveState } from '../shared/state.ts';
import { resolveWatch, reportChange } from '../shared/report.ts';
import type { Params } from './params.ts';
import { debounce, DEBOUNCE_MS, EMPTY_FILE_DEBOUNCE_MS, type DebounceState } from './debounce.ts';
import { formatPathName, describeTarget, getFileVersion, type Target } from './target.ts';

/** A file up to this size is compared by content hash, so a change of mtime alone is not reported. */
const MAX_HASHED_BYTES = 4 * 1024 * 1024;

const MISSING_FINGERPRINT = 'missing';

export async function checkMissing(target: Target): Promise<string> {
  const { path, files, isWildcard } = target;
  const exists = files.length > 0;
  // Some editors save by renaming the file and then creating a new one.
  const debounceState =
    exists || trigger.first ? null : await debounce(await loadState<DebounceState>(), MISSING_FINGERPRINT);
  await saveState(debounceState);
  if (exists || debounceState) return describeTarget(target);
  const title = isWildcard ? describeTarget(target) : `${formatPathName(path)} is gone`;
  return resolveWatch('met', { title, data: { path } });
}

async function computeFingerprint({ path, files, isWildcard }: Target): Promise<string> {
  const [file] = files;
  if (!file) return MISSING_FINGERPRINT;
  if (isWildcard) return text.hash(files.map((match) => `${match.path} ${getFileVersion(match)}`).join());
  if (file.kind === 'dir') return `folder ${await text.hash(JSON.stringify(await catchNotFound(fs.list(path))))}`;
  if (file.kind === 'file' && file.size <= MAX_HASHED_BYTES)
    return (await catchNotFound(fs.hash(path))) ?? MISSING_FINGERPRINT;
  return `${file.size} ${file.mtime_ms}`;
}

function buildChangeData({ files, isWildcard }: Target) {
  const [file] = files;
  if (isWildcard) return { count: files.length };
  return file ? { exists: true, kind: file.kind, size: file.size, mtime_ms: file.mtime_ms } : { exists: false };
}

export async function checkChanged({ path, repeat }: Params, target: Target): Promise<string> {
  const fingerprint = await computeFingerprint(target);
  const { baseline, unsettled: previousDebounceState } = (await loadState<{
    baseline: string;
    unsettled: DebounceState | null;
  }>()) ?? {
    baseline: fingerprint,
  };
  const intervalMs = target.files.some((file) => file.size === 0) ? EMPTY_FILE_DEBOUNCE_MS : DEBOUNCE_MS;
  const debounceState =
    fingerprint === baseline ? null : await debounce(previousDebounceState, fingerprint, intervalMs);
  if (fingerprint === baseline || debounceState) {
    await saveState({ baseline, unsettled: debounceState });
    return describeTarget(target);
  }
  const change =
    fingerprint === MISSING_FINGERPRINT ? 'removed' : baseline === MISSING_FINGERPRINT ? 'created' : 'changed';
  const title = await reportChange(repeat, {
    title: `${formatPathName(path)} was ${change}`,
    data: { path, change, ...buildChangeData(target) },
    // One key per kind of change, so that an edit does not hide an unread creation or removal.
    replaceKey: change,
  });
  await saveState({ baseline: fingerprint, unsettled: null });
  return title;
}
