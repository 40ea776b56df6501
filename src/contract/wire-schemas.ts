import * as z from 'zod';
import { candidateRecord } from './candidate.ts';
import { procedureRecord, projectionRecord, stepRecord } from './procedure.ts';
import { Refusal } from './refusal.ts';
import { runRecord } from './run.ts';

const WIRE_SCHEMAS = {
  flow: procedureRecord,
  flow_step: stepRecord,
  flow_run: runRecord,
  flow_candidate: candidateRecord,
  flow_projection: projectionRecord,
};

/** The JSON Schema of `knowtation.NAME/v0`. */
export function getWireSchema(name: string): object {
  const [, schema] = Object.entries(WIRE_SCHEMAS).find(([schemaName]) => schemaName === name) ?? [];
  if (!schema) throw new Refusal('not_found', `The schemas are: ${Object.keys(WIRE_SCHEMAS).join(', ')}.`);
  return { title: `knowtation.${name}/v0`, ...z.toJSONSchema(schema, { io: 'input' }) };
}
