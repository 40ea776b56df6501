import type { Candidate } from '../../contract/candidate.ts';
import type { Scope } from '../../contract/enums.ts';
import type { Json } from '../../core/json.ts';
import { escapeLine, formatCount, formatSection } from '../../core/text.ts';
import { formatTimestamp } from '../../core/timestamp.ts';
import type { CandidateCardDetail } from '../format/tray-items.ts';
import { describeCandidateTrigger } from '../format/describe-candidate.ts';

const TITLE_TIME_FORMAT = { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' } as const;

export const formatRoutineTitle = (ids: string[]): string => `A routine of ${ids.length} steps`;

function describeApproval({ candidate_id, trigger_signal, merge_into, scope_hint }: Candidate): string {
  if (trigger_signal === 'review_debt')
    return `Approving closes this card and changes no procedure. To give the step a better proof: heed flow edit ${merge_into}`;
  const effect = merge_into
    ? `Approving records that it belongs in ${merge_into}, which you can then edit.`
    : `Approving files a draft in the ${scope_hint} scope, for you to review.`;
  return `${effect}\nFor a procedure of its own in another scope: heed flow capture promote ${candidate_id} --scope SCOPE`;
}

export function buildCandidateCard(candidate: Candidate, occurrenceTimes: number[]) {
  const { suggested_title, trigger_signal, draft_steps = [], confidence, provenance } = candidate;
  const paragraphs = [
    `${describeCandidateTrigger(candidate)} (${confidence} confidence).`,
    formatSection(
      `Heed keeps only its hash. Your ${provenance.harness} conversations have the text, in the turns that ended at`,
      occurrenceTimes.map(formatTimestamp),
    ),
    formatSection(
      "Outline, which is an agent's unchecked text",
      draft_steps.map((step) => `- ${step}`),
    ),
    describeApproval(candidate),
  ];
  // Every hashed prompt has the same suggested title, so its latest time tells it from the others.
  const [latestTime] = draft_steps.length === 0 ? occurrenceTimes : [];
  const titleSuffix = latestTime
    ? ` (${formatCount(candidate.observed_count, 'session')}, last on ${new Date(latestTime).toLocaleString('en', TITLE_TIME_FORMAT)})`
    : '';
  return {
    title: `${trigger_signal === 'review_debt' ? '' : 'Save as a procedure? '}${escapeLine(suggested_title)}${titleSuffix}`,
    text: paragraphs.filter(Boolean).join('\n\n'),
    detail: { ...candidate, occurrence_times: occurrenceTimes } satisfies CandidateCardDetail as Json,
  };
}

/** Builds an initial draft for a person to complete. Every step is `human_review` until its verification is edited. */
export function buildDraftFromCandidate(candidate: Candidate, scope: Scope, flow_id?: string) {
  const { suggested_title: title, draft_steps } = candidate;
  const steps = (draft_steps?.length ? draft_steps : [title]).map((job) => ({
    owned_job: job,
    instruction: job,
    trigger: 'The steps before it are done.',
    when_not_to_run: 'It does not apply to the task.',
    boundaries: [],
    output_shape: 'Not described yet.',
    verification: { kind: 'human_review', evidence_required: true, description: 'A person agrees that it is done.' },
  }));
  return {
    flow: {
      flow_id,
      title,
      version: '0.1.0',
      scope,
      summary: `${describeCandidateTrigger(candidate)}.`,
      tags: ['captured'],
    },
    steps,
  };
}
