import { createHash } from 'node:crypto';

/** A deterministic generator. `name` is hashed, so similar names produce uncorrelated sequences. */
export function createSeededRandom(name) {
  let state = createHash('sha256').update(name).digest().readInt32LE() || 1;
  const nextInt = (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * limit);
  };
  return {
    nextInt,
    pick: (choices) => choices[nextInt(choices.length)],
    isOneIn: (count) => nextInt(count) === 0,
    shuffle: (values) =>
      values.reduce((shuffled, value, index) => shuffled.toSpliced(nextInt(index + 1), 0, value), []),
  };
}
