import type { TrayItem } from '../../../src/contract/operations/tray.ts';
import { escapeLine } from '../../../src/core/text.ts';
import type { StepApprovalRequest } from '../../../src/procedures/format/tray-items.ts';
import { AsyncContent, Section } from '../../components/index.ts';
import type { LoadState } from '../../lib/load.ts';
import type { Review } from '../../lib/review.ts';
import { buildHref } from '../../lib/router.ts';
import { FactList } from '../procedures/step-fields.tsx';
import { getPendingRequest, listRunFacts, RequestReview } from './request-review.tsx';
import { StepRow } from './step-row.tsx';

interface SignOffDetailProps {
  /** An item of the kind `step`. */
  item: TrayItem;
  reviewState: LoadState<Review>;
  onDecided?: () => void;
}

/** The body of a sign-off's or a skip request's card, with its decision controls. */
export function SignOffDetail({ item, reviewState, onDecided }: SignOffDetailProps) {
  const { vault_id, run_id, ordinal } = item.subject as StepApprovalRequest;
  const request = getPendingRequest(reviewState.data?.run.step_states[ordinal - 1]);
  const buildRunHref = (tab?: string): string => buildHref(['runs', vault_id, run_id], { tab });
  return (
    <AsyncContent state={reviewState}>
      {(review) => {
        const step = review.steps[ordinal - 1];
        if (!step || request?.proposal_id !== item.id)
          return <p class="callout warn">This request is no longer open.</p>;
        const runLinks = (
          <>
            <a class="link" href={buildRunHref()}>
              {escapeLine(review.title)}
            </a>
            , version {review.run.flow_version} ·{' '}
            <a class="link" href={buildRunHref('report')}>
              Report
            </a>
          </>
        );
        const previousStates = review.run.step_states.slice(0, ordinal - 1);
        return (
          <>
            <FactList facts={[['Run', runLinks], ...listRunFacts(review)]} />
            <RequestReview runRef={{ vault_id, run_id }} {...{ review, step, request, onDecided }}>
              {previousStates.length > 0 && (
                <Section title="Earlier steps">
                  <ol class="checklist">
                    {previousStates.map((previousState, index) => (
                      <StepRow review={review} index={index} state={previousState} />
                    ))}
                  </ol>
                </Section>
              )}
            </RequestReview>
          </>
        );
      }}
    </AsyncContent>
  );
}
