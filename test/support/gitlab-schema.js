// The parts of GitLab's APIs that Heed uses. The source is GitLab's OpenAPI description: gitlabhq/gitlabhq,
// doc/api/openapi/openapi_v3.yaml at commit 3cdb310d12ed2cdc9a4ad2bae6ace9652691f3c8. It is generated: it types many
// fields as strings, and a list as one of its entries. A tag names another file of that repository that gives a fact:
//   [pipelines]    lib/api/ci/pipelines.rb at 00726ccc3c50
//   [request]      lib/api/entities/merge_request_basic.rb at 00726ccc3c50
//   [discussions]  doc/api/discussions.md at 00726ccc3c50
//   [versions]     lib/api/merge_request_diffs.rb at 00726ccc3c50, lib/api/entities/merge_request_diff.rb at 41946e65501d
//   [members]      doc/api/project_members.md at 0286e4c628d6
//   [status]       lib/api/entities/commit_status.rb at 1737a58c4276
//   [reviewers]    lib/api/merge_requests.rb
//   [trace]        lib/api/ci/jobs.rb
//   [graphql]      doc/api/graphql/reference/objects.md at 4319300a816f, and app/graphql/
// The description marks no field as required or nullable. Here a field is required unless it is `optional`, and an
// `optional` or `nullable` without a tag is Heed's assumption.
import * as z from 'zod';

const { array, boolean, int, strictObject, string } = z;
const dateTime = z.iso.datetime({ offset: true });
const integerParameter = string().regex(/^\d+$/);

// The description has each enum on the query parameter that filters by the field.
const createEnum = (values) => z.enum(values.split(/\s+/));
const ciStatus = createEnum(`created waiting_for_resource preparing waiting_for_callback pending running success failed
  canceling canceled skipped manual scheduled`);
const pipelineSource = createEnum(`unknown push web trigger schedule api external pipeline chat webide
  merge_request_event external_pull_request_event parent_pipeline ondemand_dast_scan ondemand_dast_validation
  security_orchestration_policy container_registry_push duo_workflow pipeline_execution_policy_schedule`);

const user = strictObject({ id: int(), username: string() });

const pipelineSummary = strictObject({
  id: int(),
  project_id: int(),
  sha: string(),
  ref: string(),
  status: ciStatus,
  source: pipelineSource,
  created_at: dateTime,
  updated_at: dateTime,
  web_url: string(),
});
const pipeline = pipelineSummary.extend({ yaml_errors: string().nullable() });

const jobBase = strictObject({
  id: int(),
  name: string(),
  status: ciStatus,
  allow_failure: boolean(),
  finished_at: dateTime.nullable(),
});
const commitStatus = jobBase.extend({ target_url: string().nullable(), pipeline_id: int() }); // [status]
const job = jobBase.extend({ failure_reason: string().optional(), web_url: string() });
const triggerJob = job.extend({ downstream_pipeline: pipelineSummary.nullable() });

const mergeRequestSummary = strictObject({
  iid: int(),
  state: createEnum('opened closed locked merged'),
  sha: string().nullable(), // Nullable: [graphql]
  source_branch: string(),
  target_branch: string(),
  source_project_id: int().nullable(), // Type: [request]. Nullable: [graphql]
  target_project_id: int(), // [request]
  draft: boolean(), // [request]
  has_conflicts: boolean(), // [request]
  detailed_merge_status: string(),
  author: user.nullable(), // Nullable: [graphql]
  updated_at: dateTime,
  web_url: string(),
});
const mergeRequest = mergeRequestSummary.extend({ head_pipeline: pipeline.nullable().optional() });

// [discussions]
const note = strictObject({
  id: int(),
  body: string(),
  author: user.nullable(),
  system: boolean(),
  resolvable: boolean(),
  resolved: boolean().optional(),
  position: strictObject({
    new_path: string(),
    old_path: string(),
    new_line: int().nullable(),
    old_line: int().nullable(),
  })
    .partial()
    .optional(),
});
const discussion = strictObject({ id: string(), notes: array(note) });

const approvals = strictObject({
  approved: boolean(),
  approved_by: array(strictObject({ user, approved_at: dateTime.optional() })),
  // The description has these two only in ApprovalState, which is its reply to a POST on the same path.
  approvals_required: int().optional(),
  approvals_left: int().optional(),
});

const diffVersion = strictObject({ id: int(), head_commit_sha: string(), created_at: dateTime }); // [versions]

const member = strictObject({
  id: int(), // Not nested in `user`: [members]
  state: string(), // Not nested in `user`: [members]
  access_level: int(), // [members]
  membership_state: createEnum('active awaiting').optional(),
});

const defineResource = (reply, query = {}) => ({ reply, query: strictObject(query).partial() });
const defineList = (entry, query) =>
  defineResource(array(entry), { page: integerParameter, per_page: integerParameter, ...query });

/** The GET endpoints, by their path after `/api/v4/projects/{id}`. A reply of `undefined` is plain text. */
export const GITLAB_ENDPOINTS = {
  '': defineResource(strictObject({ id: int() })),
  '/jobs/{id}/trace': defineResource(undefined), // Text: [trace]
  '/members/all/{id}': defineResource(member),
  '/merge_requests': defineList(mergeRequestSummary, {
    source_branch: string(),
    source_project_id: integerParameter,
    author_username: string(),
  }),
  '/merge_requests/{id}': defineResource(mergeRequest),
  '/merge_requests/{id}/approvals': defineResource(approvals),
  '/merge_requests/{id}/discussions': defineList(discussion),
  '/merge_requests/{id}/reviewers': defineList(strictObject({ user, state: string() })), // Pagination: [reviewers]
  '/merge_requests/{id}/versions': defineList(diffVersion),
  '/pipelines': defineList(pipelineSummary, { sha: string() }), // Entity: [pipelines]
  '/pipelines/{id}': defineResource(pipeline),
  '/pipelines/{id}/bridges': defineList(triggerJob),
  '/pipelines/{id}/jobs': defineList(job),
  '/pipelines/{id}/trigger_jobs': defineList(triggerJob), // Newer than the description: [pipelines]
  '/repository/commits/{ref}': defineResource(strictObject({ id: string(), parent_ids: array(string()) })),
  '/repository/commits/{ref}/merge_requests': defineList(mergeRequestSummary),
  '/repository/commits/{ref}/statuses': defineList(commitStatus, { pipeline_id: integerParameter }),
};

// [graphql]
export const GITLAB_GRAPHQL_TYPES = `
  type Query { currentUser: CurrentUser, project(fullPath: ID!): Project }
  type CurrentUser { username: String! }
  type Project { mergeRequest(iid: String!): MergeRequest }
  type MergeRequest { approvedBy: UserCoreConnection }
  type UserCoreConnection { nodes: [UserCore] }
  type UserCore { username: String!, bot: Boolean! }
`;
