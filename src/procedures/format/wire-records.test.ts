import { expect, it } from 'vitest';
import * as z from 'zod';
import { buildBundle } from '../../../test/support/bundles.ts';
import { getWireSchema } from '../../contract/wire-schemas.ts';
import { buildProjection } from './projection/fidelity.ts';

it('publishes five JSON Schemas that accept their records and refuse incomplete ones', () => {
  const bundle = buildBundle();
  const provenance = { actor: 'abc', harness: 'cli' };
  const records = {
    flow: bundle.flow,
    flow_step: bundle.steps[0],
    flow_projection: buildProjection(bundle, 'cursor_rule'),
    flow_run: {
      schema: 'knowtation.flow_run/v0',
      run_id: 'run_1',
      flow_id: 'flow_a',
      flow_version: '1.0.0',
      scope: 'org',
      status: 'done',
      step_states: [],
      started: '2027-01-01T00:00:00Z',
      provenance,
    },
    flow_candidate: {
      schema: 'knowtation.flow_candidate/v0',
      candidate_id: 'cand_7f3a',
      suggested_title: 't',
      scope_hint: 'org',
      trigger_signal: 'repetition',
      observed_count: 3,
      evidence_refs: [],
      confidence: 'low',
      status: 'merged_into:flow_a',
      provenance,
    },
  };
  const matchesSchema = (name, record) => z.fromJSONSchema(getWireSchema(name)).safeParse(record).success;
  for (const [name, record] of Object.entries(records)) {
    expect(matchesSchema(name, record), name).toBe(true);
    expect(matchesSchema(name, { schema: record.schema }), name).toBe(false);
  }
});
