import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { acceptSuggestions, inheritProofs, readDocument } from './read-document.ts';
import { suggestProof } from './suggest-proof.ts';

const importText = (text, path = 'docs/deploy.md') => readDocument(text, { path }, 0).bundle;
const listTitles = (text) => importText(text).steps.map(({ owned_job }) => owned_job);
const listSuggestions = (steps) => steps.map((step) => suggestProof(step, steps));

const SKILL = `---
name: deploy-api
description: Deploys the API.
argument-hint: <service> [region]
allowed-tools: Bash(npm:*)
---

# Deploy

Never deploy on a Friday. The cache never expires.

## Prerequisites

1. A VPN
2. An account

## Step 1: Test

\`\`\`sh
# never skip this
npm test -w @acme/api
\`\`\`

### Details

You MUST NOT skip a test.

## Step 2: Ship

Run \`npm publish\` for the service.

## Troubleshooting

1. Restart
2. Call somebody
`;

describe('a skill', () => {
  const { flow, steps } = importText(SKILL, '.claude/skills/other/SKILL.md');

  it('gives its name, description and arguments', () => {
    expect(flow).toMatchObject({ flow_id: 'flow_deploy_api', title: 'Deploy', summary: 'Deploys the API.' });
    expect(flow.inputs).toMatchObject([
      { name: 'service', required: true },
      { name: 'region', required: false },
    ]);
    expect(steps[1].inputs).toEqual([{ name: 'service', from: 'flow.inputs.service' }]);
  });

  it('keeps code as it is, and other text in the notes', () => {
    expect(steps[0].instruction).toContain('```sh\n# never skip this\nnpm test -w @acme/api\n```\n\n### Details');
    expect(flow.notes).toMatch(/### Prerequisites[^]*### Troubleshooting[^]*allowed-tools: Bash\(npm:\*\)/);
  });

  it('turns prohibitions into boundaries', () => {
    expect(steps.map(({ boundaries }) => boundaries)).toEqual([
      ['You MUST NOT skip a test.', 'Never deploy on a Friday.'],
      ['Never deploy on a Friday.'],
    ]);
  });

  it('turns a prohibition in the summary into a boundary too', () => {
    const bundle = importText('# Deploy\n\nNever deploy on a Friday.\n\n1. Build.\n2. Ship.');
    expect(bundle.flow.summary).toBe('Never deploy on a Friday.');
    expect(bundle.steps[1].boundaries).toEqual(['Never deploy on a Friday.']);
  });

  it('has no check until a suggestion is accepted', () => {
    expect(steps.map(({ verification }) => verification.check)).toEqual([undefined, undefined]);
    expect(listSuggestions(steps)).toEqual(['`npm test -w @acme/api` passes', undefined]);
    expect(acceptSuggestions({ flow, steps }, [1]).steps[0].verification).toMatchObject({
      kind: 'test_pass',
      evidence_required: true,
      check: { command: ['npm', 'test', '-w', '@acme/api'] },
    });
    expect(() => acceptSuggestions({ flow, steps }, [2])).toThrow('step 2, which has no suggested proof');
  });
});

it("takes an SOP's parameters", () => {
  const parameters =
    '## Parameters\n\n- **task** (required): What to do\n- **mode** (optional, default: "auto"): How\n';
  const { flow } = importText(`# Assist\n\n${parameters}\n## Steps\n\n### 1. Plan\n\n### 2. Do\n`, 'assist.sop.md');
  expect(flow).toMatchObject({
    flow_id: 'flow_assist',
    inputs: [
      { name: 'task', required: true },
      { name: 'mode', required: false },
    ],
  });
});

it("gives a command's $ARGUMENTS an input", () => {
  expect(importText('Fix issue $ARGUMENTS.\n\n1. Read it\n2. Fix it\n').flow.inputs).toMatchObject([
    { name: 'arguments' },
  ]);
});

it.each([
  ['a numbered list that code interrupts', '1. A\n\n```\ncode\n```\n\n2. B\n', ['A', 'B']],
  ['a checklist', '- [ ] A\n- [x] B\n', ['A', 'B']],
  ['bold items', '1. **Build it**: with make\n2. **Ship it** - soon\n', ['Build it', 'Ship it']],
  ['labelled paragraphs', '**Step 1: Build**\n\nText\n\n**Step 2: Ship**\n', ['Build', 'Ship']],
  ['headings numbered from 0', '## 0. Plan\n## 1. Do\n', ['0. Plan', '1. Do']],
  ['lists in phases', '# T\n## Before\n1. A\n## After\n1. B\n', ['A', 'B']],
  ['a list after a table of contents', '1. [A](#a)\n2. [B](#b)\n\nText\n\n1. C\n2. D\n', ['C', 'D']],
  ['a list after forbidden actions', 'Never do these:\n\n1. X\n2. Y\n\nDo:\n\n1. A\n2. B\n', ['A', 'B']],
  ['a list before recovery actions', '1. A\n2. B\n\nIf something goes wrong:\n\n1. X\n', ['A', 'B']],
  ['a list beside headings that are status codes', '# T\n1. A\n2. B\n## 502 errors\n## 504 errors\n', ['A', 'B']],
  ['a formal outline', '# T\n## 1. Purpose\n## 2. Scope\n## 3. Procedure\n1. A\n2. B\n## 4. References\n', ['A', 'B']],
  [
    'headings that end with a final step',
    '## Step 1: A\n## Step 2: B\n## Final step: C\n',
    ['A', 'B', 'Final step: C'],
  ],
  ['paragraphs with a bold label', '**Step 1:** Stop it.\n\n**Step 2:** Start\n', ['Stop it', 'Start']],
  ['the first of two variants', '# T\n## Option A\n1. A\n2. B\n## Option B\n1. C\n', ['A', 'B']],
  ['the sub-headings of a workflow', '# T\n## Workflow\n### Plan\n### Do\n## Notes\n', ['Plan', 'Do']],
  [
    "an alert runbook's sections",
    '# Alert\n## Meaning\nx\n## Diagnosis\nx\n## Mitigation\nx\n',
    ['Diagnosis', 'Mitigation'],
  ],
])('finds the steps in %s', (_name, text, expected) => {
  expect(listTitles(text)).toEqual(expected);
});

it.each([
  '',
  '# Colours\n\nRed and blue.\n',
  '# Style\n\n## Principles\n\n1. Be brief\n2. Be kind\n',
  '```\n1. a\n2. b\n```\n',
])('says that %j has no steps', (text) => {
  expect(() => importText(text)).toThrow('docs/deploy.md has no steps');
});

it('warns when it joins lists, since it recognizes a rollback only in English', () => {
  const { warnings } = readDocument('# T\n## Ablauf\n1. A\n## Zurücksetzen\n1. B\n', { path: 'a.md' }, 0);
  expect(warnings).toEqual([expect.stringContaining('Separate lists were joined, at line 5')]);
});

it.each([
  ['Test:\n   ```\n   cd web\n   npm test\n   ```', '`npm test` passes in `web`'],
  ['Run `cd api/v2` and then `pytest -x`.', '`pytest -x` passes in `api/v2`'],
  ['In the `web` directory, run `npm test`.', undefined],
  ['Run `cd web`.\n2. Run `npm test`.', undefined],
  ['Confirm that `npm test` fails.', '`npm test` fails'],
  ['Make sure `npm test` does not fail.', '`npm test` passes'],
  ['Confirm that `npm test` no longer fails.', '`npm test` passes'],
  ['Skip `npm test`, it is broken.', undefined],
])('suggests for %j the proof %s', (text, expected) => {
  expect(listSuggestions(importText(`1. Prepare\n2. ${text}\n`).steps).at(-1)).toBe(expected);
});

it('keeps an accepted proof when the document is imported again', () => {
  const previous = acceptSuggestions(importText('1. Run `make test`\n2. Ship\n'), 'all');
  const { steps } = inheritProofs(importText('1. Plan\n2. Run `make test`\n3. Ship\n'), previous);
  expect(steps.map(({ verification }) => verification.kind)).toEqual(['human_review', 'test_pass', 'human_review']);
});

it('names the line of a secret', () => {
  expect(() => importText(`1. A\n2. B\n\n   Use ghp_${'a1B2'.repeat(9)}\n`)).toThrow('docs/deploy.md:4: steps[1]');
});

it('reads a document that states proofs with the grammar, and reports a malformed one', () => {
  expect(importText('# T\n\n## 1. A\n\nProof: `make` passes\n').steps[0].verification.kind).toBe('test_pass');
  expect(() => importText('# T\n\n## 1. A\n\nProof: `make` works\n')).toThrow('docs/deploy.md:5: has the proof');
});

it('loses no word of any document that it converts', async () => {
  const prefixes = [
    '',
    '',
    '# ',
    '## ',
    '## 1. ',
    '### Step 2: ',
    '## Steps ',
    '## Examples ',
    '1. ',
    '2. ',
    '   ',
    '- ',
    '- [ ] ',
    '> ',
    '```',
    '**Step 1** ',
  ];
  const linesArbitrary = fc.array(fc.tuple(fc.constantFrom(...prefixes), fc.constantFrom('\n', '\n\n')), {
    minLength: 4,
    maxLength: 20,
    size: 'max',
  });
  const assertNoWordLost = (lines) => {
    const text = lines.map(([prefix, ending], index) => `${prefix}word${index}x${ending}`).join('');
    let bundle;
    try {
      bundle = importText(text);
    } catch (error) {
      fc.pre(!error.message.includes('has no steps'));
      throw error;
    }
    const importedWords = new Set(JSON.stringify(bundle).match(/word\d+x/g));
    expect(text.match(/word\d+x/g).filter((word) => !importedWords.has(word))).toEqual([]);
  };
  await fc.assert(fc.property(linesArbitrary, assertNoWordLost), { seed: 7, numRuns: 500 });
});
