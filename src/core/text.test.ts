import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { truncateText, escapeControlCharacters, formatBlockquote, formatSection, quoteShellArgument } from './text.ts';

describe('text for terminals', () => {
  it('escapes control and bidirectional characters', () => {
    expect(escapeControlCharacters('a\u001b[2J\rb\u202e\u009b\r\nc\td')).toBe(
      'a\\u001b[2J\\u000db\\u202e\\u009b\nc\td',
    );
  });

  it('prefixes every line of a blockquote', () => {
    expect(formatBlockquote('one\ntwo\u2028three')).toBe('> one\n> two\\u2028three');
  });

  it('escapes newlines in the lines of a section', () => {
    expect(formatSection('It may', ['read\nLimits'])).toBe('It may\n  read\\nLimits');
  });

  it('never splits a surrogate pair when truncating', async () => {
    await fc.assert(
      fc.property(fc.string({ unit: 'binary' }), fc.integer({ min: 1, max: 9 }), (text, length) =>
        truncateText(text, length).isWellFormed(),
      ),
      { seed: 1 },
    );
  });

  it('quotes a shell argument only if it has special characters', () => {
    expect(['/a/b', "it's $(x)"].map(quoteShellArgument)).toEqual(['/a/b', `'it'\\''s $(x)'`]);
  });
});
