import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Bundle } from '../../contract/procedure.ts';
import { createReadRefusal } from '../../contract/read-refusal.ts';
import { sha256 } from '../../core/digest.ts';
import { getErrorMessage, isFileNotFoundError, skipIfFileMissing } from '../../core/errors.ts';
import { readTextFile } from '../../core/files.ts';
import type { Json } from '../../core/json.ts';
import { formatStamp, isRacy, lstatIfExists } from '../../fs/file-stamp.ts';
import { serializeBundle } from './bundle.ts';
import { normalizeForComparison } from './projection/checksum-marker.ts';

export const MAX_BUNDLE_FILE_BYTES = 4 * 1024 * 1024;

export interface BundleSource {
  name: string;
  text: string;
}

export function readBundleText(path: string): string {
  try {
    return readTextFile(path, MAX_BUNDLE_FILE_BYTES);
  } catch (error) {
    throw createReadRefusal(error, isFileNotFoundError(error) ? `${path} does not exist` : getErrorMessage(error));
  }
}

export const isBundleFileName = (name: string): boolean => /^[^.].*\.(json|ya?ml)$/i.test(name);

/** Reads the bundle files in `directory`. Skips symlinks, because a repository's symlink can target any path. */
export function readBundleSources(directory: string): BundleSource[] {
  const entries = skipIfFileMissing(() => readdirSync(directory, { withFileTypes: true })) ?? [];
  const names = entries.filter((entry) => entry.isFile() && isBundleFileName(entry.name)).map((entry) => entry.name);
  return names.toSorted().map((name) => ({ name, text: readBundleText(join(directory, name)) }));
}

/**
 * Changes when any file in `directory` does, and reads none of them. Undefined if the directory is missing, or was
 * written too recently to guarantee that.
 */
export function fingerprintDirectory(directory: string): string | undefined {
  const names = skipIfFileMissing(() => readdirSync(directory));
  if (!names) return undefined;
  const readAt = Date.now();
  let stamps = '';
  for (const name of names) {
    const stats = lstatIfExists(`${directory}/${name}`);
    if (!stats || isRacy(stats.ctimeMs, readAt)) return undefined;
    stamps += `${name}\0${formatStamp(stats)}\0`;
  }
  return sha256(stamps);
}

/** Equals the stored `digest` if `text` is an export, regardless of how it has been formatted. */
export function hashBundleText(text: string): string {
  try {
    return sha256(serializeBundle(JSON.parse(text) as Bundle));
  } catch {
    return sha256(text);
  }
}

/** Tries `JSON.parse` first, because most files are JSON exports and the YAML parser is slower. */
export async function parseBundleSource({ name, text }: BundleSource): Promise<Json> {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return (await import('./bundle-file.ts')).parseBundleFile(text, name).document as Json;
  }
}

/** Lists deleted procedures and deprecated versions, so that a teammate's daemon does not export them again. */
export const RETIRED_FILE = 'retired.txt';

export function readRetiredEntries(directory: string): string[] {
  const path = join(directory, RETIRED_FILE);
  return skipIfFileMissing(() => lstatSync(path))?.isFile()
    ? (normalizeForComparison(readBundleText(path)).match(/^flow_\w{1,64}( [\d.]{5,30})?$/gm) ?? [])
    : [];
}
