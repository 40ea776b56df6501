import { schema } from '@octokit/graphql-schema';
import { describe, expect, it } from 'vitest';
import { decideUnchangedResults, listBlockerKinds } from '../../test/support/ci-results.ts';
import { RepoClient } from '../forge/client.ts';
import { GITHUB_API } from './api.ts';
import { listStateBlockers } from './merge-state.ts';
import { buildCiResults } from './results.ts';

const NOW = Date.parse('2027-03-01T00:00:00Z');
const TEN_MINUTES_AGO = new Date(NOW - 600_000).toISOString();
const REPO_CLIENT = new RepoClient({ repo: 'acme/widget', host: 'github.com' }, GITHUB_API);
REPO_CLIENT.oldestServerTime = NOW;

const listEnumValues = (name) =>
  schema.json.__schema.types.find((type) => type.name === name).enumValues.map((value) => value.name.toLowerCase());

const buildCheck = (id, conclusion, overrides) => ({
  id,
  name: `job ${id}`,
  status: 'completed',
  conclusion,
  completed_at: TEN_MINUTES_AGO,
  check_suite: { id },
  ...overrides,
});

/** Builds a completed workflow run with one job. */
const buildRun = (id, conclusion, runOverrides, checkOverrides) => ({
  run: {
    id,
    check_suite_id: id,
    workflow_id: 1,
    name: 'CI',
    event: 'push',
    head_branch: 'main',
    status: 'completed',
    conclusion,
    updated_at: TEN_MINUTES_AGO,
    ...runOverrides,
  },
  check: buildCheck(id, conclusion, { name: 'test', ...checkOverrides }),
});

function decideChecks({ runs = [], checks = [], statuses = [], ref }, options) {
  const allChecks = [...checks, ...runs.map(({ check }) => check)];
  const commitChecks = { runs: runs.map(({ run }) => run), checks: allChecks, statuses, ref, timedRunIds: [] };
  return decideUnchangedResults(buildCiResults(REPO_CLIENT, commitChecks), options).verdict;
}

/** Each row has a value, the verdict of a check with it alone, and the verdict beside a successful check. */
function describeValues(enumName, rows, buildInput) {
  describe(`${enumName}`, () => {
    it("has a row for each value in GitHub's schema", () => {
      expect(rows.map(([value]) => value)).toEqual(expect.arrayContaining(listEnumValues(enumName)));
    });

    it.each(rows)('%s is %s alone, and %s beside a success', (value, verdictAlone, verdictBesideSuccess) => {
      const input = buildInput(value);
      expect(decideChecks(input)).toBe(verdictAlone);
      expect(decideChecks({ ...input, checks: [...(input.checks ?? []), buildCheck(2, 'success')] })).toBe(
        verdictBesideSuccess,
      );
    });
  });
}

describeValues(
  'CheckConclusionState',
  [
    ['success', 'passed', 'passed'],
    ['neutral', 'no_checks', 'passed'],
    ['skipped', 'skipped', 'passed'],
    ...['action_required', 'cancelled', 'failure', 'stale', 'startup_failure', 'timed_out', 'novel'].map((value) => [
      value,
      'failed',
      'failed',
    ]),
  ],
  (conclusion) => ({ checks: [buildCheck(1, conclusion)] }),
);

describeValues(
  'CheckStatusState',
  [
    ...['completed', 'in_progress', 'pending', 'queued', 'requested'].map((value) => [value, 'pending', 'pending']),
    ['waiting', 'blocked', 'blocked'],
    ['novel', 'blocked', 'blocked'],
  ],
  (status) => ({ checks: [buildCheck(1, null, { status })] }),
);

describeValues(
  'StatusState',
  [
    ['success', 'passed', 'passed'],
    ['pending', 'pending', 'pending'],
    ['expected', 'pending', 'pending'],
    ...['error', 'failure', 'novel'].map((value) => [value, 'failed', 'failed']),
  ],
  (state) => ({ statuses: [{ id: 1, context: 'legacy', state }] }),
);

const expandEvents = (events, ...verdicts) => events.split(/\s+/).map((event) => [event, ...verdicts]);

it.each([
  ...expandEvents(
    `create deployment deployment_status merge_group pull_request push registry_package release workflow_call
    workflow_dispatch`,
    'passed',
    'failed',
  ),
  ...expandEvents(
    'pull_request_review pull_request_review_comment pull_request_target workflow_run novel',
    'no_checks',
    'failed',
  ),
  ...expandEvents(
    `branch_protection_rule check_run check_suite delete discussion discussion_comment dynamic fork gollum image_version
    issue_comment issues label milestone page_build project project_card project_column public repository_dispatch
    schedule status watch`,
    'no_checks',
    'passed',
  ),
])(
  'a run for %s is %s if it succeeds alone, and %s if it fails beside a successful push',
  (event, verdictAlone, verdictBesidePush) => {
    expect(decideChecks({ runs: [buildRun(1, 'success', { event })] })).toBe(verdictAlone);
    const runs = [buildRun(1, 'success'), buildRun(2, 'failure', { event, workflow_id: 2 })];
    expect(decideChecks({ runs })).toBe(verdictBesidePush);
  },
);

it.each([
  ['a push to the same ref', 'passed', {}, {}],
  ['a push to another ref', 'failed', {}, { head_branch: 'other' }],
  ['a workflow_run run', 'failed', { event: 'workflow_run' }, { event: 'workflow_run' }],
  ['a deployment', 'failed', { event: 'deployment' }, { event: 'deployment' }],
  [
    'a dispatch with another title',
    'failed',
    { event: 'workflow_dispatch', display_title: 'staging' },
    { event: 'workflow_dispatch', display_title: 'production' },
  ],
])('a failed run and then a successful one, which is %s, is %s', (_description, verdict, first, second) => {
  expect(decideChecks({ runs: [buildRun(1, 'failure', first), buildRun(2, 'success', second)] })).toBe(verdict);
});

it('does not excuse a cancelled run by a successful one on another ref', () => {
  expect(decideChecks({ runs: [buildRun(1, 'cancelled'), buildRun(2, 'success', { head_branch: 'other' })] })).toBe(
    'failed',
  );
});

it('does not excuse a run that was cancelled long after its duplicate had succeeded', () => {
  const cancelledAt = new Date(NOW).toISOString();
  const cancelledRun = buildRun(
    2,
    'cancelled',
    { event: 'pull_request', updated_at: cancelledAt },
    { completed_at: cancelledAt },
  );
  expect(decideChecks({ runs: [buildRun(1, 'success'), cancelledRun] })).toBe('failed');
});

it('does not pass a branch for the success of its commit on another branch', () => {
  const runs = [buildRun(1, 'success', { head_branch: 'topic' })];
  expect(decideChecks({ runs, ref: 'main' })).toBe('no_checks');
  expect(decideChecks({ runs, ref: 'topic' })).toBe('passed');
});

it.each([
  ['success', 'success', 'passed', {}],
  ['failure', 'failure', 'failed', {}],
  [null, 'failure', 'failed', {}],
  [null, 'success', 'no_checks', {}],
  [null, 'failure', 'pending', { started_at: new Date(NOW).toISOString() }],
])(
  'an in_progress check with the conclusion %s, ten minutes after its run ended in %s, is %s',
  (conclusion, runConclusion, verdict, overrides) => {
    const runs = [
      buildRun(1, runConclusion, {}, { status: 'in_progress', conclusion, completed_at: null, ...overrides }),
    ];
    expect(decideChecks({ runs })).toBe(verdict);
  },
);

it('finds a workflow that a ruleset requires by its path', () => {
  const requirements = [{ name: '.github/workflows/scan.yml', isWorkflowPath: true }];
  const decidePath = (path) => decideChecks({ runs: [buildRun(1, 'success', { path })] }, { requirements });
  expect(decidePath('.github/workflows/ci.yml')).toBe('failed');
  expect(decidePath('.github/workflows/scan.yml@main')).toBe('passed');
});

describe('mergeable_state', () => {
  const rows = [
    ['clean', []],
    ['has_hooks', []],
    ['unstable', []],
    ['behind', ['behind']],
    ['blocked', ['unexplained']],
    ['dirty', ['conflict']],
    ['draft', ['draft']],
    ['unknown', ['checking']],
    ['novel', ['policy']],
  ];

  it("has a row for each value in GitHub's schema", () => {
    expect(rows.map(([value]) => value)).toEqual(expect.arrayContaining(listEnumValues('MergeStateStatus')));
  });

  it.each(rows)('%s has the blockers %j', (state, kinds) => {
    expect(listBlockerKinds(listStateBlockers(state))).toEqual(kinds);
  });
});
