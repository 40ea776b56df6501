import { Argument, Option, type Command } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import type { Candidate } from '../../../contract/candidate.ts';
import { SCOPES, type Scope } from '../../../contract/enums.ts';
import { escapeLine } from '../../../core/text.ts';
import { describeCandidateTrigger } from '../../../procedures/format/describe-candidate.ts';
import { collectValues, createSessionOption } from '../../arguments.ts';
import { printResult } from '../../terminal/output.ts';
import {
  resolvePersonVaultContext,
  addVaultCommand,
  resolveVaultContext,
  printProposal,
  type FlowOptions,
} from './context.ts';

type OutlineOptions = FlowOptions & { title?: string; step?: string[]; session?: string };

const describeCandidate = (candidate: Candidate): string =>
  escapeLine(`${candidate.candidate_id}  ${candidate.suggested_title}`) +
  `\n  ${describeCandidateTrigger(candidate)}; ${candidate.status.replace('_', ' ')}${candidate.merge_into ? `; much like ${candidate.merge_into}` : ''}`;

export function addCaptureCommands(flow: Command, connection: Connection): void {
  const capture = flow.command('capture').description('routines that Heed has noticed, as candidates for procedures');
  const addStepOption = (subcommand: Command): Command =>
    subcommand.option('--step <text>', 'a line of the outline (repeatable)', collectValues);

  addVaultCommand(capture, 'list', 'list the candidates')
    .option('--all', 'include decided ones, and those of low confidence')
    .action(async (options: FlowOptions & { all?: boolean }) => {
      const { call, vault_id } = await resolveVaultContext(connection, options);
      const reply = await call('capture.list', { vault_id, all: options.all });
      await printResult(options, reply, reply.candidates.map(describeCandidate).join('\n') || 'No candidates.');
    });

  addStepOption(addVaultCommand(capture, 'describe <candidate_id>', 'give a candidate a title and an outline'))
    .option('--title <text>', 'what it is for')
    .action(async (candidate_id: string, options: OutlineOptions) => {
      const { call, vault_id } = await resolveVaultContext(connection, options);
      const reply = await call('capture.describe', {
        vault_id,
        candidate_id,
        title: options.title,
        outline: options.step,
      });
      await printResult(options, reply, describeCandidate(reply.candidate));
    });

  addStepOption(addVaultCommand(capture, 'suggest <title>', 'as an agent, suggest saving what this session did'))
    .addOption(createSessionOption())
    .action(async (title: string, options: OutlineOptions) => {
      const { call, vault_id } = await resolveVaultContext(connection, options);
      const reply = await call('capture.extract', {
        vault_id,
        title,
        outline: options.step,
        harness: 'cli',
        session: options.session ?? new Date().toISOString().slice(0, 10),
      });
      await printResult(
        options,
        reply,
        reply.candidates.map(describeCandidate).join('\n') ||
          'It is known already, or this session has reached its limit.',
      );
    });

  addVaultCommand(capture, 'extraction', 'show or choose whether your agents may suggest saving a session')
    .addArgument(new Argument('[choice]', 'your choice in this vault').choices(['on', 'off']))
    .action(async (choice: string | undefined, options: FlowOptions) => {
      const { call, vault_id } = await resolvePersonVaultContext(connection, options);
      const reply = await call('capture.preferences', {
        vault_id,
        session_extraction: choice === undefined ? undefined : choice === 'on',
      });
      const state = reply.session_extraction ? 'on' : 'off';
      await printResult(options, reply, `Session extraction is ${state} for you in the vault ${reply.vault_id}.`);
    });

  addVaultCommand(capture, 'promote <candidate_id>', 'turn a candidate into a proposal')
    .addOption(new Option('--scope <scope>', 'who the procedure is for').choices(SCOPES).makeOptionMandatory())
    .action(async (candidate_id: string, options: FlowOptions & { scope: Scope }) => {
      const { call, vault_id } = await resolvePersonVaultContext(connection, options);
      await printProposal(options, await call('capture.promote', { vault_id, candidate_id, scope: options.scope }));
    });

  addVaultCommand(capture, 'merge <candidate_id> <flow_id>', 'say that a procedure covers it').action(
    async (candidate_id: string, flow_id: string, options: FlowOptions) => {
      const { call, vault_id } = await resolvePersonVaultContext(connection, options);
      await printResult(
        options,
        await call('capture.merge', { vault_id, candidate_id, flow_id }),
        `Merged. To bring it into the steps: heed flow edit ${flow_id}`,
      );
    },
  );

  addVaultCommand(capture, 'reject <candidate_id>', 'reject a candidate permanently').action(
    async (candidate_id: string, options: FlowOptions) => {
      const { call, vault_id } = await resolvePersonVaultContext(connection, options);
      await printResult(options, await call('capture.reject', { vault_id, candidate_id }), 'Rejected.');
    },
  );
}
