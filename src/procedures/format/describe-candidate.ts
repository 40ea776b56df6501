import type { Candidate } from '../../contract/candidate.ts';
import { formatCount } from '../../core/text.ts';

const TRIGGER_DESCRIPTIONS: Record<Candidate['trigger_signal'], string> = {
  repetition: 'The same steps were taken in the same order',
  re_explanation: 'The same instruction was given',
  repeated_correction: 'The same correction was made',
  review_debt: 'A step that was said to be done was turned down',
  session_extraction: 'An agent thought this worth saving',
};

export const describeCandidateTrigger = ({
  trigger_signal,
  observed_count,
}: Pick<Candidate, 'trigger_signal' | 'observed_count'>): string =>
  `${TRIGGER_DESCRIPTIONS[trigger_signal]} in ${formatCount(observed_count, trigger_signal === 'review_debt' ? 'run' : 'session')}`;
