import * as z from 'zod';
import { procedureIdSchema, semver } from './procedure.ts';
import { runRecord, scalars, stepState } from './run.ts';

export const REPORT_SCHEMA = 'heed.report/v1';

/** The machine-readable part of a run's report. Whoever wrote the report may have changed any field. */
export const reportRecord = z.object({
  schema: z.literal(REPORT_SCHEMA),
  run_id: runRecord.shape.run_id,
  flow_id: procedureIdSchema.nullable().describe('Null for a personal procedure'),
  flow_version: semver,
  patch: z.string().max(64).nullable().describe('The id of the change that the proofs are about'),
  inputs: scalars.describe('Only those that a command or a path is bound to'),
  steps: z.array(stepState.pick({ status: true, proof: true, stale: true, outputs: true })).max(200),
});

export type ReportRecord = z.infer<typeof reportRecord>;
