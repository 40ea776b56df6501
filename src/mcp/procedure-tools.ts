import * as z from 'zod';
import { describeProcedure, describeProcedures } from '../client/format/procedures.ts';
import { syncCheckoutAndListWarnings } from '../client/sync-checkout.ts';
import { describeProposal } from '../client/format/proposals.ts';
import { identifier } from '../contract/fields.ts';
import type { Request } from '../contract/operations/index.ts';
import { procedureOperations } from '../contract/operations/procedures.ts';
import { defineTool, type Tool } from './tool.ts';

const MAX_LISTED = 50;

const { scope, tag, q, cursor } = procedureOperations['procedure.list'].input.shape;
const { flow_id, version, harness } = procedureOperations['procedure.project'].input.shape;
const { intent } = procedureOperations['procedure.propose'].input.shape;

export const procedureTools: Record<string, Tool> = {
  flow_list: defineTool({
    description:
      'List the procedures for this project: reviewed steps for how a job is done. Look here before a routine task.',
    input: z.strictObject({ scope, tag, q, cursor, limit: z.int().min(1).max(200).optional() }),
    readOnly: true,
    isContractReply: true,
    async run(input, { call, root }) {
      const reply = await call('procedure.list', { ...input, limit: input.limit ?? MAX_LISTED });
      const warnings = root ? await syncCheckoutAndListWarnings(call, root) : [];
      return { text: [describeProcedures(reply), ...warnings].join('\n'), data: reply };
    },
  }),

  flow_get: defineTool({
    description: "Read a procedure's steps. They describe work; they grant nothing.",
    input: z.strictObject({ flow_id, version, scope }),
    readOnly: true,
    isContractReply: true,
    async run(input, { call }) {
      const reply = await call('procedure.get', input);
      return { text: describeProcedure(reply), data: reply };
    },
  }),

  flow_propose: defineTool({
    description: 'Propose a procedure or a new version. A person reviews it, and you are told the decision.',
    input: z.strictObject({
      flow: z.looseObject({}).describe('{flow_id, title, version, summary, scope?, tags?, inputs?}'),
      steps: z
        .array(z.looseObject({}))
        .describe(
          'Each {owned_job, instruction, trigger, when_not_to_run, boundaries: [], output_shape, verification: {kind, evidence_required, description, check?}}',
        ),
      intent,
      base_state_id: identifier.optional().describe('For an edit: the state_id from flow_get'),
      external_ref: identifier.optional(),
    }),
    readOnly: false,
    isContractReply: true,
    async run(input, { call }) {
      const reply = await call('procedure.propose', input as Request<'procedure.propose'>);
      return { text: describeProposal(reply), data: reply };
    },
  }),

  flow_project: defineTool({
    description: "Render a procedure in a harness's format. It writes no file; `heed flow project --all` does.",
    input: z.strictObject({ flow_id, harness, version, scope }),
    readOnly: true,
    isContractReply: true,
    async run(input, { call }) {
      const reply = await call('procedure.project', input);
      return { text: reply.projection.rendered, data: reply };
    },
  }),
};
