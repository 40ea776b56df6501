import * as z from 'zod';
import { isRecord, type Json } from '../core/json.ts';
import { parseDurationOrThrow, MINUTE } from '../core/duration.ts';
import { createCharLimitSchema, createUniqueListSchema, duration, filePath, json, text } from './fields.ts';

export const paramValue = z.union([z.string(), z.number()]);
export const paramValues = z.record(z.string(), paramValue);
/**
 * Unvalidated parameter values. Names are limited in length, because a refusal may quote one. `z.record` would drop
 * the name `__proto__`, which must be refused like any other unknown name.
 */
export const rawParams = json
  .refine(isRecord, { error: 'is not valid (expected object)', abort: true })
  .refine(
    (values) => Object.keys(values ?? {}).every((name) => name.length <= 256),
    'must have names of at most 256 characters',
  )
  .meta({ type: 'object' }) as z.ZodType<Record<string, Json>, Record<string, Json>>;

const commonFields = {
  description: createCharLimitSchema(300).optional(),
  default: paramValue.optional(),
  internal: z.boolean().optional().describe('Omit it from help and MCP, if it has a default'),
};
/** Empty only in a bundled template, where the agent's allowed directories are the bound. */
const under = createUniqueListSchema(filePath);
const MIN_EXCEEDS_MAX_ISSUE = { path: ['min'], error: 'must not exceed max' };
const ONLY_IF_NO_ISSUES = { when: ({ issues }: { issues: readonly unknown[] }) => issues.length === 0 };

export const paramDeclaration = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('path'), under, ...commonFields }),
  z.strictObject({ type: z.literal('repo'), under, ...commonFields }),
  z.strictObject({ type: z.literal('url'), hosts: createUniqueListSchema(text).min(1), ...commonFields }),
  z
    .strictObject({
      type: z.literal('duration'),
      min: duration.refine((min) => parseDurationOrThrow(min) >= MINUTE, 'must be at least 60s'),
      max: duration,
      ...commonFields,
    })
    .refine(({ min, max }) => parseDurationOrThrow(min) <= parseDurationOrThrow(max), {
      ...MIN_EXCEEDS_MAX_ISSUE,
      ...ONLY_IF_NO_ISSUES,
    }),
  z
    .strictObject({ type: z.literal('integer'), min: z.int(), max: z.int(), ...commonFields })
    .refine(({ min, max }) => min <= max, { ...MIN_EXCEEDS_MAX_ISSUE, ...ONLY_IF_NO_ISSUES }),
  z.strictObject({
    type: z.literal('string'),
    max_bytes: z.int().min(1).max(4096),
    list: z.boolean().optional().describe('The value is a list, with one item on each line'),
    ...commonFields,
  }),
  z.strictObject({ type: z.literal('enum'), values: createUniqueListSchema(text, 32).min(1), ...commonFields }),
  z.strictObject({ type: z.literal('timestamp'), max_ahead: duration, ...commonFields }),
]);

export const paramDeclarations = z
  .record(z.string().regex(/^[a-z0-9_]{1,32}$/, 'must be named with 1 to 32 of a-z, 0-9 and _'), paramDeclaration)
  .refine((params) => Object.keys(params).length <= 16, 'must have at most 16 parameters');

export const templateLimits = z.strictObject({
  max_per_agent: z.int().min(1).max(100),
  max_live: z.int().min(1).max(10_000).optional(),
  max_lifetime: duration,
});

export type ParamDeclaration = z.infer<typeof paramDeclaration>;
export type ParamDeclarations = Record<string, ParamDeclaration>;
export type ParamValue = z.infer<typeof paramValue>;
export type ParamValues = Record<string, ParamValue>;
export type TemplateLimits = z.infer<typeof templateLimits>;
