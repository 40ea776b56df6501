// Converts GitLab's statuses. Makes no host calls.
import type { Blocker, BlockerKind, CiResult } from '../forge/forge.ts';

const STATES: Record<string, CiResult['state']> = {
  created: 'queued',
  waiting_for_resource: 'queued',
  pending: 'queued',
  preparing: 'running',
  waiting_for_callback: 'running',
  running: 'running',
  canceling: 'running',
  scheduled: 'delayed',
  manual: 'blocked',
  success: 'succeeded',
  skipped: 'skipped',
  failed: 'failed',
  canceled: 'failed',
};

/** Converts the status of a job or pipeline. An unknown status is blocked. */
export function getState(status: string, allowsFailure: boolean): CiResult['state'] {
  if (allowsFailure && status === 'manual') return 'skipped';
  const state = STATES[status] ?? 'blocked';
  return allowsFailure && state === 'failed' ? 'neutral' : state;
}

/** These sources run on a branch's tip for another reason than testing it. GitLab itself starts all but the first. */
const INCIDENTAL_SOURCES = [
  'schedule',
  'container_registry_push',
  'dependency_management_security_update',
  'duo_workflow',
  'ondemand_dast_scan',
  'ondemand_dast_validation',
  'pipeline_execution_policy_schedule',
  'security_orchestration_policy',
  'webide',
];
const DIRECT_SOURCES = [
  'api',
  'external',
  'external_pull_request_event',
  'merge_request_event',
  'push',
  'trigger',
  'web',
];

/** `chat`, `pipeline` and an unknown source are indirect. */
export function getSourceRelevance(source: string): CiResult['relevance'] {
  if (DIRECT_SOURCES.includes(source)) return 'direct';
  return INCIDENTAL_SOURCES.includes(source) ? 'incidental' : 'indirect';
}

/** Any other value is a rule of the project, such as `title_regex`, or is unknown. */
const MERGE_STATUS_BLOCKERS: Record<string, BlockerKind> = {
  unchecked: 'checking',
  checking: 'checking',
  preparing: 'checking',
  approvals_syncing: 'checking',
  not_open: 'checking',
  ci_still_running: 'ci_running',
  ci_must_pass: 'ci_required',
  conflict: 'conflict',
  need_rebase: 'behind',
  discussions_not_resolved: 'unresolved_threads',
  requested_changes: 'changes_requested',
  draft_status: 'draft',
  not_approved: 'review_required',
  merge_time: 'scheduled',
};

/** Converts a merge request's `detailed_merge_status`. */
export function listMergeStatusBlockers(status: string): Blocker[] {
  if (status === 'mergeable') return [];
  const kind = MERGE_STATUS_BLOCKERS[status];
  return [kind ? { kind } : { kind: 'policy', detail: status, id: status }];
}
