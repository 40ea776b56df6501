import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { createLookupKeyBuilder, matchesFilter, computeFilterShape } from './matching.ts';

it.each([
  [{ ref: 'refs/*' }, { ref: 'refs/heads/main' }, true],
  [{ ref: 'a*a' }, { ref: 'a' }, false],
  [{ ref: 'v?.[0-9]' }, { ref: 'v1.2' }, false],
  [{ ref: '*' }, { other: '' }, false],
  [{ constructor: '*' }, {}, false],
  [{ ref: 'Main' }, { ref: 'main' }, false],
  [{ repo: 'Org/*' }, { repo: 'oRG/Thing' }, true],
  [{ repo: 'É' }, { repo: 'é' }, false],
])('matches %j against %j: %s', (filter, headers, expected) => {
  expect(matchesFilter(filter, headers)).toBe(expected);
});

// @contract Parameters only narrow
it('agrees with a regular expression, and finds every match through its index', async () => {
  const createTextArbitrary = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 14 });
  const property = fc.property(
    createTextArbitrary('a', 'a', 'b', '/', '*', '*'),
    createTextArbitrary('a', 'b', '/'),
    fc.boolean(),
    (pattern, filler, isDerived) => {
      const [filter, headers] = [{ h: pattern }, { h: isDerived ? pattern.replaceAll('*', filler) : filler }];
      const expected = new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(headers.h);
      const hasSameKey =
        createLookupKeyBuilder('t', computeFilterShape(filter))(filter) ===
        createLookupKeyBuilder('t', computeFilterShape(filter))(headers);
      expect(matchesFilter(filter, headers)).toBe(expected);
      expect(expected && !hasSameKey).toBe(false);
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 3000 });
});

it.each(['team-N', 'team-N/*', '*/project-N'])('compares an event with few of 10,000 filters like %s', (pattern) => {
  const filters = Array.from({ length: 10_000 }, (_, n) => ({ kind: 'push', repo: pattern.replace('N', n) }));
  const shapes = [...new Set(filters.map(computeFilterShape))];
  const keys = shapes.map((shape) =>
    createLookupKeyBuilder('t', shape)({ kind: 'push', repo: pattern.replace('N', 4242).replace('*', 'x') }),
  );
  const candidates = filters.filter((filter) =>
    keys.includes(createLookupKeyBuilder('t', computeFilterShape(filter))(filter)),
  );
  expect(shapes.length).toBeLessThanOrEqual(4);
  expect(candidates.length).toBeGreaterThanOrEqual(1);
  expect(candidates.length).toBeLessThanOrEqual(15);
});
