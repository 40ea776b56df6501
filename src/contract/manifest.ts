import { Cron } from 'croner';
import * as z from 'zod';
import { parseTimestamp } from '../core/timestamp.ts';
import {
  createByteLimitSchema,
  createCharLimitSchema,
  createDurationSchema,
  createUniqueListSchema,
  duration,
  filePath,
  identifier,
  text,
} from './fields.ts';
import { agentGrant } from './agent-state.ts';
import { fetchGrant } from './fetch-grant.ts';
import { ACTIONS } from './inbox-item.ts';
import { checkLocalGrantParams, loopbackGrant, processGrant } from './local-grants.ts';
import { paramDeclarations, templateLimits, type ParamDeclarations, type TemplateLimits } from './params.ts';
import { allowPlaceholder } from './placeholder-schema.ts';
import { checkSummaryParams, summaryParts } from './watch-summary.ts';

function isTruthyWithoutError(callback: () => unknown): boolean {
  try {
    return Boolean(callback());
  } catch {
    return false;
  }
}

const cron = z
  .string()
  .refine(
    (pattern) => pattern.trim().split(/\s+/).length === 5 && isTruthyWithoutError(() => new Cron(pattern).nextRun()),
    'must be five cron fields that name a time that occurs',
  );

const timeZone = z
  .string()
  .refine(
    (timeZone) => isTruthyWithoutError(() => new Intl.DateTimeFormat('en', { timeZone })),
    'must be an IANA time zone',
  );

const timestamp = z.string().refine((value) => parseTimestamp(value) !== undefined, 'must be an RFC 3339 time in UTC');

export const eventName = z.string().regex(/^[\w.-]{1,64}$/, 'must be 1 to 64 letters, digits, dots, dashes or _');

const eventPattern = z.strictObject({
  module: eventName,
  name: allowPlaceholder(eventName),
  version: z.int32().min(1),
  match: z
    .record(eventName, allowPlaceholder(createByteLimitSchema(1, 256)))
    .refine((match) => Object.keys(match).length <= 8, 'must have at most 8 headers')
    .optional(),
  max_age: duration.optional(),
  lookback: createDurationSchema('1s', '7d').optional(),
});

const schedule = z.strictObject({
  interval: allowPlaceholder(createDurationSchema('60s', '365d')).optional(),
  cron: cron.optional(),
  tz: timeZone.optional(),
  at: allowPlaceholder(timestamp).optional(),
  missed: z.enum(['once', 'skip', 'each']).optional(),
  each_cap: z.int().min(1).max(10).optional(),
  on_change: z.boolean().optional(),
  hints: createUniqueListSchema(eventPattern).optional(),
});

const sink = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.undefined().optional(), agent: identifier, digest_max: z.enum(ACTIONS) }),
  z.strictObject({ kind: z.literal('wait') }),
]);

const roots = createUniqueListSchema(filePath);

const manifestFields = z.strictObject({
  $schema: text.optional(),
  format: z.literal(1).optional(),
  id: z.string().regex(/^[a-z0-9_-]{1,63}$/, 'must be 1 to 63 of a-z, 0-9, _ and -'),
  version: z.int32().min(1),
  purpose: createByteLimitSchema(1, 1024),
  title: createCharLimitSchema(80).optional(),
  explanation: createCharLimitSchema(1500).optional(),
  changes: createCharLimitSchema(600).optional(),
  summary: summaryParts.optional(),
  trigger: z.strictObject({
    schedule: schedule.optional(),
    events: createUniqueListSchema(eventPattern).min(1).optional(),
  }),
  max_rate: z.int().min(1).max(60_000).optional(),
  sinks: createUniqueListSchema(sink).optional(),
  status: createUniqueListSchema(identifier).optional(),
  fs: z.strictObject({ read: roots.optional(), write: roots.optional() }).optional(),
  git: z.strictObject({ read: roots.optional() }).optional(),
  net: z
    .strictObject({
      fetch: createUniqueListSchema(fetchGrant).optional(),
      loopback: loopbackGrant.optional(),
    })
    .optional(),
  process: processGrant.optional(),
  agent: agentGrant.optional(),
  ops: createUniqueListSchema(z.strictObject({ module: eventName, op: z.literal('events_get') })).optional(),
  deadline: createDurationSchema('1s', '24h').optional(),
  concurrency: z.literal(1).optional(),
  params: paramDeclarations.optional(),
  template: templateLimits.optional(),
  state_epoch: z.int32().min(1).optional(),
});

export const manifestSchema = manifestFields.superRefine(checkLocalGrantParams).superRefine(checkSummaryParams);

export type Manifest = z.infer<typeof manifestSchema>;
export type EventPattern = z.infer<typeof eventPattern>;
export type TemplateManifest = Manifest & { params: ParamDeclarations; template: TemplateLimits };

export function isTemplate(manifest: Manifest): manifest is TemplateManifest {
  return manifest.params !== undefined && manifest.template !== undefined;
}

export const MANIFEST_DEFAULTS = {
  max_rate: 60,
  deadline: '10m',
  state_epoch: 1,
  each_cap: 3,
  missed: 'once',
  tz: 'UTC',
  methods: ['GET', 'HEAD'],
  paths: ['/'],
} as const;
