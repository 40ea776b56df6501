import { Refusal } from '../../contract/refusal.ts';
import { parseDuration } from '../../core/duration.ts';
import type { Json } from '../../core/json.ts';
import { findRegexIssue } from '../../core/regex-issue.ts';
import type { ResolvableTemplate } from './resolver.ts';

/** Returns undefined if a value is unknown or of the wrong type, which the daemon refuses with a better message. */
export function applyDefaults(template: ResolvableTemplate, values: Record<string, Json>): object | undefined {
  const params = { ...values };
  for (const [name, param] of Object.entries(template.params)) {
    if (!('default' in param) || param.default === undefined) continue;
    const value = (params[name] ??= param.default);
    if (typeof value !== typeof param.default) return undefined;
    if (param.type === 'enum' && !param.values.some((allowedValue) => allowedValue === value)) return undefined;
  }
  return Object.keys(params).every((name) => name in template.params) ? params : undefined;
}

export function assertNoIssue(reason: string | undefined): void {
  if (reason) throw new Refusal('invalid_params', `${reason}.`);
}

export const validateRegex = async (regex: string): Promise<void> => assertNoIssue(await findRegexIssue(regex));

/** Returns 0 for a value that is not a duration, which the daemon refuses with a better message. */
export const readDurationMs = (value: Json | undefined): number =>
  (typeof value === 'string' && parseDuration(value)) || 0;
