import type { Json } from '../core/json.ts';

/** Every refusal code, with its HTTP status. The codes are part of the public API. */
export const REFUSAL_STATUS = {
  invalid_params: 400,
  manifest_invalid: 400,
  script_invalid: 400,
  template_bound_invalid: 400,
  template_placeholder_invalid: 400,
  package_not_template: 400,
  package_has_params: 400,
  params_require_package: 400,
  params_not_allowed: 400,
  template_values_required: 400,
  event_name_mismatch: 400,
  param_missing: 400,
  param_unknown: 400,
  param_out_of_bounds: 400,
  lifetime_too_long: 400,
  flow_invalid: 400,
  unauthenticated: 401,
  not_permitted: 403,
  gate_closed: 403,
  tool_not_allowed: 403,
  not_found: 404,
  package_unknown: 404,
  agent_unknown: 404,
  event_not_visible: 404,
  flow_id_reserved: 409,
  package_not_approved: 409,
  package_version_conflict: 409,
  instance_limit_reached: 409,
  state_conflict: 409,
  step_out_of_order: 409,
  verification_unsatisfied: 409,
  too_large: 413,
  rate_limited: 429,
  internal: 500,
  agent_registry_unavailable: 503,
  daemon_unavailable: 503,
} as const;

export type RefusalCode = keyof typeof REFUSAL_STATUS;

export interface RefusalBody {
  code: RefusalCode;
  message: string;
  detail?: Record<string, Json>;
}

/** The only error type that an operation returns to its caller. `message` should state how to fix the problem. */
export class Refusal extends Error {
  readonly code: RefusalCode;
  readonly detail: RefusalBody['detail'];

  constructor(code: RefusalCode, message: string, detail?: RefusalBody['detail']) {
    super(message);
    this.code = code;
    this.detail = detail;
  }

  toJSON(): RefusalBody {
    return { code: this.code, message: this.message, ...(this.detail && { detail: this.detail }) };
  }
}

export function isRefusal(error: unknown, ...codes: RefusalCode[]): error is Refusal {
  return error instanceof Refusal && codes.includes(error.code);
}

/** Creates the error for an invalid request field, which a form shows beside that field. */
export const createFieldError = (field: string, message: string): Refusal =>
  new Refusal('invalid_params', message, { field });
