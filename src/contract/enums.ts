// The CLI needs these lists at startup, so they are separate from the schemas.

/** From narrowest to widest. */
export const SCOPES = ['personal', 'project', 'org'] as const;
export const PROJECTION_FORMATS = ['cursor_rule', 'cursor_skill', 'mcp_prompt', 'cli_runbook', 'agent_bundle'] as const;
export const GATES = ['runs', 'capture', 'value_match', 'test_pass', 'agent_check'] as const;

export type Scope = (typeof SCOPES)[number];
export type ProjectionFormat = (typeof PROJECTION_FORMATS)[number];
export type Gate = (typeof GATES)[number];

/** The harnesses that Heed can connect to and wake. */
export const HARNESS_NAMES = ['claude-code', 'codex', 'cursor', 'opencode', 'pi', 'copilot'] as const;
export type Harness = (typeof HARNESS_NAMES)[number];

/** A capture candidate's confidence, in increasing order. */
export const CONFIDENCES = ['low', 'medium', 'high'] as const;

export const VERIFICATION_KINDS = [
  'human_review',
  'artifact_exists',
  'value_match',
  'test_pass',
  'agent_check',
] as const;

/** The kinds of proof and of automation that a vault's policy can forbid. */
export const FORBIDDABLE_STEP_KINDS = [...VERIFICATION_KINDS, 'agent_assisted', 'automatable'] as const;
