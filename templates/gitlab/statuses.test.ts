import { expect, it } from 'vitest';
import { buildResult, decideUnchangedResults, listBlockerKinds } from '../../test/support/ci-results.ts';
import { getSourceRelevance, getState, listMergeStatusBlockers } from './statuses.ts';

const expandValues = (values, ...expectations) => values.split(/\s+/).map((value) => [value, ...expectations]);

it.each([
  ['success', 'passed', 'passed', 'passed'],
  ['skipped', 'skipped', 'passed', 'passed'],
  ['manual', 'blocked', 'blocked', 'passed'],
  ...expandValues('failed canceled', 'failed', 'failed', 'passed'),
  ...expandValues(
    'created waiting_for_resource preparing waiting_for_callback pending running canceling scheduled',
    'pending',
    'pending',
    'pending',
  ),
  ['novel', 'blocked', 'blocked', 'blocked'],
])(
  'a %s job is %s alone, %s beside a success, and %s with allow_failure too',
  (status, verdictAlone, verdictBesideSuccess, verdictIfAllowed) => {
    const buildJob = (allowsFailure) => buildResult({ id: 2, state: getState(status, allowsFailure) });
    expect(decideUnchangedResults([buildJob(false)]).verdict).toBe(verdictAlone);
    expect(decideUnchangedResults([buildResult(), buildJob(false)]).verdict).toBe(verdictBesideSuccess);
    expect(decideUnchangedResults([buildResult(), buildJob(true)]).verdict).toBe(verdictIfAllowed);
  },
);

it.each([
  ...expandValues('api external external_pull_request_event merge_request_event push trigger web', 'passed', 'failed'),
  ...expandValues('chat pipeline unknown novel', 'no_checks', 'failed'),
  ...expandValues(
    `container_registry_push dependency_management_security_update duo_workflow ondemand_dast_scan
    ondemand_dast_validation pipeline_execution_policy_schedule schedule security_orchestration_policy webide`,
    'no_checks',
    'passed',
  ),
])(
  'a pipeline from %s is %s if it succeeds alone, and %s if it fails beside a success',
  (source, verdictAlone, verdictBesideSuccess) => {
    const relevance = getSourceRelevance(source);
    expect(decideUnchangedResults([buildResult({ relevance })]).verdict).toBe(verdictAlone);
    expect(decideUnchangedResults([buildResult(), buildResult({ relevance, state: 'failed' })]).verdict).toBe(
      verdictBesideSuccess,
    );
  },
);

it.each([
  ['mergeable', []],
  ...expandValues('unchecked checking preparing approvals_syncing not_open', ['checking']),
  ...expandValues('ci_still_running ci_must_pass', ['ci_required']),
  ['conflict', ['conflict']],
  ['need_rebase', ['behind']],
  ['discussions_not_resolved', ['unresolved_threads']],
  ['requested_changes', ['changes_requested']],
  ['draft_status', ['draft']],
  ['not_approved', ['review_required']],
  ['merge_time', ['scheduled']],
  ...expandValues(
    `commits_status title_regex jira_association_missing merge_request_blocked status_checks_must_pass
    security_policy_violations security_policy_pipeline_check locked_paths locked_lfs_files novel`,
    ['policy'],
  ),
])('with passing CI, the detailed_merge_status %s has the blockers %j', (status, kinds) => {
  expect(listBlockerKinds(listMergeStatusBlockers(status))).toEqual(kinds);
});
