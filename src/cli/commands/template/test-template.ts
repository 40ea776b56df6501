import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { normalizeParamValues } from '../../../client/set-watch.ts';
import { EMPTY_DIRECTORY_BOUNDS } from '../../../contract/directory-bounds.ts';
import { json, parseOrThrow } from '../../../contract/fields.ts';
import { OUTCOMES } from '../../../contract/inbox-item.ts';
import type { CallReply } from '../../../contract/journal.ts';
import { isTemplate } from '../../../contract/manifest.ts';
import type { DryRunCheck } from '../../../contract/operations/dry-run.ts';
import { parseManifest } from '../../../contract/parse-manifest.ts';
import { createReadRefusal } from '../../../contract/read-refusal.ts';
import { Refusal } from '../../../contract/refusal.ts';
import { systemClock } from '../../../core/clock.ts';
import { getErrorMessage } from '../../../core/errors.ts';
import { readTextFile } from '../../../core/files.ts';
import { isRecord, toJson, type Json } from '../../../core/json.ts';
import { DryRunner } from '../../../engine/checks/dry-run.ts';
import { Sandbox } from '../../../engine/sandbox/sandbox.ts';
import type { SentItem } from '../../../host/scope.ts';
import { validateJobSource, validateTemplateSource } from '../../../watches/templates/validate.ts';
import { bindParams, NO_PARAMS } from '../../../watches/instances/param-values.ts';
import { buildPlan } from '../../../watches/instances/plan.ts';
import { readTemplateSource } from './source.ts';

const TEST_AGENT_ID = 'agent_0000000000000000';

const expectationSchema = z.strictObject({
  result: json,
  error: z.string().nullable(),
  items: z.int(),
  outcome: z.enum(OUTCOMES).nullable(),
  ended: z.boolean(),
});

const testFileSchema = z.strictObject({
  params: z.record(z.string(), json).default({}),
  checks: z
    .array(
      z.strictObject({
        trigger: json.optional(),
        replies: z.record(z.string(), z.array(json, 'must be a list of replies').min(1)).default({}),
        expect: expectationSchema.partial().default({}),
      }),
    )
    .min(1),
});

export interface TestedCheck extends DryRunCheck {
  items: SentItem['content'][];
  ended: boolean;
  /** One message for each expectation that the check did not meet. */
  faults: string[];
}

function readTestFile(path: string): z.output<typeof testFileSchema> {
  let document: unknown;
  try {
    document = JSON.parse(readTextFile(path));
  } catch (error) {
    throw createReadRefusal(error, `${path} cannot be read as JSON: ${getErrorMessage(error)}`);
  }
  return parseOrThrow(
    testFileSchema,
    document,
    ({ field, message }) => new Refusal('invalid_params', `In ${path}, ${field || 'the content'} ${message}.`),
  );
}

/** In a test file, `{ "$error": CODE }` mocks a failed call. Any other value is the call's result. */
const toCallReply = (mockValue: Json): CallReply =>
  isRecord(mockValue) && typeof mockValue['$error'] === 'string'
    ? { error: { code: mockValue['$error'], message: 'as the test says' } }
    : { value: mockValue };

/** Runs a template or job script in the real sandbox against the mock replies in `testPath`, without a daemon. */
export async function testTemplate(directory: string, testPath = join(directory, 'test.json')): Promise<TestedCheck[]> {
  const source = readTemplateSource(directory);
  const validationContext = { now: Date.now(), forbidden: [] };
  const manifest = parseManifest(source.manifest).params
    ? validateTemplateSource(source, validationContext)
    : validateJobSource(source).manifest;
  const test = readTestFile(testPath);
  const boundParams = isTemplate(manifest)
    ? bindParams(
        manifest,
        normalizeParamValues(manifest, { params: test.params, workingDirectory: resolve(directory) }),
        validationContext,
      )
    : NO_PARAMS;
  const plan = buildPlan(manifest, TEST_AGENT_ID, boundParams);

  await using sandbox = new Sandbox({
    clock: systemClock,
    forbidden: [],
    shouldKeepWarm: () => false,
    onProgress: () => undefined,
  });
  const dryRunner = new DryRunner(sandbox, source.script, plan, boundParams.values, EMPTY_DIRECTORY_BOUNDS);
  const due = plan.schedule?.kind === 'at' ? plan.schedule.timeMs : validationContext.now;
  const testedChecks: TestedCheck[] = [];
  for (const { trigger = { kind: 'schedule', due }, replies, expect } of test.checks) {
    const mockReplies = Object.fromEntries(
      Object.entries(replies).map(([kind, list]) => [kind, list.map(toCallReply)]),
    );
    const { check, report } = await dryRunner.run(dryRunner.withFirstFlag(trigger), { replies: mockReplies });
    const { resolution, end = false } = report.requests;
    const observed = {
      result: check.result,
      error: check.error?.code ?? null,
      items: report.items.length,
      outcome: resolution?.outcome ?? null,
      ended: end,
    };
    // An error fails the test unless `expect` names it. Other fields are compared only if `expect` has them.
    const faults = Object.entries({ error: null, ...expect })
      .map(([name, expected]) => ({ name, expected, actual: observed[name as keyof typeof observed] }))
      .filter(({ expected, actual }) => !isDeepStrictEqual(expected, actual))
      .map(({ name, expected, actual }) => `expected ${name} to be ${toJson(expected)}, but it is ${toJson(actual)}`);
    testedChecks.push({ ...check, items: report.items.map((item) => item.content), ended: end, faults });
  }
  return testedChecks;
}
