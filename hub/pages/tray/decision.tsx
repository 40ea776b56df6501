import { useRef } from 'preact/hooks';
import { Button } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';

interface DecisionProps {
  id: string;
  /** The `revision` of the displayed card. The daemon rejects an approval if the card has changed since. */
  revision: string;
  approveLabel?: string;
  rejectLabel?: string;
  isApproveDisabled?: boolean;
  onDecided?: () => void;
}

function DecisionForm({
  id,
  revision,
  approveLabel = 'Approve',
  rejectLabel = 'Reject',
  isApproveDisabled = false,
  onDecided,
}: DecisionProps) {
  const reasonInput = useRef<HTMLInputElement>(null);
  const createDecisionHandler =
    ({ isApproved }: { isApproved: boolean }) =>
    async () => {
      const reason = reasonInput.current?.value.trim() || undefined;
      const { title } = await callOperation('tray.decide', { id, approve: isApproved, reason, revision });
      onDecided?.();
      return `${isApproved ? 'Approved' : 'Rejected'}: ${title}`;
    };
  return (
    <div class="decision">
      <input
        ref={reasonInput}
        aria-label="Reason"
        placeholder="A reason, for whoever asked (optional)"
        maxLength={1000}
      />
      <Button onClick={createDecisionHandler({ isApproved: false })}>{rejectLabel}</Button>
      <Button onClick={createDecisionHandler({ isApproved: true })} variant="primary" isDisabled={isApproveDisabled}>
        {approveLabel}
      </Button>
    </div>
  );
}

/** Keyed by `id`, so that a reason typed for one request is never sent with another. */
export const DecisionControls = (props: DecisionProps) => <DecisionForm key={props.id} {...props} />;
