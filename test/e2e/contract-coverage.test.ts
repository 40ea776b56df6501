import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { FIXTURES_DIRECTORY, hasFixtures } from '../support/programs.ts';

const REGISTRATION_TESTS = 'src/watches/templates/registration.test.ts';
const PARAM_VALUE_TESTS = 'src/watches/instances/param-values.test.ts';
const INSTANTIATE_TESTS = 'src/watches/instances/instantiate.test.ts';
const LIFECYCLE_TESTS = 'src/watches/instances/lifecycle.test.ts';
const DRY_RUN_TESTS = 'src/watches/instances/dry-run.test.ts';
const JOB_TESTS = 'src/watches/jobs/jobs.test.ts';
const OUTBOX_TESTS = 'src/bus/outbox.test.ts';

/**
 * The minimum number of tests for each section of the template contract, by heading. A test or suite declares the
 * section that it covers with a `// @contract HEADING` line directly above it.
 */
const MIN_TEST_COUNTS = {
  'Flow templates and agent-created instances': 1,
  'Parameters in the manifest': 9,
  'Parameters only narrow': 7,
  'What the approval card shows': 1,
  'One-shot schedules': 2,
  Instances: 6,
  Operations: 1,
  'flow.instantiate': 2,
  'flow.instance.end': 2,
  'Script self-ending: instance.end()': 3,
  'Dry runs': 4,
  'flow.instance.live': 1,
  'Stored-value compatibility and listing': 4,
  'Listing, disabling and enabling': 1,
  Refusals: 3,
  'Lifecycle events': 2,
  'Body retrieval: events_get': 3,
  'Ordering and recovery': 1,
  'Test vectors': 2,
};

/** Each refusal code of the contract, under a test file that expects it. */
const REFUSAL_CODES_BY_FILE = {
  [INSTANTIATE_TESTS]: [
    'package_unknown',
    'package_not_template',
    'agent_unknown',
    'agent_registry_unavailable',
    'lifetime_too_long',
    'instance_limit_reached',
  ],
  [PARAM_VALUE_TESTS]: ['param_missing', 'param_unknown', 'param_out_of_bounds'],
  [REGISTRATION_TESTS]: ['template_placeholder_invalid', 'template_bound_invalid'],
  [JOB_TESTS]: ['package_has_params', 'params_require_package', 'not_a_template_instance'],
  [DRY_RUN_TESTS]: ['template_values_required', 'params_not_allowed'],
  [LIFECYCLE_TESTS]: ['sink_instance_expired', 'sink_flow_not_installed', 'not_found'],
  [OUTBOX_TESTS]: ['not_permitted', 'event_not_visible', 'event_name_mismatch'],
};

const REPOSITORY_ROOT = join(import.meta.dirname, '../..');

/** Matches an annotation only if a test or suite follows it, and not one that is always skipped. */
const ANNOTATION_PATTERN = /^ *\/\/ @contract (.+)(?=\n(?: *\/\/.*\n)* *(?:it|describe)\b(?!\.(?:skip|todo)\b))/gm;

const readSource = (file) => readFileSync(join(REPOSITORY_ROOT, file), 'utf8');

/** One section heading per annotation in the test files. */
function listAnnotatedSections() {
  return globSync('{src,templates,test}/**/*.test.ts', { cwd: REPOSITORY_ROOT }).flatMap((file) =>
    Array.from(readSource(file).matchAll(ANNOTATION_PATTERN), ([, section]) => section),
  );
}

const annotatedSections = listAnnotatedSections();

it.each(Object.entries(MIN_TEST_COUNTS))('has tests for the contract section "%s"', (section, minTestCount) => {
  const testCount = annotatedSections.filter((annotated) => annotated === section).length;
  expect(testCount).toBeGreaterThanOrEqual(minTestCount);
});

it('has no annotation for an unknown section', () => {
  expect(annotatedSections.filter((section) => !Object.hasOwn(MIN_TEST_COUNTS, section))).toEqual([]);
});

it.each(Object.entries(REFUSAL_CODES_BY_FILE))('finds the listed refusal codes in %s', (file, codes) => {
  const source = readSource(file);
  expect(codes.filter((code) => !source.includes(`'${code}'`))).toEqual([]);
});

it.skipIf(!hasFixtures)('covers every section and refusal code of the contract', () => {
  const contract = readFileSync(join(FIXTURES_DIRECTORY, '../spec/templates.txt'), 'utf8');
  const blocks = contract.split('\n\n').slice(1);
  const headings = blocks.filter((block) => /^[^\n{]{1,50}[^.:}\n]$/.test(block));
  const rows = blocks
    .find((block) => block.startsWith('Code\tWhen'))
    .split('\n')
    .slice(1);
  expect(Object.keys(MIN_TEST_COUNTS)).toEqual(headings);
  expect(Object.values(REFUSAL_CODES_BY_FILE).flat()).toEqual(
    expect.arrayContaining(rows.flatMap((row) => row.split('\t')[0].split(', '))),
  );
});
