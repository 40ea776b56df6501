import type { CheckTrace } from '../../contract/check.ts';
import type { JournalEntry } from '../../contract/journal.ts';
import { isWithinNestingLimit, MAX_NESTING_DEPTH, toJson, type Json, type JsonText } from '../../core/json.ts';
import { truncateText } from '../../core/text.ts';
import { MAX_CALL_LENGTH } from './limits.ts';

export const LOG_CALL = 'console.log';

export interface TraceLimits {
  calls: number;
  logs: number;
  valueLength: number;
}

export const HISTORY_LIMITS: TraceLimits = { calls: 50, logs: 50, valueLength: 400 };
export const DRY_RUN_LIMITS: TraceLimits = { calls: 200, logs: 200, valueLength: 16 * 1024 };

/** Returns undefined if `text` exceeds the limits, or is not an array because the script modified the built-ins. */
export function parseCallArgs(text: string): Json[] | undefined {
  if (text.length > MAX_CALL_LENGTH || !text.startsWith('[')) return undefined;
  const args = JSON.parse(text) as Json[];
  // Each level of nesting takes two characters.
  return text.length <= 2 * MAX_NESTING_DEPTH || isWithinNestingLimit(args) ? args : undefined;
}

/** Builds a size-limited trace for the check's history, by concatenating the journal's JSON without parsing it. */
export function buildCheckTrace(journal: JournalEntry[], limits: TraceLimits): JsonText<CheckTrace> {
  const calls: string[] = [];
  const logs: string[] = [];
  let omittedCount = 0;
  const truncateJson = (json: string): string =>
    json.length <= limits.valueLength ? json : toJson(truncateText(json, limits.valueLength));
  const formatReplyField = (reply: string | undefined): string => {
    if (reply === undefined) return '';
    return reply.startsWith('!') ? `,"error":${reply.slice(1)}` : `,"result":${truncateJson(reply)}`;
  };
  for (const { kind, args, reply } of journal) {
    if (kind === LOG_CALL) {
      const line = logs.length < limits.logs ? parseCallArgs(args)?.[0] : undefined;
      if (typeof line === 'string') logs.push(truncateText(line, 500));
    } else if (calls.length >= limits.calls) {
      omittedCount++;
    } else {
      calls.push(
        `{"position":${calls.length},"kind":"${kind}","args":${truncateJson(args)}${formatReplyField(reply)}}`,
      );
    }
  }
  return `{"calls":[${calls.join()}],"calls_omitted":${omittedCount},"logs":${toJson(logs)}}` as JsonText<CheckTrace>;
}
