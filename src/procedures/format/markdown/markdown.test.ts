import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { buildBundle, buildStep, bundleArbitrary } from '../../../../test/support/bundles.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { parseSourceFile } from '../source-file.ts';
import { addLineNumbers, validateBundle } from '../validate.ts';
import { listDefaultedLabels } from './defaults.ts';
import { buildFrontmatter, renderMarkdown } from './render.ts';

function readMarkdown(text) {
  const file = parseSourceFile(text, 'a.md');
  try {
    return validateBundle(file.document, 0);
  } catch (error) {
    throw addLineNumbers(error, file, 'a.md');
  }
}

const writeMarkdown = (bundle) => renderMarkdown(bundle, { frontmatter: buildFrontmatter(bundle.flow) });

const CODE_BLOCK =
  "```sh\n# comment\nnpm test -w @acme/api | awk '{print $1}' &#64;\n## 9. Not a step\nProof: none\n```";
const PROCEDURE = `# Rotate the keys

Replace the keys.

- **Inputs:**
  - service: string, matching "[a-z]+"
  - note, optional

## 1. Publish the key

${CODE_BLOCK}

- **When:** A key is 90 days
  old.
- **Boundaries:**
  - Do not remove the old key
  - Do not restart

## 2. Test it

Run the suite.
Proof: \`npm test -- {flow.inputs.service}\` passes within 5m

## Step 3: Check the log

\`\`\`proof
path: keys.log
changed: true
\`\`\`

## Rollback

Restore the old key.
`;

it('reads a title, a summary, steps, proofs and notes, and supplies the other fields', () => {
  const { flow, steps } = readMarkdown(PROCEDURE);
  expect(flow).toMatchObject({
    flow_id: 'flow_rotate_the_keys',
    version: '1.0.0',
    summary: 'Replace the keys.',
    notes: '### Rollback\n\nRestore the old key.',
    inputs: [
      { name: 'service', type: 'string', pattern: '[a-z]+', required: true },
      { name: 'note', type: 'string', required: false },
    ],
  });
  expect(steps).toMatchObject([
    {
      instruction: CODE_BLOCK,
      trigger: 'A key is 90 days old.',
      verification: { kind: 'human_review', evidence_required: false },
    },
    {
      instruction: 'Run the suite.',
      verification: { check: { command: ['npm', 'test', '--', { from: 'flow.inputs.service' }], timeout: '5m' } },
    },
    {
      instruction: 'Check the log',
      verification: { kind: 'artifact_exists', evidence_required: true, check: { changed: true } },
    },
  ]);
  expect(listDefaultedLabels(steps[0])).toEqual(['Not when', 'Result', 'Done when', 'Proof']);
});

it('reads the items of a numbered list as steps', () => {
  const { steps } = readMarkdown('# Ship\n\n1. Run the tests. Fix them.\n   Proof: `make test` passes\n2. Merge\n');
  expect(steps).toMatchObject([
    { owned_job: 'Run the tests', instruction: 'Run the tests. Fix them.', verification: { kind: 'test_pass' } },
    { owned_job: 'Merge' },
  ]);
});

it('reads a numbered list under its own heading, and the text after it as notes', () => {
  const list = '1. Test\n   Proof: `echo &#35;` passes\n2. Review\n   - **Proof:** a person signs\n';
  const { flow, steps } = readMarkdown(`# Ship\n\n## Steps\n\n${list}\nThanks.\n`);
  expect(steps.map(({ verification }) => verification)).toMatchObject([
    { check: { command: ['sh', '-c', 'echo &#35;'] } },
    { kind: 'human_review', evidence_required: true },
  ]);
  expect(flow.notes).toBe('Thanks.');
});

it.each([
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['CR', (text) => text.replaceAll('\n', '\r')],
  ['a byte-order mark', (text) => `\ufeff${text}`],
  ['tabs', (text) => text.replace(/^ {2}/gm, '\t').replace(/^(#{1,2}|\t?-) (?!comment|9)/gm, '$1\t')],
  ['* for lists', (text) => text.replace(/^( *)- /gm, '$1* ')],
  ['+ and wider indentation', (text) => text.replace(/^ {2}/gm, '    ').replace(/^( *)- /gm, '$1+   ')],
  ['loose lists', (text) => text.replace(/^(?= *- )/gm, '\n')],
  ['the colon outside the emphasis', (text) => text.replaceAll(':**', '**:').replace('\nProof: `', '\n\n**proof**: `')],
  ['underlined headings', (text) => text.replace(/^# (R.*)/, '$1\n===')],
])('reads the same with %s', (_name, transform) => {
  expect(readMarkdown(transform(PROCEDURE))).toEqual(readMarkdown(PROCEDURE));
});

it.each([
  ['Proof: npm test', 'a.md:5: has the proof "npm test", which must be one of'],
  ['Proof: `npm test`', 'a.md:5: has the proof'],
  ['Proof:', 'a.md:5: has the proof ""'],
  ['- Proof: `npm test` works', 'a.md:5: has the proof'],
  ['Run it. Proof: `npm test` passes', 'a.md:5: seems to have a proof'],
  ['Proof `npm test` passes', 'a.md:5: seems to have a proof'],
  ['- **Prof:** `npm test` passes', 'a.md:5: seems to have a proof'],
  ['- **When:** now\n- **Prove:** by hand', 'a.md:6: must have one of these labels'],
  ['Proof: none\n\nProof: `make` passes', 'a.md:7: repeats the field Proof'],
  ['Proof: `make` passes within soon', 'a.md:5: steps[0].verification.check.timeout'],
  ['```proof\ncomand: [make]\n```', 'a.md:5: steps[0].verification.check'],
  ['```proof\ncommand: [make\n```', 'a.md:5: has a check that cannot be read'],
  ['```sh\nmake', 'a.md:5: starts a code block or HTML that is never closed'],
  ['- **Done when:** ok\nProof: `make` passes', 'a.md:6: is not read as a proof here'],
  ['- **Boundaries:**\n  - Proof: a person signs', 'a.md:6: is not read as a proof here'],
  ['<details>\nProof: `make` passes\n</details>', 'a.md:6: is not read as a proof here'],
  ['### Proof\n\n`make` passes', 'a.md:5: is not read as a proof here'],
  ['## Unnumbered', 'a.md:5: is between two steps'],
])('reports %j with its line', (body, expected) => {
  expect(() => readMarkdown(`# Title\n\n## 1. Step\n\n${body}\n\n## 2. Last\n`)).toThrow(expected);
});

it.each([
  ['Text\n', 'a.md:1: must be the title'],
  ['# Title\n\n## Build\n', 'a.md:1: is followed by no step'],
  ['---\nname: skill\n---\n# Title\n## 1. Step', 'a.md:2: has the unknown frontmatter key name'],
  [`# Title\n${'x'.repeat(1024 * 1024)}`, 'at most 1 MiB'],
  [`# Title\n${'- x\n'.repeat(20_000)}`, 'at most 20,000 lines'],
  [`# Title\n${'## 1. x\n'.repeat(500)}`, 'at most 400 sections'],
])('refuses a document that is not a procedure, or exceeds a limit (%#)', (text, expected) => {
  expect(() => readMarkdown(text)).toThrow(expected);
});

describe('a written procedure', () => {
  it('is read back with no field lost', async () => {
    const assertRoundTrip = (bundle) => {
      expect(readMarkdown(writeMarkdown(bundle))).toEqual(bundle);
    };
    await fc.assert(fc.property(bundleArbitrary, assertRoundTrip), { seed: 5, numRuns: 300 });
  });

  it('keeps code as it is, even beside text that must be encoded', () => {
    const bundle = buildBundle({}, [buildStep('Run', { instruction: `## 2. A heading\n\n${CODE_BLOCK}` })]);
    expect(writeMarkdown(bundle)).toContain(CODE_BLOCK);
    expect(readMarkdown(writeMarkdown(bundle))).toEqual(bundle);
  });

  it('omits the fields that have their defaults', () => {
    const text = '# Ship\n\nShip it.\n\n## 1. Test\n\n- **Proof:** `make test && make lint` passes\n\n## 2. Merge\n';
    expect(writeMarkdown(readMarkdown(text)).replace(/^---[^]*---\n\n/, '')).toBe(text);
  });
});

it('parses any text into a procedure, or throws a Refusal', async () => {
  const fragments = [...PROCEDURE.split('\n'), '---', '```', '<!--', '> ', '1. x', '\t', '- **Check:** {', '&#55357;'];
  const textArbitrary = fc.array(fc.oneof(fc.constantFrom(...fragments), fc.string()), { maxLength: 30 });
  const isParsedOrRefused = (lines) => {
    try {
      return readMarkdown(['# Title', ...lines].join('\n')).steps.length > 0;
    } catch (error) {
      return error instanceof Refusal;
    }
  };
  await fc.assert(fc.property(textArbitrary, isParsedOrRefused), { seed: 5, numRuns: 1000 });
});
