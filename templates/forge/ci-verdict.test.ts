import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { buildResult, decideUnchangedResults } from '../../test/support/ci-results.ts';
import { selectResults } from './ci-selection.ts';
import { decideVerdict } from './ci-verdict.ts';

const HOUR_MS = 3_600_000;
const NAMES = ['build', 'test', 'lint'];

const resultArbitrary = fc.record({
  kind: fc.constantFrom('job', 'job', 'job', 'group'),
  name: fc.constantFrom(...NAMES),
  // Successes are frequent, so that many generated sets pass.
  state: fc.oneof(
    { weight: 3, arbitrary: fc.constant('succeeded') },
    {
      weight: 2,
      arbitrary: fc.constantFrom('queued', 'running', 'delayed', 'blocked', 'skipped', 'neutral', 'failed'),
    },
  ),
  relevance: fc.constantFrom('direct', 'direct', 'indirect', 'other_ref', 'incidental'),
  groupId: fc.option(fc.nat(4)),
});
const caseArbitrary = fc.record({
  results: fc
    .array(resultArbitrary, { maxLength: 5 })
    .map((results) =>
      results.map(({ groupId, ...result }, id) =>
        buildResult({ ...result, id, groups: groupId === null ? [] : [{ id: groupId, name: 'CI' }] }),
      ),
    ),
  userRequired: fc.subarray(NAMES, { maxLength: 1 }),
  ruleRequired: fc.subarray(NAMES, { maxLength: 2 }),
  isDraft: fc.boolean(),
  unchangedMs: fc.constantFrom(0, 20_000, 180_000, 7 * HOUR_MS),
});

function decideCase({ results, userRequired, ruleRequired, isDraft, unchangedMs }) {
  const report = { results, requirements: ruleRequired.map((name) => ({ name })), caveats: [] };
  const selection = selectResults(report, { required: userRequired.join(), ignore: '', isDraft });
  return decideVerdict(selection, { unchangedMs, quietMs: unchangedMs }).verdict;
}

describe('for any set of results', () => {
  const options = { seed: 20_270_301, numRuns: 5000 };

  it('passed requires a successful job, every required one, and nothing failed or unfinished', async () => {
    let passedCount = 0;
    const property = fc.property(caseArbitrary, (input) => {
      if (decideCase(input) !== 'passed') return;
      passedCount++;
      const { results, userRequired, ruleRequired, isDraft, unchangedMs } = input;
      const jobs = results.filter(({ kind }) => kind === 'job');
      const successes = jobs.filter(({ state, relevance }) => state === 'succeeded' && relevance !== 'other_ref');
      const requiredNames = [...userRequired, ...ruleRequired];
      expect(successes.some(({ name, relevance }) => relevance === 'direct' || requiredNames.includes(name))).toBe(
        true,
      );
      expect(successes.map(({ name }) => name)).toEqual(expect.arrayContaining(userRequired));
      const acceptedStates = ['succeeded', 'neutral', ...(isDraft ? [] : ['skipped'])];
      const acceptedNames = jobs.filter(({ state }) => acceptedStates.includes(state)).map(({ name }) => name);
      expect(acceptedNames).toEqual(expect.arrayContaining(ruleRequired));
      for (const { state } of jobs.filter(({ relevance }) => relevance !== 'incidental'))
        expect(['succeeded', 'neutral', 'skipped']).toContain(state);
      expect(unchangedMs).toBeGreaterThanOrEqual(20_000);
    });
    await fc.assert(property, options);
    expect(passedCount).toBeGreaterThan(100);
  });

  it('there is a verdict once nothing has changed for six hours', async () => {
    const property = fc.property(
      caseArbitrary,
      (input) => decideCase({ ...input, unchangedMs: 6 * HOUR_MS }) !== 'pending',
    );
    await fc.assert(property, options);
  });

  it('their order does not change the verdict', async () => {
    const property = fc.property(
      caseArbitrary,
      (input) => decideCase(input) === decideCase({ ...input, results: input.results.toReversed() }),
    );
    await fc.assert(property, options);
  });
});

const test = buildResult({ name: 'test' });
const skippedBuild = buildResult({ name: 'build', state: 'skipped' });
const requirements = [{ name: 'build' }];

it.each([
  ['a skipped job that a rule requires', 'passed', [test, skippedBuild], { requirements }],
  ['the same on a draft', 'skipped', [test, skippedBuild], { requirements, isDraft: true }],
  ['a skipped job that the user requires', 'skipped', [test, skippedBuild], { required: 'build' }],
  ['an absent job that a rule requires', 'failed', [test], { requirements }],
  ['the same, ignored by the user', 'passed', [test], { requirements, ignore: 'build' }],
  [
    'a required name from another app',
    'failed',
    [buildResult({ name: 'build', appId: 2 })],
    { requirements: [{ name: 'build', appId: 1 }] },
  ],
  ['a success on another ref alone', 'no_checks', [buildResult({ relevance: 'other_ref' })], {}],
  [
    'an indirect success that the user requires',
    'passed',
    [buildResult({ relevance: 'indirect' })],
    { required: 'test' },
  ],
  [
    'an incidental failure that the user requires',
    'failed',
    [buildResult({ relevance: 'incidental', state: 'failed' })],
    { required: 'test' },
  ],
  [
    'an incidental success named like a skipped required job',
    'skipped',
    [skippedBuild, buildResult({ name: 'build', relevance: 'incidental' })],
    { required: 'build' },
  ],
  [
    'a required matrix job with a comma in brackets',
    'passed',
    [buildResult({ name: 'test: [a, b]' })],
    { required: 'test: [a, b]' },
  ],
])('%s is %s', (_description, verdict, results, options) => {
  expect(decideUnchangedResults(results, options).verdict).toBe(verdict);
});

it.each([
  ['queued', 2],
  ['running', 6],
])('a job that stays %s is blocked after %d hours', (state, hours) => {
  const decideAfter = (unchangedMs) => decideUnchangedResults([buildResult({ state })], { unchangedMs }).verdict;
  expect(decideAfter(hours * HOUR_MS - 1)).toBe('pending');
  expect(decideAfter(hours * HOUR_MS)).toBe('blocked');
});
