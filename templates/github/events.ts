import type { CiResult } from '../forge/forge.ts';

/** These run the workflow on the commit and ref of the event. */
const DIRECT_EVENTS = [
  'create',
  'deployment',
  'deployment_status',
  'merge_group',
  'pull_request',
  'push',
  'registry_package',
  'release',
  'workflow_call',
  'workflow_dispatch',
];

/** These run on the default branch's latest commit, whatever caused them. `dynamic` is for Dependabot, Pages and CodeQL. */
const INCIDENTAL_EVENTS = [
  'branch_protection_rule',
  'check_run',
  'check_suite',
  'delete',
  'discussion',
  'discussion_comment',
  'dynamic',
  'fork',
  'gollum',
  'image_version',
  'issue_comment',
  'issues',
  'label',
  'milestone',
  'page_build',
  'project',
  'project_card',
  'project_column',
  'public',
  'repository_dispatch',
  'schedule',
  'status',
  'watch',
];

/**
 * Every other event is indirect: `pull_request_target` and `workflow_run` check out other code by default,
 * `pull_request_review` and `pull_request_review_comment` respond to a review, and a new event is unknown.
 */
export function getEventRelevance(event: string): CiResult['relevance'] {
  if (DIRECT_EVENTS.includes(event)) return 'direct';
  return INCIDENTAL_EVENTS.includes(event) ? 'incidental' : 'indirect';
}
