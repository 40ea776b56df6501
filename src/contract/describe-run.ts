import { truncateText } from '../core/text.ts';
import type { StepState } from './run.ts';
import { WATCH_MARKERS } from './text-markers.ts';

export function describeWait(waiting: NonNullable<StepState['waiting']>): string {
  if (waiting.on === 'watch') return `the watch ${waiting.flow_id}`;
  if (waiting.on === 'person')
    return `a person to ${waiting.for === 'skip' ? 'allow the skip' : 'sign'} (heed approve ${waiting.proposal_id})${waiting.flow_id ? ', or to approve on the forge' : ''}`;
  return waiting.on === 'push' ? 'the new commit to be pushed' : 'another agent to sign';
}

/** `describeWait` as a participle phrase, for output that hooks read. */
export function describeWaiting(waiting: NonNullable<StepState['waiting']>): string {
  return waiting.on === 'watch'
    ? `${WATCH_MARKERS.awaited} ${waiting.flow_id}`
    : `waiting for ${describeWait(waiting)}`;
}

/** Summarizes the state of a step. Shared by cards, the CLI and the Hub. */
export function describeStepState({
  status,
  proof,
  stale,
  waiting,
  reason,
  evidence_ref,
  bound = {},
}: StepState): string {
  const values = Object.entries(bound).map(([name, value]) => `${name}=${truncateText(String(value), 80)}`);
  const details = [evidence_ref, ...values].filter(Boolean).join(', ');
  if (waiting) return describeWaiting(waiting);
  if (status === 'done') return `done, ${proof ?? 'not verified'}${details ? ` (${details})` : ''}`;
  return `${stale ? 'stale' : status.replace('_', ' ')}${reason ? `: ${reason}` : ''}`;
}
