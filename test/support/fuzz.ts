// Mutates valid input, because fully random input would rarely pass a parser's first validation.
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { Refusal } from '../../src/contract/refusal.ts';

/** Deterministic. `FUZZ` multiplies `numRuns`, and is also the seed. */
export function assertProperty(arbitrary, check, numRuns = 100) {
  const scale = Number(process.env.FUZZ ?? 1);
  return fc.assert(fc.property(arbitrary, check), { seed: scale, numRuns: numRuns * scale });
}

/** Generates one of `texts` with up to three ranges replaced by `tokens`, which are special to the parser. */
export function createMutatedTextArbitrary(texts, tokens) {
  const splice = fc.tuple(
    fc.nat(),
    fc.nat(6),
    fc.constantFrom('', '\0', '\ud800', '\r', '\n', ...tokens),
    fc.boolean(),
  );
  return fc
    .tuple(fc.constantFrom(...texts), fc.array(fc.noBias(splice), { minLength: 1, maxLength: 3 }))
    .map(([text, splices]) =>
      splices.reduce((mutatedText, [offset, length, token, isAtWordStart]) => {
        const wrappedOffset = offset % (mutatedText.length + 1);
        const startIndex = isAtWordStart ? mutatedText.lastIndexOf(' ', wrappedOffset) + 1 : wrappedOffset;
        return mutatedText.slice(0, startIndex) + token + mutatedText.slice(startIndex + length);
      }, text),
    );
}

const listSlots = (value) =>
  typeof value === 'object' && value !== null
    ? Object.keys(value).flatMap((key) => [[value, key], ...listSlots(value[key])])
    : [];

const EDGE_CASE_VALUES = [
  undefined,
  null,
  true,
  0,
  -1,
  1.5,
  1e300,
  '',
  ' ',
  'constructor',
  [],
  [null],
  {},
  { toString: 1 },
];

/** Generates one of `documents` with up to two values replaced or removed. */
export function createMutatedJsonArbitrary(documents, values) {
  const change = fc.tuple(fc.nat(), fc.constantFrom(...EDGE_CASE_VALUES, ...values));
  return fc
    .tuple(fc.constantFrom(...documents), fc.array(fc.noBias(change), { minLength: 1, maxLength: 2 }))
    .map(([original, changes]) => {
      const document = structuredClone(original);
      for (const [slotIndex, value] of changes) {
        const slots = listSlots(document);
        const [parent, key] = slots[slotIndex % slots.length];
        parent[key] = structuredClone(value);
      }
      return JSON.parse(JSON.stringify(document));
    });
}

/** Returns the result of `parse`, or undefined if it throws a deliberate `ExpectedError`. Rethrows other errors. */
function tryParse(parse, ExpectedError = Refusal) {
  try {
    return parse();
  } catch (error) {
    if (error instanceof ExpectedError && !/\[object |Cannot read prop|is not a function/.test(error.message))
      return undefined;
    throw error;
  }
}

/** Calls `check` for each input that `parse` accepts. Asserts that the inputs include both valid and invalid ones. */
export async function assertParserProperty(arbitrary, parse, check, ExpectedError) {
  const outcomes = new Set();
  await assertProperty(arbitrary, (input) => {
    const result = tryParse(() => parse(input), ExpectedError);
    outcomes.add(result !== undefined);
    if (result !== undefined) check(result, input);
  });
  expect(outcomes).toEqual(new Set([true, false]));
}
