import { describe, expect, it } from 'vitest';
import { toCanonicalJson } from './json.ts';

describe('canonical JSON', () => {
  it('sorts keys in UTF-8 byte order, including integer keys and astral characters', () => {
    expect(toCanonicalJson({ 9: 1, 10: 2, a: 3, '😀': 4, '\uffff': 5 })).toBe('{"10":2,"9":1,"a":3,"\uffff":5,"😀":4}');
  });
});
