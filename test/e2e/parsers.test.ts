import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseManifest } from '../../src/contract/parse-manifest.ts';
import { DAY, describeDuration, parseDurationOrThrow, parseDuration, SECOND } from '../../src/core/duration.ts';
import { formatTimestamp, parseTimestamp } from '../../src/core/timestamp.ts';
import { CallError } from '../../src/host/call-error.ts';
import { compilePatternArgument } from '../../src/host/patterns.ts';
import { parseBundleFile } from '../../src/procedures/format/bundle-file.ts';
import { renderMirror, parseMirror } from '../../src/procedures/mirror/mirror-text.ts';
import { findIndexBlock, renderIndexBlock } from '../../src/procedures/format/projection/index-block.ts';
import { decodeEscapedMarkdown, escapeMarkdown } from '../../src/procedures/format/projection/escape-markdown.ts';
import { normalizeForComparison, parseChecksumMarker } from '../../src/procedures/format/projection/checksum-marker.ts';
import { validateBundle } from '../../src/procedures/format/validate.ts';
import { readBundledTemplates } from '../../src/watches/templates/bundled/drafts.ts';
import { bundleArbitrary, buildBundle, buildStep } from '../support/bundles.ts';
import {
  assertProperty,
  assertParserProperty,
  createMutatedJsonArbitrary,
  createMutatedTextArbitrary,
} from '../support/fuzz.ts';
import { buildTestManifest } from '../support/templates.ts';

const NUMBER_FRAGMENTS = ['0', '9', '-', '.', '+', ' ', 'e9', '9'.repeat(400), '٣'];
const YAML_FRAGMENTS = [
  '*a',
  '&a ',
  '&a [*a]',
  '!!binary ',
  '!x ',
  '? ',
  ': ',
  '- ',
  '[',
  '{',
  '"',
  '#',
  '|',
  '<<: ',
  '\t',
  '---',
];

describe('a duration', () => {
  it('is parsed only in its canonical form', async () => {
    await assertParserProperty(
      createMutatedTextArbitrary(['90s', '15m', '2h', '7d'], [...NUMBER_FRAGMENTS, 's', 'd', 'M']),
      parseDuration,
      (ms, text) => {
        const unit = text.at(-1);
        expect(`${ms / parseDurationOrThrow(`1${unit}`)}${unit}`).toBe(text);
      },
    );
  });

  it('is formatted in parts that parse, truncated by less than the last unit', async () => {
    await assertProperty(fc.integer({ min: 1, max: (400 * DAY) / SECOND }), (seconds) => {
      const parts = describeDuration(seconds * SECOND).split(' ');
      const remainderMs = parts.reduce(
        (remainingMs, part) => remainingMs - parseDurationOrThrow(part),
        seconds * SECOND,
      );
      expect(remainderMs).toSatisfy((ms) => ms >= 0 && ms < parseDurationOrThrow(`1${parts.at(-1).at(-1)}`));
    });
  });
});

it('a timestamp is refused, or parses as Date.parse does and round-trips', async () => {
  const timestamps = ['2028-02-29T23:59:59Z', '0001-01-01t00:00:00.5+00:00', '9999-12-31T23:59:59.999Z'];
  await assertParserProperty(
    createMutatedTextArbitrary(timestamps, [...NUMBER_FRAGMENTS, '1', '30', '60', ':', 'Z']),
    parseTimestamp,
    (ms, text) => {
      expect(Date.parse(text)).toEqual(ms);
      expect(parseTimestamp(formatTimestamp(ms))).toEqual(ms);
    },
  );
});

describe('a manifest', () => {
  const params = {
    every: { type: 'duration', min: '1m', max: '1h', default: '5m' },
    count: { type: 'integer', min: 0, max: 9 },
    path: { type: 'path', under: ['/a'] },
  };
  const manifests = [
    ...readBundledTemplates().map(({ manifest }) => JSON.parse(manifest)),
    buildTestManifest({
      params,
      trigger: { schedule: { interval: '$params.every' } },
      fs: { read: ['$params.path'] },
    }),
    buildTestManifest({ trigger: { schedule: { cron: '*/5 1-3 * * MON', tz: 'Europe/Oslo', missed: 'each' } } }),
  ];
  const values = ['$params.every', '$params.', '$params.constructor', '0s', '999999d', '0 0 31 2 *', 'duration'];
  const fragments = [...NUMBER_FRAGMENTS, '"', '\\', '\\u', '[', '}', ',', '//', '\ufeff', '"__proto__":1,'];
  const serializeManifest = (manifest) => JSON.stringify(manifest);

  it.each([
    ['invalid values', createMutatedJsonArbitrary(manifests, values).map(serializeManifest)],
    ['corrupted text', createMutatedTextArbitrary(manifests.slice(-2).map(serializeManifest), fragments)],
  ])('with %s is refused, or round-trips', async (_mutation, texts) => {
    await assertParserProperty(texts, parseManifest, (manifest) =>
      expect(parseManifest(serializeManifest(manifest))).toEqual(manifest),
    );
  });
});

describe('a pattern', () => {
  it('is refused, or returns a boolean for any text', async () => {
    const fragments = String.raw`( ) [ \ {1000} {2,1} (?P< (?i) (?= \p{ \Q \x{110000} [: * | 😀`.split(' ');
    await assertParserProperty(
      createMutatedTextArbitrary(['^(error|warn\\w*): [a-f\\d]{2,8}$', '(?i)é+\\b.'], fragments),
      (regex) => compilePatternArgument({ regex }),
      (matches, regex) => expect(matches(`error: ab\n${regex}\n\ud800É😀`)).toBeTypeOf('boolean'),
      CallError,
    );
  });

  it('is not refused as too complex for braces that are not quantifiers', () => {
    const regex = String.raw`[{900}]{30}\x{1000}\Q{900}\E(ab){100}`;
    expect(compilePatternArgument({ regex })(`${'9'.repeat(30)}\u1000{900}${'ab'.repeat(100)}`)).toBe(true);
  });

  it('matches any text in a line that contains it, in NFC or NFD', async () => {
    await assertProperty(
      fc.string({ unit: 'grapheme', minLength: 1 }),
      (text) => {
        const regex = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
        for (const pattern of [{ text }, { regex }])
          for (const form of ['NFC', 'NFD'])
            expect(compilePatternArgument(pattern)(`a\n${text.normalize(form)}\nb`)).toBe(true);
      },
      100,
    );
  });
});

describe('a procedure', () => {
  const verification = { kind: 'value_match', check: { value: { from: 'flow.inputs.tag' }, matches: '^v' } };
  const bundle = buildBundle({ tags: ['ship'], inputs: [{ name: 'tag', type: 'text', required: true }] }, [
    buildStep('Tag', {
      inputs: [{ name: 'tag', from: 'flow.inputs.tag' }],
      outputs: [{ name: 'out', type: 'text' }],
      requires: [{ kind: 'tool', id: 'git' }],
      verification,
    }),
  ]);

  const validateDocument = (document) => validateBundle(document, 0);

  it('with invalid values is refused, or validates idempotently', async () => {
    const values = ['flow_release#1.outputs.out', 'flow_x', '(', { from: 1 }, 'test_pass'];
    await assertParserProperty(createMutatedJsonArbitrary([bundle], values), validateDocument, (validated) =>
      expect(validateDocument(validated)).toEqual(validated),
    );
  });

  it('in a corrupted file is refused, or has a line number for any path', async () => {
    await assertParserProperty(
      createMutatedTextArbitrary(
        ['flow:\n  title: A b\n  tags: [a, b]\nsteps:\n  - owned_job: "x y"\n'],
        YAML_FRAGMENTS,
      ),
      (text) => parseBundleFile(text, 'it'),
      (file) => expect(file.findLineNumber('steps[0].owned_job')).toBeGreaterThan(0),
    );
  });

  it('in a corrupted mirror is refused, or round-trips through a mirror', async () => {
    const fragments = [...YAML_FRAGMENTS, '\n## ', '\n- **Check:** ', '\n  - ', '**', '&#0;', '&#55296;', '&#99999;'];
    const parseMirrorText = (text) => parseMirror(text, bundle.flow, 0);
    await assertParserProperty(
      createMutatedTextArbitrary([renderMirror(bundle)], fragments),
      parseMirrorText,
      (edited) => expect(parseMirrorText(renderMirror(edited))).toEqual(edited),
    );
  });
});

describe('markers', () => {
  const block = renderIndexBlock([buildBundle().flow]);

  it('are found with a valid checksum around any index block, with LF or CRLF', async () => {
    await assertProperty(
      fc.tuple(bundleArbitrary, fc.constantFrom('\n', '\r\n')),
      ([{ flow }, eol]) => {
        const text = `Mine\n\n${renderIndexBlock([flow])}\nMore`.replaceAll('\n', eol);
        const { start, end } = findIndexBlock(text);
        expect(text.slice(0, start)).toEqual(`Mine${eol}${eol}`);
        expect(text.slice(end)).toEqual(`${eol}More`);
        expect(parseChecksumMarker(text.slice(start, end)).intact).toBe(true);
      },
      50,
    );
  });

  it('never report an edited block as intact', async () => {
    await assertProperty(
      createMutatedTextArbitrary([block], ['x', '\n<!-- heed:end -->\n', `\n${block}\n`, '-->']),
      (text) => {
        const range = findIndexBlock(text);
        const blockText = range?.end ? text.slice(range.start, range.end) : '';
        expect(parseChecksumMarker(blockText)?.intact ?? false).toBe(normalizeForComparison(blockText) === block);
      },
    );
  });

  it('cannot be forged by escaped text, which round-trips', async () => {
    await assertProperty(createMutatedTextArbitrary([block], ['&#35;', '&', '#', '\u2028', '😀']), (text) => {
      const escaped = escapeMarkdown(text);
      expect(findIndexBlock(escaped)).toBeUndefined();
      expect(parseChecksumMarker(escaped)).toBeUndefined();
      expect(decodeEscapedMarkdown(escaped)).toEqual(text);
    });
  });
});
