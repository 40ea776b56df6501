import { isDeepStrictEqual } from 'node:util';
import type { JSONPath } from 'jsonc-parser';
import { getValueAtPath, isRecord, type Json } from '../../core/json.ts';
import {
  listJsonComments,
  getJsonSource,
  getJsonValue,
  removeJsonValue,
  setJsonSource,
  setJsonValue,
} from './edit-json.ts';
import type { ConfigEntry } from '../harness.ts';

const HEED_HOOK_PATTERN = /\/bin\/heed['"]? hook /;

function getArray(text: string, path: JSONPath): unknown[] {
  const list = getJsonValue(text, path) ?? [];
  if (!Array.isArray(list)) throw new Error(`${path.join('.')} is not an array`);
  return list;
}

export const isManagedHook = (hook: unknown): boolean =>
  isRecord(hook) && HEED_HOOK_PATTERN.test(String(hook['command']));

/** Returns the paths of Heed's elements in the array at `path`. A hook group may also contain a user's hook. */
function listManagedElementPaths(text: string, path: JSONPath, element: Json): JSONPath[] {
  const isManaged = typeof element === 'string' ? (entry: unknown) => entry === element : isManagedHook;
  return getArray(text, path).flatMap((entry, index) => {
    const group: unknown[] = isRecord(entry) && Array.isArray(entry['hooks']) ? entry['hooks'] : [entry];
    return group.flatMap((hook, hookIndex) => {
      if (!isManaged(hook)) return [];
      return [group.length === 1 ? [...path, index] : [...path, index, 'hooks', hookIndex]];
    });
  });
}

/** Removes Heed's elements from the array at `path`, except for the first `retainedCount`. */
function removeManagedElements(original: string, path: JSONPath, element: Json, retainedCount = 0): string {
  let text = original;
  for (;;) {
    const elementPath = listManagedElementPaths(text, path, element)[retainedCount];
    if (!elementPath) return text;
    text = removeJsonValue(text, elementPath);
  }
}

/** Whether `existing` has a key that `managed` lacks, at any depth. */
const hasExtraKey = (existing: unknown, managed: unknown): boolean =>
  isRecord(existing) &&
  isRecord(managed) &&
  Object.entries(existing).some(([key, value]) => !(key in managed) || hasExtraKey(value, managed[key]));

/** Returns the source text of Heed's server entry if the user has customized it, as with an `env` or a comment. */
export function findCustomizedServerSource(text: string, entries: ConfigEntry[]): string | undefined {
  const entry = entries.find((candidate) => 'server' in candidate);
  const existing = entry && getJsonValue(text, entry.path);
  if (!entry || !isRecord(existing)) return undefined;
  const source = getJsonSource(text, entry.path);
  return hasExtraKey(existing, entry.server) || listJsonComments(source).length > 0 ? source : undefined;
}

/** Whether `entry` is a string, such as a permission rule, that `text` has in its array. */
const hasStringElement = (text: string, entry: ConfigEntry): boolean =>
  'element' in entry && typeof entry.element === 'string' && getArray(text, entry.path).includes(entry.element);

/** Whether `text` has no comment, and no value but the defaults of `entries`. */
export function hasOnlyDefaults(text: string, entries: ConfigEntry[]): boolean {
  let remainingText = text;
  for (const entry of entries)
    if ('defaultValue' in entry && isDeepStrictEqual(getJsonValue(remainingText, entry.path), entry.defaultValue))
      remainingText = removeJsonValue(remainingText, entry.path);
  return /^\s*\{\s*\}\s*$/.test(remainingText);
}

/** Retains the rules and the server entry that were already in `userText`, the file's content before Heed's first edit. */
export function removeConfigEntries(original: string, entries: ConfigEntry[], userText = '{}'): string {
  let text = original;
  for (const entry of entries) {
    if ('element' in entry && !hasStringElement(userText, entry))
      text = removeManagedElements(text, entry.path, entry.element);
    if (!('server' in entry) || getJsonValue(text, entry.path) === undefined) continue;
    // Replacing the entry with null first drops its comments, which are saved with the user's additions.
    text =
      getJsonValue(userText, entry.path) === undefined
        ? removeJsonValue(setJsonSource(text, entry.path, 'null'), entry.path)
        : setJsonSource(text, entry.path, getJsonSource(userText, entry.path));
  }
  return text;
}

const setJsonValueIfChanged = (text: string, path: JSONPath, value: Json): string =>
  isDeepStrictEqual(getJsonValue(text, path), value) ? text : setJsonValue(text, path, value);

/** Sets only the keys of `value`, at any depth, so that keys added by the user are preserved. */
function mergeJsonValue(original: string, path: JSONPath, value: Json): string {
  if (!isRecord(value) || !isRecord(getJsonValue(original, path))) return setJsonValueIfChanged(original, path, value);
  let text = original;
  for (const [key, child] of Object.entries(value)) text = mergeJsonValue(text, [...path, key], child);
  return text;
}

/**
 * Makes `elements` Heed's only elements in the array at `path`. Those that exist keep their indexes, because Codex
 * records its trust in a hook, whether Heed's or the user's, under the hook's index.
 */
function mergeElements(original: string, path: JSONPath, elements: Json[]): string {
  let text = original;
  for (const [index, element] of elements.entries()) {
    text = removeManagedElements(text, path, element, elements.length);
    const elementPath = listManagedElementPaths(text, path, element)[index] ?? [...path, getArray(text, path).length];
    const isInSharedGroup = elementPath.length > path.length + 1;
    const hook = isInSharedGroup ? (getValueAtPath(element, ['hooks', 0]) as Json | undefined) : undefined;
    text = setJsonValueIfChanged(text, elementPath, hook ?? element);
  }
  return text;
}

/** Lists the elements of `entries` that `listManagedElementPaths` cannot distinguish from `element`. */
function listSiblingElements(entries: ConfigEntry[], path: JSONPath, element: Json): Json[] {
  if (typeof element === 'string') return [element];
  return entries.flatMap((entry) => ('element' in entry && isDeepStrictEqual(entry.path, path) ? [entry.element] : []));
}

/** `userAdditions` is the result of `findCustomizedServerSource` at the last disconnect. */
export function mergeConfigEntries(original: string, entries: ConfigEntry[], userAdditions?: string): string {
  let text = original;
  for (const entry of entries) {
    const { path } = entry;
    if ('element' in entry) {
      text = mergeElements(text, path, listSiblingElements(entries, path, entry.element));
    } else if ('server' in entry) {
      // Merging would give the entry both a URL and a command.
      if (getJsonValue(text, [...path, 'url']) !== undefined)
        throw new Error(`${path.join('.')} is an HTTP server, so remove or rename that entry`);
      if (userAdditions && !isRecord(getJsonValue(text, path))) text = setJsonSource(text, path, userAdditions);
      text = mergeJsonValue(text, path, entry.server);
    } else if (getJsonValue(text, path) === undefined) {
      text = setJsonValue(text, path, entry.defaultValue);
    }
  }
  return text;
}
