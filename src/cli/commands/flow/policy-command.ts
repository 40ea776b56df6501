import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Connection } from '../../../client/connection.ts';
import { CONFIDENCES } from '../../../contract/enums.ts';
import type { VaultPolicy } from '../../../contract/operations/vaults.ts';
import { toJson } from '../../../core/json.ts';
import { printResult } from '../../terminal/output.ts';
import { resolvePersonVaultContext, addVaultCommand, type FlowOptions } from './context.ts';

interface PolicyOptions extends FlowOptions {
  capture?: string;
  sessionExtraction?: string;
  forbidKinds?: string;
  captureMinSessions?: number;
  captureMinConfidence?: VaultPolicy['capture_min_confidence'];
  captureMaxPerSession?: number;
  captureMergeOverlap?: number;
}

function parseNumberArgument(text: string): number {
  if (!/^\d*\.?\d+$/.test(text)) throw new InvalidArgumentError('It must be a number.');
  return Number(text);
}

const createToggleOption = (flag: string, description: string): Option =>
  new Option(`${flag} <on|off>`, description).choices(['on', 'off']);

export function addPolicyCommand(flow: Command, connection: Connection): void {
  addVaultCommand(flow, 'policy', 'change what a vault allows (operator)')
    .addOption(createToggleOption('--capture', 'whether Heed may count routines in it'))
    .addOption(createToggleOption('--session-extraction', 'the default for people who have not chosen'))
    .option(
      '--capture-min-sessions <count>',
      'sessions in which something must recur (3 by default)',
      parseNumberArgument,
    )
    .addOption(
      new Option('--capture-min-confidence <level>', 'the lowest that is listed (medium by default)').choices(
        CONFIDENCES,
      ),
    )
    .option(
      '--capture-max-per-session <count>',
      'candidates that one session may list (2 by default)',
      parseNumberArgument,
    )
    .option(
      '--capture-merge-overlap <ratio>',
      'overlap from which a merge is offered (0.8 by default)',
      parseNumberArgument,
    )
    .option('--forbid-kinds <kinds>', 'kinds of proof or automation, separated by commas; empty for none')
    .action(async (options: PolicyOptions) => {
      const { call, vault_id } = await resolvePersonVaultContext(connection, options);
      const reply = await call('vault.policy', {
        vault_id,
        forbid_capture: options.capture ? options.capture === 'off' : undefined,
        session_extraction: options.sessionExtraction ? options.sessionExtraction === 'on' : undefined,
        capture_min_sessions: options.captureMinSessions,
        capture_min_confidence: options.captureMinConfidence,
        capture_max_per_session: options.captureMaxPerSession,
        capture_merge_overlap: options.captureMergeOverlap,
        forbid_kinds: options.forbidKinds?.split(/[\s,]+/).filter(Boolean) as VaultPolicy['forbid_kinds'],
      });
      await printResult(options, reply, `The policy of ${reply.vault_id} is ${toJson(reply.policy)}.`);
    });
}
