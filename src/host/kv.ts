import type { KvEntries } from '../contract/journal.ts';
import { json, text } from '../contract/fields.ts';
import { fromJson, toJson, type Json, type JsonText } from '../core/json.ts';
import { CallError } from './call-error.ts';
import { defineInlineCall, type HostCalls } from './host-call.ts';

const MAX_KEY_BYTES = 256;
const MAX_VALUE_BYTES = 64 * 1024;
const MAX_TOTAL_BYTES = 1024 * 1024;

export const EMPTY_KV_ENTRIES: KvEntries = toJson([]);

const getEntryBytes = (key: string, value: string | undefined): number =>
  value === undefined ? 0 : Buffer.byteLength(key) + Buffer.byteLength(value);

/** One watch's stored values, held in memory during a check. */
export class KvState {
  #storedEntries: KvEntries;
  readonly #entries: Map<string, JsonText<Json>>;
  #totalBytes = 0;
  #isModified = false;

  constructor(stored: KvEntries) {
    this.#storedEntries = stored;
    this.#entries = new Map(fromJson(stored));
    for (const [key, value] of this.#entries) this.#totalBytes += getEntryBytes(key, value);
  }

  get(key: string): Json {
    const value = this.#entries.get(key);
    return value === undefined ? null : fromJson(value);
  }

  /** An undefined `value` deletes the key. */
  set(key: string, value: JsonText<Json> | undefined): true {
    if (Buffer.byteLength(value ?? '') > MAX_VALUE_BYTES)
      throw new CallError('kv_limit', 'a value may be at most 64 KiB');
    const totalBytes = this.#totalBytes - getEntryBytes(key, this.#entries.get(key)) + getEntryBytes(key, value);
    if (totalBytes > MAX_TOTAL_BYTES) throw new CallError('kv_limit', 'a watch may store at most 1 MiB');
    if (value === undefined) this.#entries.delete(key);
    else this.#entries.set(key, value);
    this.#totalBytes = totalBytes;
    this.#isModified = true;
    return true;
  }

  /** Returns the entries to store, or undefined if they equal the stored entries. */
  takeChanges(): KvEntries | undefined {
    const entries = this.#isModified ? toJson([...this.#entries]) : this.#storedEntries;
    if (entries === this.#storedEntries) return undefined;
    this.#storedEntries = entries;
    return entries;
  }
}

function validateKey(key: string): string {
  if (Buffer.byteLength(key) > MAX_KEY_BYTES) throw new CallError('kv_limit', 'a key may be at most 256 bytes');
  return key;
}

export const kvCalls: HostCalls = {
  'kv.get': defineInlineCall(
    'local',
    { key: text },
    ({ kv }, { key }) =>
      () =>
        kv.get(validateKey(key)),
  ),
  'kv.set': defineInlineCall(
    'local',
    { key: text, value: json },
    ({ kv }, { key, value }) =>
      () =>
        kv.set(validateKey(key), toJson(value ?? null)),
  ),
  'kv.delete': defineInlineCall(
    'local',
    { key: text },
    ({ kv }, { key }) =>
      () =>
        kv.set(validateKey(key), undefined),
  ),
};
