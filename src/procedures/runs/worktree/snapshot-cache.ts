import { sha256 } from '../../../core/digest.ts';
import { BUILD } from '../../../core/installation.ts';
import { toJson } from '../../../core/json.ts';

/** The whole cache is read with the run's row. */
const MAX_ENTRY_LENGTH = 1024 * 1024;

/** What a cached value was computed from. */
interface CacheKey<T> {
  /** Digests of file stamps. If one is undefined, the cache is bypassed. */
  digests: (string | undefined)[];
  args?: unknown;
  /** Called with a computed value. False keeps it out of the cache. */
  canStore?(value: T): Promise<boolean>;
}

type PartName = 'head' | 'headWithRemote' | 'base' | 'treeHash' | 'change';

/**
 * The last value of each part of a run's snapshot, with a hash of its inputs. It is stored with the run, so it survives
 * a restart, and is deleted when the run ends.
 */
export class SnapshotCache {
  readonly #entries: Partial<Record<PartName, { keyHash: string; value: unknown }>>;
  #text: string | null;

  constructor(text: string | null = null) {
    this.#text = text;
    this.#entries = JSON.parse(text ?? '{}') as object;
  }

  /** The value for `runs.snapshot_cache`. */
  get text(): string | null {
    return this.#text;
  }

  async getOrCompute<T>(name: PartName, key: CacheKey<T>, compute: () => Promise<T>): Promise<T> {
    if (key.digests.includes(undefined)) return compute();
    // Another build may have other rules for tampering.
    const keyHash = sha256(toJson([BUILD?.id, key.digests, key.args]));
    const entry = this.#entries[name];
    if (entry?.keyHash === keyHash) return entry.value as T;
    const value = await compute();
    if ((await key.canStore?.(value)) === false) return value;
    const valueText = toJson(value);
    if (valueText.length > MAX_ENTRY_LENGTH) return value;
    // A copy, because the caller may modify `value`.
    this.#entries[name] = { keyHash, value: JSON.parse(valueText) };
    this.#text = toJson(this.#entries);
    return value;
  }
}
