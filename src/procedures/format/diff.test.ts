import { expect, it } from 'vitest';
import { buildBundle, buildStep } from '../../../test/support/bundles.ts';
import { diffBundles, computeMinimumVersion } from './diff.ts';
import { describeChanges } from './describe-changes.ts';

const [gatherStep, writeStep, sendStep] = [
  buildStep('Gather the facts', {
    outputs: [{ name: 'facts', type: 'text' }],
    verification: { evidence_required: false },
  }),
  buildStep('Write it up', {
    verification: { kind: 'value_match', check: { value: { from: 'flow_release#1.outputs.facts' }, matches: '.' } },
  }),
  buildStep('Send the report'),
];
const optionalStep = buildStep('Have some tea', { verification: { evidence_required: false } });
const renumberedWriteStep = JSON.parse(JSON.stringify(writeStep).replace('#1', '#2'));

it.each([
  ['rewording', {}, [gatherStep, writeStep, { ...sendStep, instruction: 'Post it.' }], '1.2.4'],
  ['rewriting a step in place', {}, [gatherStep, writeStep, buildStep('Hand over a copy')], '1.2.4'],
  ['a new title', { title: 'Other' }, [gatherStep, writeStep, sendStep], '1.2.4'],
  ['an optional step at the start', {}, [optionalStep, gatherStep, renumberedWriteStep, sendStep], '1.3.0'],
  [
    'looser verification',
    {},
    [gatherStep, writeStep, buildStep(sendStep.owned_job, { verification: { evidence_required: false } })],
    '1.3.0',
  ],
  [
    'an optional input',
    { inputs: [{ name: 'x', type: 't', required: false }] },
    [gatherStep, writeStep, sendStep],
    '1.3.0',
  ],
  [
    'a required input',
    { inputs: [{ name: 'x', type: 't', required: true }] },
    [gatherStep, writeStep, sendStep],
    '2.0.0',
  ],
  ['a required step', {}, [gatherStep, writeStep, sendStep, buildStep('Audit')], '2.0.0'],
  ['removing a step', {}, [gatherStep, sendStep], '2.0.0'],
  ['reordering', {}, [gatherStep, sendStep, writeStep], '2.0.0'],
  ['tighter verification', {}, [{ ...gatherStep, verification: sendStep.verification }, writeStep, sendStep], '2.0.0'],
])('computes the minimum version for %s', (_title, flow, steps, expectedVersion) => {
  expect(
    computeMinimumVersion(
      buildBundle({ version: '1.2.3' }, [gatherStep, writeStep, sendStep]),
      buildBundle(flow, steps),
    ).version,
  ).toBe(expectedVersion);
});

it('reports an inserted step as one change, ignoring renumbering', () => {
  expect(
    diffBundles(
      buildBundle({}, [gatherStep, writeStep, sendStep]),
      buildBundle({}, [optionalStep, gatherStep, renumberedWriteStep, sendStep]),
    ),
  ).toMatchObject([{ kind: 'added', ordinal: 1 }]);
});

it('shows every line of a 200-line reordering', () => {
  const lines = Array.from({ length: 200 }, (_, index) => `line ${index}`);
  const [oldBundle, newBundle] = [lines, lines.toReversed()].map((instructionLines) =>
    buildBundle({}, [buildStep('a', { instruction: instructionLines.join('\n') })]),
  );
  expect(describeChanges(diffBundles(oldBundle, newBundle)).match(/\+ line/g)).toHaveLength(200);
});
