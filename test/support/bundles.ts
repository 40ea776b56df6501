import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { validateBundle } from '../../src/procedures/format/validate.ts';
import { FIXTURES_DIRECTORY } from './programs.ts';

export const buildStep = (owned_job, fields = {}) => ({
  owned_job,
  instruction: `Carry out: ${owned_job}`,
  trigger: 'when it is due',
  when_not_to_run: 'when it is not',
  boundaries: [],
  output_shape: 'a result',
  ...fields,
  verification: { kind: 'human_review', evidence_required: true, description: 'it is seen', ...fields.verification },
});

/** Builds a procedure in the authoring format. */
export const buildDraft = (flow = {}, steps = [buildStep('Prepare'), buildStep('Deliver')]) => ({
  flow: {
    flow_id: 'flow_release',
    title: 'Release',
    version: '1.0.0',
    scope: 'project',
    summary: 'Put a version out',
    ...flow,
  },
  steps,
});

export const buildBundle = (flow, steps) => validateBundle(buildDraft(flow, steps), 0);

export const loadFixtureBundles = () =>
  readdirSync(join(FIXTURES_DIRECTORY, 'flow-bundles'))
    .filter((name) => name.endsWith('.json'))
    .map((name) => JSON.parse(readFileSync(join(FIXTURES_DIRECTORY, 'flow-bundles', name), 'utf8')));

/** Tokens that are special to Markdown, YAML, a terminal, a harness or Heed. */
// prettier-ignore
const SPECIAL_TOKENS = [
  '\n', '\r\n', '\r', ' ', '\t', '# ', '## 2. x', '---', '===', '- ', '> ', '1. ', '```', '```!', '~~~', '!`id`', '!{id}', '@/etc/passwd', '@{f}',
  '{{args}}', '$ARGUMENTS', '$1', '<!-- heed:end -->', '<!-- heed:generated flow_x 1.0.0 sha256:0000000000000000 -->', '<h1>', '&#35;', '&amp;',
  '- **When:** x', ': ', ', required', '"', "'", '\\', '\u001b[2J', '\u2028', '\ufeff', '\u00a0', 'é', '日本', '😀', 'word', 'null', '*', '_', '[', '{',
  'Proof: none', 'Proof: `x` passes', '```proof', '\n\n', '\n```\n', '    ', '`', '|', '#', ', matching "x"', '<div>', '## Notes',
];
const proseArbitrary = fc
  .array(fc.constantFrom(...SPECIAL_TOKENS), { minLength: 1, maxLength: 6 })
  .map((parts) => parts.join(''))
  .filter((text) => /\S/.test(text));
const shortProseArbitrary = proseArbitrary.filter((text) => text.length <= 100);
const createShortArrayArbitrary = (item) => fc.array(item, { maxLength: 2 });

const stepArbitrary = fc.record({
  owned_job: proseArbitrary,
  instruction: proseArbitrary,
  trigger: proseArbitrary,
  when_not_to_run: proseArbitrary,
  boundaries: createShortArrayArbitrary(proseArbitrary),
  requires: createShortArrayArbitrary(fc.record({ kind: fc.constant('file'), id: proseArbitrary })),
  skill_refs: createShortArrayArbitrary(fc.record({ kind: fc.constant('cli'), id: proseArbitrary })),
  outputs: shortProseArbitrary.map((type) => [{ name: 'out', type }]),
  automatable: fc.constantFrom('manual', 'automatable'),
  output_shape: proseArbitrary,
  verification: fc.oneof(
    fc.record({ kind: fc.constant('human_review'), evidence_required: fc.boolean(), description: proseArbitrary }),
    fc.record({
      kind: fc.constant('value_match'),
      evidence_required: fc.boolean(),
      description: proseArbitrary,
      check: fc.record({ value: proseArbitrary, equals: fc.integer() }),
    }),
    fc.record({
      kind: fc.constant('test_pass'),
      evidence_required: fc.boolean(),
      description: proseArbitrary,
      check: fc.record(
        { command: fc.array(proseArbitrary, { minLength: 1, maxLength: 2 }), expect: fc.constant('failure') },
        { requiredKeys: ['command'] },
      ),
    }),
  ),
});

export const bundleArbitrary = fc
  .tuple(
    fc.record({
      flow_id: fc.stringMatching(/^flow_[a-z0-9_]{1,64}$/),
      title: proseArbitrary,
      summary: proseArbitrary,
      notes: fc.option(proseArbitrary, { nil: undefined }),
      tags: createShortArrayArbitrary(shortProseArbitrary),
      inputs: fc.tuple(
        fc.record(
          {
            name: fc.constant('in'),
            type: shortProseArbitrary,
            required: fc.boolean(),
            pattern: fc.constant('"\\w+, x'),
          },
          { requiredKeys: ['name', 'type', 'required'] },
        ),
      ),
    }),
    fc.array(stepArbitrary, { minLength: 1, maxLength: 3 }),
  )
  .map(([flow, steps]) => buildBundle(flow, steps));
