/** Long enough to make collisions unlikely, and short enough for thousands of hashes to fit in one `kv` value. */
const HASH_LENGTH = 8;

/** FNV-1a, extended with a second 32-bit state. Calling `text.hash` for each of thousands of values would be too slow. */
export function computeShortHash(value: string): string {
  let [low, high] = [0x811c9dc5, 0x01000193];
  for (let index = 0; index < value.length; index++) {
    low = Math.imul(low ^ value.charCodeAt(index), 0x01000193);
    high = Math.imul(high ^ (low >>> 7), 0x85ebca6b);
  }
  return ((low >>> 0) * 512 + (high >>> 23)).toString(36).padStart(HASH_LENGTH, '0');
}
